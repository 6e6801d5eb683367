"""The context that each op's `lower` gets, and the walk over a segment that calls them.

A ref variable travels as a `Ref`, and is read when an op that wants a value is lowered. So the order that `prune`
gives decides which value each op sees, and later passes see pure code.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.dtypes import UINT64
from graphjit.compiler.ir.exports import DEAD, ListNotes, Static
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Input, Prim, Random
from graphjit.compiler.ir.program import Hints, Program
from graphjit.compiler.ir.signals import Restart
from graphjit.compiler.ir.sources import Feed, Ref, Slot, own_slot
from graphjit.compiler.lowering import numerics, tensor_lists
from graphjit.compiler.lowering.drawn_inputs import Recipe
from graphjit.compiler.lowering.exporting import export_all
from graphjit.compiler.lowering.facts import Facts, Fed, variable_key
from graphjit.compiler.lowering.flow import NEVER, Flow, LoopFacts
from graphjit.compiler.lowering.frames import SWITCH, ops_in
from graphjit.compiler.lowering.segments import DrawnInput, Reading, Segment
from graphjit.compiler.reference import philox
from graphjit.compiler.state.session_state import State
from graphjit.graph import Operation, Tensor
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Atom, Condition, Dim, Shape

_BURST = 64  # ops
_MOST_FED_FLAGS = 3  # each combination of their values gets a plan
_Value = TypeVar("_Value")


@dataclass
class Findings:
    """What earlier lowerings of the same run have found out."""

    equalities: dict[Atom, Dim] = field(default_factory=dict)
    loops: dict[Operation, LoopFacts] = field(default_factory=dict)
    list_numbers: dict[str, int] = field(default_factory=dict)
    ragged: set[tuple[str, int]] = field(default_factory=set)  # axes along which a TensorArray's elements differ
    mixed_ranks: set[str] = field(default_factory=set)  # the TensorArrays whose elements differ in rank
    shared: set[str] = field(default_factory=set)  # the lists that a later segment uses
    lists: ListNotes = field(default_factory=ListNotes)
    slots: dict[Hashable, Slot] = field(default_factory=dict)
    resizable: set[Hashable] = field(default_factory=set)  # the keys of the variables that may change their shape
    computed: dict[Operation, Any] = field(default_factory=dict)  # see `Lowering.once`

    def tie_sizes(self, equalities: dict[Atom, Dim]) -> None:
        """Forgets what was found in terms of the symbols that these replace."""
        self.equalities, self.loops, self.list_numbers, self.ragged, self.mixed_ranks = equalities, {}, {}, set(), set()


class Lowering:
    """The context of an op's `lower`."""

    op: Operation
    segment: Segment | None = None

    def __init__(self, facts: Facts, findings: Findings | None = None) -> None:
        self.facts, self.dry, self.findings = facts, facts.dry, findings or Findings()
        self.program = Program()
        self.program.hints = Hints(dict(facts.sizes), facts.ranks)
        self.program.equalities = dict(self.findings.equalities)
        self.fed: frozenset[Tensor] = frozenset()
        self.restarts, self._quiet_ops, self._tied = False, 0, 0
        self.values: dict[Tensor, Any] = {}
        self.as_made: dict[Node, Node] = {}  # for a value that has taken on the graph's static sizes, what it was
        self._checked: set[Tensor] | None = None  # the tensors in use, if NaN and infinity are being looked for
        self._drawn: dict[Operation, tuple[Recipe, list[Node]]] = {}

    def attr(self, name: str) -> Any:
        return self.op.attrs[name]

    def dtype(self, output: int = 0) -> np.dtype:
        return self.op.outputs[output].dtype.numpy

    def constant(self, value: Any, dtype: Any = None) -> Node:
        return prim.constant(self.program, value, dtype)

    def require(self, condition: bool | Condition, cause: str, *values: Any) -> None:
        prim.require(self.program, condition, cause, *values)

    def fail(self, cause: str, *values: Any, error: type[Exception] = errors.InvalidArgumentError) -> Exception:
        return prim.fail(self.program, cause, *values, error=error)

    @property
    def in_loop(self) -> bool:
        """Whether the segment is part of one iteration of a loop."""
        return self.segment is not None and bool(self.segment.loop)

    def fed_flag(self, feed: Feed) -> int | None:
        """The value of a fed predicate, if it is worth a plan for each value."""
        fed = self.facts.feeds[feed.position] if 0 <= feed.position < len(self.facts.feeds) else None
        return None if fed is None or fed.flag is None or feed.position not in self._deciding_feeds else int(fed.flag)

    @functools.cached_property
    def _deciding_feeds(self) -> set[int]:
        """All flags if there are few. Otherwise the one, such as "training", that decides most of the branches."""
        assert self.segment is not None
        inputs = {x: x.input_number for x in self.program.root.inputs if isinstance(x.source, Feed)}
        flags = {self.segment.imports[k]: k for x, k in inputs.items() if x.dtype.kind == "b" and x.size == 1}
        uses: Counter[int] = Counter()
        for op in (op for item in self.segment.items for op in ops_in(item) if op.type in SWITCH):
            x = op.inputs[1]
            while x not in flags and x.op.type in ("Identity", "Squeeze", "Switch", "Enter"):
                x = x.op.inputs[0]
            uses.update([flags[x]] if x in flags else [])
        if len(flags) <= _MOST_FED_FLAGS:
            return set(flags.values())
        return {k for k, count in uses.items() if len(uses) <= _MOST_FED_FLAGS or 2 * count > uses.total()}

    def value_of(self, tensor: Tensor) -> Node:
        """The value, at this point of the run, of a tensor that is fed or lowered already."""
        value = self.values.get(tensor)
        if not isinstance(value, Node | Ref) or tensor.dtype.base_dtype.name == "resource":
            raise self.fail("{} has no value to use here", tensor.name)
        return self.read(value) if isinstance(value, Ref) else self._here(tensor, value)

    def _here(self, tensor: Tensor, value: Node) -> Node:
        program: Program | None = self.program
        while program is not value.program:
            if program is None:
                raise self.fail("{} is inside a loop, and has no value outside it", tensor.name)
            program = program.parent
        return prim.captured(self.program, value)

    def variable(self, dtype: np.dtype, sizes: Sequence[int | None] | None) -> Ref:
        """The variable that the op being lowered stands for."""
        if (key := variable_key(self.op)) not in self.findings.slots:
            shape: Any = None if sizes is None or None in sizes or dtype.hasobject else tuple(sizes)
            if (stored := self.facts.slots.get(key)) is not None:
                dtype, shape = stored.array.dtype, None if stored.is_resizable else stored.array.shape
            self.findings.slots[key] = Slot(key, self.op.name, dtype, shape, self.op)
        if key in self.findings.resizable and not self.findings.slots[key].is_resizable:
            self.findings.slots[key] = replace(self.findings.slots[key], shape=None)
        return Ref(self.findings.slots[key], self.op)

    def own_state(self, purpose: str, initial: np.ndarray, is_entropy: bool = False) -> Slot:
        """State of the op's own, which needs no initializer. With `is_entropy` it starts from random bits."""
        slot = own_slot(self.op, purpose, initial, is_entropy)
        return self.findings.slots.setdefault(slot.key, slot)

    def declare(self, make: Callable[[State], object]) -> None:
        """Has the function called with the Session's state before the program first runs."""
        self.program.declarations[self.op] = make

    def once(self, compute: Callable[[], _Value]) -> _Value:
        """Something costly that follows from the op alone, and so need not be repeated when lowering starts again."""
        if self.op not in self.findings.computed:
            self.findings.computed[self.op] = compute()
        return self.findings.computed[self.op]

    def _has_value(self, slot: Slot) -> bool:
        stored = self.facts.slots.get(slot.key)
        return stored is not None and stored.initialised or self._last_write(slot) is not None

    def is_initialized(self, ref: Ref) -> bool:
        if self._has_value(ref.slot) or self.dry and not ref.slot.is_resizable:
            return True
        self.program.root.reusable = False
        return False

    def _last_write(self, slot: Slot) -> Node | None:
        program: Program | None = self.program
        while program is not None and slot not in program.updates:
            program = program.parent
        return None if program is None else program.updates[slot]

    def read(self, ref: Ref) -> Node:
        """The variable's value at this point of the run."""
        if not self.is_initialized(ref):
            cause = f"Attempting to use uninitialized value {ref.op.name}; run its initializer or restore it first"
            raise self.fail(cause, error=errors.FailedPreconditionError)
        return self.current(ref.slot)

    def current(self, slot: Slot) -> Node:
        value = self._last_write(slot)
        if value is None and slot.shape is not None:
            value = self._input(slot, "", slot.shape, None, slot.dtype)
        elif value is None:
            stored = self.facts.slots.get(slot.key)
            array = np.empty(0, slot.dtype) if stored is None else stored.array
            value = self._input(slot, f"size of {slot.name}", [None] * array.ndim, array.shape, array.dtype)
        elif value.prim is Prim.MERGE and value.program is self.program and value.predicates[0] == self.program.when:
            return value.inputs[0]  # written earlier in this very branch
        return prim.captured(self.program, value)

    def update(self, slot: Slot, value: Node) -> None:
        """In a branch, the slot keeps its value where the branch is not taken."""
        program, when = self.program, self.program.when
        if when != 1:
            with prim.predicated(program, 1):
                before = self.current(slot)
                if before.prim is Prim.MERGE and before.predicates == (when, 1 - when):
                    before = before.inputs[1]
                value = prim.merge([(when, value), (1 - when, before)])
        program.updates[slot] = value
        program.writes.append((self.op, slot))

    def write(self, ref: Ref, value: Node) -> None:
        """Gives the variable a new value, of any shape."""
        slot = ref.slot
        if (fixed := slot.shape) is not None:
            pairs = zip(value.shape, fixed)
            if value.rank != len(fixed) or not all(prim.assume(self.program, symbolic.equal(*p)) for p in pairs):
                self.findings.slots[slot.key] = replace(slot, shape=None)
                self.findings.resizable |= self._freely_assigned()
                self.findings.loops.clear()  # they name the old slot
                raise Restart
            value = prim.conform(value, fixed)
        if self.program.when != 1 and self.program.parent is None and not self.is_initialized(ref):
            # Whether the variable has a value afterwards must be known now.
            self.program.updates[slot] = value
            prim.static_size(self.program, self.program.when)
        else:
            self.update(slot, value)

    def _freely_assigned(self) -> set[Hashable]:
        """The variables that the step may give any shape.

        Once one has changed, the others are likely to. Streaming metrics have dozens, and to find them one by one would
        cost a lowering or a plan for each.
        """
        ops = () if self.segment is None else self.segment.step.ops
        free = (op.inputs for op in ops if op.type == "Assign" and not op.attrs["validate_shape"])
        targets = (ref.op for ref, value in free if not value.shape.is_fully_defined())
        return {variable_key(op) for op in targets if op.type in ("Variable", "VariableV2")}

    def random_stream(self, count: Dim) -> tuple[Node, Node]:
        """Takes the blocks for `count` values from this op's stream. Gives uint64 [seed, seed2] and the first block.

        The seeds are inputs and not constants, so that ops with any seed, or none, share their kernels.
        """
        seeds = np.array([self.attr("seed"), self.attr("seed2")], np.int64).view(UINT64)
        key = self.own_state("seeds", seeds, is_entropy=not seeds.any())
        counter = self.own_state("counter", np.zeros((), UINT64))
        first = self.current(counter)
        self.update(counter, first + count * philox.BLOCKS_PER_VALUE)
        return self.current(key), first

    def random(self, distribution: str, shape: Sequence[Dim], dtype: Any) -> Node:
        """Draws "uniform" floats in [0, 1), "normal" or "truncated_normal" ones, or "uniform" uint32 or uint64 bits."""
        shape, dtype = tuple(shape), np.dtype(dtype)
        zeros = prim.zeros(self.program, shape, dtype)
        stream = self.random_stream(zeros.size)
        return zeros if 0 in shape else self.program.add(Random(distribution), stream, zeros.shape, dtype)

    def _input(
        self, source: Feed | Slot, name: str, sizes: Sequence[int | None], actual: Shape | None, dtype: np.dtype
    ) -> Node:
        shape: list[Dim] = []
        for k, size in enumerate(sizes):
            if size is None:
                symbol = symbolic.Symbol(f"{name}.{k}")
                self.program.input_symbols.add(symbol)
                if actual is not None:
                    self.program.hints.sizes[symbol] = actual[k]  # type: ignore[assignment]
                shape.append(self.findings.equalities.get(symbol, symbol.expr))
            else:
                shape.append(size)
        return self.program.root.add(Input(source), (), tuple(shape), dtype)

    def run(self, segment: Segment) -> Program:
        self.segment, self.fed = segment, segment.step.fed
        self.program.checks_numerics, self.program.checks_views = self.facts.checks_numerics, self.facts.checks_views
        if self.program.checks_numerics:
            self._checked = {*segment.step.signature.fetches, *[x for op in segment.step.ops for x in op.inputs]}
        flow = Flow(self)
        self._drawn = {op: (recipe, []) for op, recipe in segment.step.signature.recipes}
        for position, (key, static, array) in enumerate(zip(segment.imports, self.facts.statics, self.facts.feeds)):
            source = key.tensor if isinstance(key, Reading) else key
            if isinstance(source, DrawnInput):
                assert array is not None
                self._drawn[source.op][1].append(self._feed(position, None, array, array.dtype))
            elif static is DEAD:
                flow.conditions[source] = NEVER
            elif isinstance(source, Tensor):
                self.values[source] = self._imported(position, source, static, array)
        flow.run(segment.items)
        for tensor in segment.fetches:
            self.op = self.program.origin = tensor.op
            for condition in flow.conditions.get(tensor, ()):
                self.require(symbolic.equal(condition, 1), "{} is in a branch that was not taken", tensor.name)
            self.program.outputs.append(self.value_of(tensor))
        self.program.fetch_count = len(segment.fetches)
        known = len(self.findings.shared)
        self.program.exports = export_all(self, segment, flow.conditions)
        if len(self.findings.shared) > known:
            raise Restart
        return self.program

    def _feed(self, position: int, sizes: Sequence[int | None] | None, array: Fed | None, dtype: np.dtype) -> Node:
        """`sizes` are those that the graph promises. TensorFlow holds only fed tensors to them."""
        actual = None if array is None else array.shape
        if actual is not None:
            fitting = sizes if sizes is not None and len(sizes) == len(actual) else [None] * len(actual)
            sizes = [size if size == extent else None for size, extent in zip(fitting, actual)]
        return self._input(Feed(position), f"feed{position}", sizes or (), actual, dtype)

    def _imported(self, position: int, tensor: Tensor, static: Static | None, array: Fed | None) -> Any:
        if static is None:
            dtype = array.dtype if array is not None and _is_variant(tensor) else tensor.dtype.numpy
            return self._feed(position, tensor.shape.sizes, array, dtype)
        if isinstance(static.value, np.ndarray):
            return self.constant(static.value)
        return self.from_static(static.value, lambda: self._feed(position, (), array, np.dtype(np.int64)))

    def from_static(self, value: Any, instance: Callable[[], Node]) -> Any:
        """The variable, list or dataset that an earlier segment has described. A list also needs its instance."""
        if not isinstance(value, Operation):
            return tensor_lists.imported(value, instance)
        declaration = Lowering(self.facts, self.findings)
        declaration.op = value
        return value.definition.lower(declaration)

    def lower_op(self, op: Operation) -> None:
        self._leave_if_sizes_are_tied()
        definition = op.definition
        if op in self._drawn:
            recipe, arrays = self._drawn[op]
            results = recipe.lower(self, iter(arrays))
        else:
            refs = definition.ref_inputs(op)
            inputs = [self._argument(op, tensor, position in refs) for position, tensor in enumerate(op.inputs)]
            rule = tensor_lists.LOWERINGS.get(op.type, definition.lower)
            if self._checked is not None and op.type not in tensor_lists.LOWERINGS:
                rule = functools.partial(self._lower_checked, rule, inputs)
            results = rule(self, *definition.group(inputs, op.attrs))
        self.bind_outputs(op, _as_list(results))

    def _lower_checked(self, rule: Callable[..., Any], inputs: list[Any], *arguments: Any) -> Any:
        op, program, earlier = self.op, self.program, len(self.program.writes)
        slots = [x.slot for x in inputs if isinstance(x, Ref)]
        given = [x for x in inputs if isinstance(x, Node)]
        given += [self.current(slot) for slot in slots if self._has_value(slot)]
        results = rule(*arguments)
        used = [x for tensor, x in zip(op.outputs, _as_list(results)) if tensor in (self._checked or ())]
        used += [self.current(slot) for _, slot in program.writes[earlier:]]
        # An op with state of its own, such as a queue, hands on what it was given in another run.
        if slots or not op.definition.stateful or any(x.dtype.kind == "f" for x in given):
            numerics.check(given, [x for x in used if isinstance(x, Node) and x.program is program])
        return results

    def _leave_if_sizes_are_tied(self) -> None:
        """Input sizes that prove equal mean lowering again. Such proofs come in bursts, so wait for the end of one."""
        count = len(self.program.root.equalities)
        self._quiet_ops, self._tied = self._quiet_ops + 1 if count == self._tied else 0, count
        if self.restarts and self._quiet_ops > _BURST and count > len(self.findings.equalities):
            raise Restart

    def _argument(self, op: Operation, tensor: Tensor, by_reference: bool) -> Any:
        value = self.values[tensor]
        if isinstance(value, Node):
            if by_reference:
                raise self.fail("{} is fed, so it cannot be updated", tensor.name)
            return self._here(tensor, value)
        unread = by_reference or op.definition.keeps_refs or tensor.dtype.name == "resource"
        return self.read(value) if isinstance(value, Ref) and not unread else value

    def bind_outputs(self, op: Operation, results: Sequence[Any]) -> None:
        for tensor, value in zip(op.outputs, results, strict=True):
            if isinstance(value, Node) and value.program is self.program:
                fits = value.dtype == tensor.dtype.numpy or _is_variant(tensor)
                assert fits, f"{op.type} lowered to {value.dtype}, not {tensor.dtype}"
                value = self._with_static_sizes(value, tensor)
                if value.prim not in (Prim.CONST, Prim.INPUT) and op not in value.origins[:1]:
                    value.origins.append(op)
            if tensor not in self.fed:
                self.values[tensor] = value

    def _with_static_sizes(self, value: Node, tensor: Tensor) -> Node:
        """Uses what `set_shape` promised, where it turns out to be true: static sizes make better kernels."""
        if all(isinstance(size, int) for size in value.shape):
            return value
        sizes = tensor.shape.sizes
        if sizes is None or len(sizes) != value.rank:
            return value
        shape = [
            size if size is not None and prim.assume(self.program, symbolic.equal(dim, size)) else dim
            for dim, size in zip(value.shape, sizes)
        ]
        conformed = prim.conform(value, shape)
        self.as_made[conformed] = self.as_made.get(value, value)
        return conformed


def _is_variant(tensor: Tensor) -> bool:
    """The ops that make and use such a tensor choose its dtype and shape in the program."""
    return tensor.dtype.name == "variant"


def _as_list(results: Any) -> Sequence[Any]:
    return [] if results is None else results if isinstance(results, (list, tuple)) else [results]
