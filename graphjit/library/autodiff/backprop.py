"""Computes the gradients of some tensors' inputs from the gradients of those tensors, by walking the graph backward.

It takes tensors, not variables, and builds in the current graph and scope. Each op is visited once, after all its
consumers. The walk recurses only as deep as loops are nested.
"""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from graphjit import errors
from graphjit.graph import (
    IndexedSlices,
    OpDef,
    Operation,
    Tensor,
    build,
    convert_to_tensor,
    convert_to_tensor_or_indexed_slices,
    get_default_graph,
    get_gradient_function,
    resource,
    variant,
)
from graphjit.library.autodiff import sparse
from graphjit.library.autodiff.crossings import captured, out_of_branch, out_of_loop, zeros_for
from graphjit.library.autodiff.op_counts import gating_op_count, gradient_op_count
from graphjit.library.autodiff.paths import carries_gradient, ops_between, producers, reachable
from graphjit.library.autodiff.sparse import Gradient
from graphjit.library.autodiff.tape import Tape
from graphjit.library.control_flow.contexts import (
    ENTERS,
    EXITS,
    MERGES,
    Branch,
    Context,
    Loop,
    LoopVariable,
    context_of,
    encloses,
    inside,
    is_branch_switch,
    is_constant_enter,
    is_loop_merge,
    is_loop_switch,
    loop_of,
    place,
)
from graphjit.ops import control
from graphjit.ops.control import tensor_lists

_Step: TypeAlias = Operation | Loop


@dataclass(frozen=True)
class Options:
    stop_at: Collection[Operation] = ()  # no gradient flows through these
    colocate: bool = False  # a gradient goes on the device of its forward op
    gate: bool = False  # no gradient of an op is used before all of them are computed
    add_in_pairs: bool = False


def backpropagate(
    ys: Sequence[Tensor], grad_ys: Sequence[Gradient], xs: Sequence[Tensor], options: Options | None = None
) -> list[Gradient | None]:
    """The gradient for each of `xs`, given one for each of `ys`. It is None where none arrives."""
    graph = get_default_graph()
    with graph.scopes.setting(differentiation=f"{graph.get_name_scope()}_{graph.version}"):
        walk = _BackwardPass(ops_between(xs, ys), options or Options())
        for y, grad in zip(ys, grad_ys, strict=True):
            if not walk.tape.is_open(loop_of(context_of(y))):
                raise ValueError(f"Cannot differentiate '{y.name}' from outside the while loop that it is in")
            walk.terms.setdefault(y, []).append(grad)
        walk.run(None, [y.op for y in ys])
        return [walk.total(x) for x in xs]


class _BackwardPass:
    """A loop is one step of the walk around it, and has a walk of its own. Branches are walked straight through."""

    def __init__(self, ops: set[Operation], options: Options) -> None:
        self.ops, self.options = ops, options
        self.graph = get_default_graph()
        self.tape = Tape(self.graph)
        self.terms: dict[Tensor, list[Gradient]] = {}
        self.branch_terms: dict[Tensor, list[tuple[Branch, Gradient]]] = {}  # these have yet to leave their branches
        self.members: dict[Loop | None, list[Operation]] = {None: []}
        for op in sorted(ops, key=lambda op: op._id):
            self.members.setdefault(self._loop_around(op), []).append(op)

    def _closed(self, context: Context | None) -> Loop | None:
        """The innermost loop, unless the gradients are asked for inside it."""
        loop = loop_of(context)
        return None if loop is None or self.tape.is_open(loop) else loop

    def _loop_around(self, op: Operation) -> Loop | None:
        return self._closed((op.inputs[0].op if op.type in EXITS else op).control_flow_context)

    def _step_of(self, op: Operation, level: Loop | None) -> _Step:
        step: _Step = op
        loop = self._loop_around(op)
        while loop is not None and loop is not level:
            step, loop = loop, self._closed(loop.outer)
        return step

    def _sources(self, step: _Step, level: Loop | None) -> list[_Step]:
        if isinstance(step, Loop):
            ops = [op for op in self.members[step] if op.type in ENTERS]
        else:
            ops = [] if level is not None and (step.type in ENTERS or is_loop_merge(step)) else [step]
        return [self._step_of(producer, level) for op in ops for producer in producers(op) if producer in self.ops]

    def run(self, level: Loop | None, last: Sequence[Operation]) -> None:
        """Walks the ops of one loop, or those outside all loops, back from `last`."""
        ends = dict.fromkeys(self._step_of(op, level) for op in last if op in self.ops)
        sources: dict[_Step, list[_Step]] = {}
        unseen = list(ends)
        while unseen:
            if (step := unseen.pop()) not in sources:
                sources[step] = self._sources(step, level)
                unseen += sources[step]
        # First in, first out: the order decides that of the rows in a sum of sparse gradients, which programs see.
        waiting = collections.Counter(source for inputs in sources.values() for source in inputs)
        ready = collections.deque(step for step in ends if not waiting[step])
        while ready:
            step = ready.popleft()
            inputs = sources.pop(step)
            if isinstance(step, Loop):
                self._through_loop(step)
            else:
                self._visit(step, bool(inputs) and step not in self.options.stop_at)
            for source in inputs:
                waiting[source] -= 1
                if not waiting[source]:
                    ready.append(source)
        if sources:
            stuck = max((step for step in sources if isinstance(step, Operation)), key=lambda op: op._id, default=None)
            raise errors.at_op(ValueError, stuck, "Cannot differentiate through a cycle")

    def _visit(self, op: Operation, goes_on: bool) -> None:
        with self.graph.colocate_with(op) if self.options.colocate else contextlib.nullcontext():
            grads = [self.total(tensor) for tensor in op.outputs]
            if not goes_on or all(grad is None for grad in grads):
                return
            if not self._over_border(op, grads):
                with self.tape.in_mirror(op.control_flow_context):
                    self._differentiate(op, grads)

    def _over_border(self, op: Operation, grads: list[Gradient | None]) -> bool:
        """Passes the gradients on if `op` leads into or out of a context."""
        context = op.control_flow_context
        if is_loop_switch(op) and self.tape.is_open(context):
            cause = "Inside a while loop, no gradient can reach back to the initial value of a loop variable"
            raise errors.at_op(ValueError, op, cause)
        if is_loop_switch(op) or is_constant_enter(op):
            self.terms.setdefault(op.inputs[0], []).extend(grad for grad in grads if grad is not None)
        elif is_branch_switch(op):
            for tensor, grad in zip(op.outputs, grads):
                home = context_of(tensor)
                if grad is not None and self.tape.is_open(home):
                    self.terms.setdefault(op.inputs[0], []).append(grad)
                elif grad is not None and isinstance(mirror := self.tape.mirror(home), Branch):
                    self.branch_terms.setdefault(op.inputs[0], []).append((mirror, grad))
        elif op.type in MERGES and grads[0] is not None and all(context_of(x) is not context for x in op.inputs):
            for tensor in op.inputs:
                if tensor.op in self.ops:
                    self.terms.setdefault(tensor, []).append(grads[0])
        else:
            return False
        return True

    def _through_loop(self, loop: Loop) -> None:
        members = self.members[loop]
        exits = [op for op in members if op.type in EXITS and op not in self.options.stop_at]
        finals = {op.inputs[0].op: op.outputs[0] for op in exits if self.total(op.outputs[0]) is not None}
        if finals:  # as in TensorFlow, a result that only reaches a stop_gradient then counts with zeros
            finals = {op.inputs[0].op: op.outputs[0] for op in exits if op.outputs[0].dtype.is_floating} | finals

        def passes(op: Operation) -> bool:
            is_inside = op in self.ops and encloses(loop, op.control_flow_context)
            return is_inside and op not in self.options.stop_at

        reached = reachable(finals, producers, passes) if loop.back_prop else set()
        merges = [op for op in members if op in reached and is_loop_merge(op)]
        if not merges:
            return
        if loop.pops:
            raise TypeError(f"Second-order gradients of while loops are not supported ('{loop.frame_name}')")
        with self.graph.name_scope(loop.frame_name.removesuffix("/while_context") + "_grad"):
            backward = self.tape.reverse(loop)
            carried = [self._carry(backward, merge, finals) for merge in merges]
            self.run(loop, [_loop_inputs(merge)[1].op for merge in merges])
            for merge, variable in zip(merges, carried):
                merged, entered = merge.outputs[0], _loop_inputs(merge)[0]
                with inside(self.graph, backward):
                    grad = self.total(merged)
                    first = variable.close(zeros_for(merged, merged.dtype) if grad is None else convert_to_tensor(grad))
                if entered.op in self.ops:
                    self._from_loop(entered.op.inputs[0], first)
            for op in filter(is_constant_enter, members):
                if (grad := self.total(op.outputs[0])) is not None:
                    self._from_loop(op.inputs[0], out_of_loop(backward, op.inputs[0], grad))

    def _carry(self, backward: Loop, merge: Operation, finals: dict[Operation, Tensor]) -> LoopVariable:
        """Starts the gradient of one loop variable, and hands it to the tensor that the body returned."""
        merged, loop = merge.outputs[0], merge.control_flow_context
        switch = next(filter(is_loop_switch, merged._consumers), None)
        if switch is None or not carries_gradient(merged) or merged.dtype is resource:
            raise errors.at_op(ValueError, merge, "Cannot differentiate this loop variable")
        final = finals[switch] if switch in finals else place(loop.outer, "Exit", switch.outputs[0])
        with self.tape.in_mirror(loop.outer):
            grad = self.total(final)
            start = zeros_for(final, final.dtype) if grad is None else convert_to_tensor(grad)
            variable = LoopVariable.start(backward, start, merged.shape)
        self.terms.setdefault(_loop_inputs(merge)[1], []).append(variable.open())
        return variable

    def _from_loop(self, tensor: Tensor, grad: Gradient) -> None:
        if tensor.op in self.ops:
            if isinstance(grad, Tensor) and tensor.dtype is not resource:
                grad.set_shape(tensor.shape)
            self.terms.setdefault(tensor, []).append(grad)

    def _leave_branches(self, tensor: Tensor) -> None:
        """Where both sides of a branch have a dense gradient for `tensor`, neither needs zeros."""
        terms, dense = self.terms.setdefault(tensor, []), dict[Branch, Tensor]()
        with self.graph.name_scope(tensor.op.name + "_branch_grad"):
            for branch, grad in self.branch_terms.pop(tensor):
                if isinstance(grad, IndexedSlices) or branch in dense:
                    terms.append(out_of_branch(branch, tensor, grad))
                elif branch.opposite in dense:
                    terms.append(out_of_branch(branch, tensor, grad, dense.pop(branch.opposite)))
                else:
                    dense[branch] = grad
            terms += [out_of_branch(branch, tensor, grad) for branch, grad in dense.items()]

    def total(self, tensor: Tensor) -> Gradient | None:
        """The whole gradient of `tensor`, in the mirror of its context."""
        if tensor in self.branch_terms:
            self._leave_branches(tensor)
        terms = self.terms.get(tensor)
        if not terms:
            return None
        home = context_of(tensor)
        if len(terms) > 1:
            with self.tape.in_mirror(home):
                terms[:] = [self._add(terms)]
        return captured(self.tape.mirror(home), terms[0])

    def _add(self, terms: list[Gradient]) -> Gradient:
        if any(isinstance(term, IndexedSlices) for term in terms):
            return sparse.join(terms)
        if terms[0].dtype is variant:
            return tensor_lists.add_n([convert_to_tensor(term) for term in terms])
        if not self.options.add_in_pairs:
            return build("AddN", terms)
        total = terms[0]
        for term in terms[1:]:
            total = build("AddN", [total, term])
        return total

    def _differentiate(self, op: Operation, grads: list[Gradient | None]) -> None:
        try:
            function = get_gradient_function(op)
        except LookupError as error:
            raise errors.at_op(LookupError, op, error) from None
        if function is None:
            return
        for tensor in op.outputs:
            if grads[tensor.value_index] is None and (tensor.dtype.is_floating or tensor.dtype.is_complex):
                with self.graph.counted_as(1):
                    grads[tensor.value_index] = zeros = zeros_for(tensor, tensor.dtype)
                self.terms[tensor] = [zeros]
        with self.graph.name_scope(op.name + "_grad"):
            results = _checked(op, self._call(function, op, grads))
            wanted = {k: grad for k, grad in enumerate(results) if grad is not None and op.inputs[k].op in self.ops}
            if self.options.gate and (given := sum(grad is not None for grad in results)) > 1:
                with self.graph.counted_as(gating_op_count(op, given)):  # TensorFlow also gates those not wanted
                    if len(wanted) > 1:
                        wanted = dict(zip(wanted, control.gated_tuple(list(wanted.values()))))
        for position, grad in wanted.items():
            self.terms.setdefault(op.inputs[position], []).append(grad)

    def _call(self, function: Callable[..., Any], op: Operation, grads: list[Gradient | None]) -> Any:
        definition = getattr(function, "__self__", None)
        if not isinstance(definition, OpDef):  # the user's own: it gets sparse gradients as they are
            return function(op, *grads)
        # An error in these ops is about the forward op, so they name its line and not that of `minimize`.
        with self.graph.scopes.setting(frame=op._frame, original_op=op):
            if any(isinstance(grad, IndexedSlices) for grad in grads):
                return sparse.through(definition, op, grads)
            with self.graph.counted_as(gradient_op_count(op) if definition is op.definition else None):
                return function(op, *grads)


def _loop_inputs(merge: Operation) -> tuple[Tensor, Tensor]:
    """What a loop variable's Merge gets from its Enter, and what the body returns for it."""
    entered, returned = sorted(merge.inputs, key=lambda tensor: tensor.op.type not in ENTERS)
    return entered, returned.op.inputs[0]


def _checked(op: Operation, results: Any) -> list[Gradient | None]:
    """What a gradient function returned, as one gradient per input, each with its input's static shape."""
    results = list(results) if isinstance(results, list | tuple) else [results]
    if len(results) != len(op.inputs):
        cause = f"The gradient function returned {len(results)} gradients for {len(op.inputs)} inputs"
        raise errors.at_op(ValueError, op, cause)
    for position, (tensor, grad) in enumerate(zip(op.inputs, results)):
        if grad is not None and not isinstance(grad, Tensor):
            results[position] = grad = convert_to_tensor_or_indexed_slices(grad)
        if isinstance(grad, Tensor) and tensor.dtype is not resource:
            if not grad.shape.is_compatible_with(tensor.shape):
                cause = f"Input {position} has shape {tensor.shape}, but its gradient has shape {grad.shape}"
                raise errors.at_op(ValueError, op, cause)
            grad.set_shape(tensor.shape)
    return results
