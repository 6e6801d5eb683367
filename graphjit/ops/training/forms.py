"""Makes TF's op types for one update rule: Apply*, ResourceApply*, SparseApply* and ResourceSparseApply*.

A rule is a function from primitives to primitives. It gets the op's inputs and its own attrs by name, and returns the
new value of each variable. The dense forms give it whole variables; the sparse forms give it the rows named by
`indices`, and write only those back.
"""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, INDEX, UNKNOWN, OpDef, Operation, Tensor, TensorShape, attr, build, register
from graphjit.graph.registry import lookup
from graphjit.ops import state

_GRADIENT_NAMES = ("grad", "delta")
_INPUT_TYPES = {"indices": "Tindices", "global_step": "int64"}
_MOST_ROUNDS = 256  # each is a copy of the rule in the plan

WRAPPERS: dict[str, Callable[..., Any]] = {}  # by TF's names, such as resource_apply_adam


@dataclass(frozen=True)
class Rule:
    name: str
    function: Callable[..., Sequence[Node]]
    variables: list[str]
    flags: dict[str, bool]

    def op_type(self, resource: bool, sparse: bool) -> str:
        return f"{'Resource' * resource}{'Sparse' * sparse}Apply{self.name}"

    def __call__(
        self, variables: Sequence[Any], grad: Tensor, indices: Tensor | None = None, **arguments: Any
    ) -> Operation:
        """Builds the form that suits `variables` and `indices`. The other inputs and the attrs go by name."""
        resource = variables[0]._is_resource
        definition = lookup(self.op_type(resource, indices is not None))
        targets = [variable._ref() for variable in variables]
        given = {"indices": indices, **dict.fromkeys(_GRADIENT_NAMES, grad)}
        others = [argument.name for argument in definition.input_args[len(targets) :]]
        inputs = [given[name] if name in given else arguments.pop(name) for name in others]
        result = build(definition.name, *targets, *inputs, **arguments)
        return result if resource else result.op


class _Apply(OpDef):
    writes_state = True

    def __init__(self, rule: Rule, resource: bool) -> None:
        self.rule, self.stateful = rule, resource

    def _split(self, inputs: Sequence[Any]) -> tuple[Sequence[Any], Any, Any, dict[str, Any]]:
        """The variables, the gradient, the indices or None, and the scalars by name."""
        count = len(self.rule.variables)
        named = {argument.name: value for argument, value in zip(self.input_args[count:], inputs[count:])}
        grad = next(named.pop(name) for name in _GRADIENT_NAMES if name in named)
        return inputs[:count], grad, named.pop("indices", None), named

    def shape(self, op: Operation) -> TensorShape:
        variables, grad, indices, scalars = self._split(op.inputs)
        for name, scalar in scalars.items():
            if scalar.shape.rank:
                raise ValueError(f"{name} must be a scalar, but has shape {scalar.shape}")
        shape = UNKNOWN
        for variable in variables:
            shape = shape.merge_with(state.stored_shape(variable))
        if indices is None:
            return shape.merge_with(grad.shape)
        rows = grad.shape.with_rank_at_least(1)
        indices.shape.with_rank(1).merge_with(rows[:1])
        return shape.merge_with(TensorShape([None]).concatenate(rows[1:]))

    def lower(self, ctx: Lowering, *inputs: Any) -> Any:
        refs, grad, indices, scalars = self._split(inputs)
        for name, scalar in scalars.items():
            ctx.require(scalar.rank == 0, "{} must be a scalar, but has shape {}", name, scalar.shape)
        values = [ctx.read(state.as_variable(ctx, ref, grad.dtype)) for ref in refs]
        shape, cause = values[0].shape, "{} has shape {}, but the variable has shape {}"
        for position, (name, value) in enumerate(zip(self.rule.variables, values)):
            values[position] = prim.conform(value, shape, cause, name, value.shape, shape)
        arguments = scalars | {name: ctx.attr(name) for name in self.rule.flags}
        if indices is None:
            grad = prim.conform(grad, shape, cause, "the gradient", grad.shape, shape)
            results = self.rule.function(*values, grad=grad, **arguments)
        else:
            grad = self._check_rows(ctx, shape, grad, indices)
            update = functools.partial(self.rule.function, grad=grad, **arguments)
            rows: Sequence[Node] = [prim.gather(value, indices) for value in values]
            source = self._split(ctx.op.inputs)[2]
            is_unique = source.op.type == "Unique" and source.value_index == 0
            rows = update(*rows) if is_unique else _update_in_turn(ctx, update, rows, indices)
            results = [prim.scatter(value, indices, new) for value, new in zip(values, rows)]
        for ref, result in zip(refs, results, strict=True):
            ctx.write(ref, result)
        return refs[0] if self.output_args else None

    def _check_rows(self, ctx: Lowering, shape: Sequence[Any], grad: Node, indices: Node) -> Node:
        cause = "a gradient of shape {} with indices of shape {} does not fit a variable of shape {}"
        ctx.require(len(shape) >= 1 and indices.rank == 1, cause, grad.shape, indices.shape, shape)
        grad = prim.conform(grad, (*indices.shape, *shape[1:]), cause, grad.shape, indices.shape, shape)
        prim.check_range(indices, shape[0])
        return grad


def _update_in_turn(
    ctx: Lowering, update: Callable[..., Sequence[Node]], rows: Sequence[Node], indices: Node
) -> Sequence[Node]:
    """The rows after each entry's update, which starts from that of the previous entry with its index.

    Each round settles one more entry of every index. The number of rounds is a power of two, so that few plans serve.
    """
    order = prim.top_k(-indices, indices.size)
    ordered, place = prim.gather(indices, order), prim.iota(ctx.program, indices.shape, 0, np.int32)
    before = prim.maximum(place - 1, 0)
    repeats = prim.equal(ordered, prim.gather(ordered, before)) & (place > 0)
    blank = prim.zeros(ctx.program, indices.shape, np.int32)
    longest = prim.reduce(
        "max", prim.scatter(blank, prim.scan("add", prim.cast(~repeats, np.int32), 0) - 1, blank + 1, "add")
    )
    (most,), rounds = prim.as_integers(prim.reshape(prim.maximum(longest, 0), [1])), 1
    while not prim.holds(ctx.program, most <= rounds):
        rounds *= 2
    if rounds > _MOST_ROUNDS:
        cause = "an index is repeated over {} times; add up the gradients of each row first, as the optimizers do"
        raise ctx.fail(cause, _MOST_ROUNDS, error=errors.UnimplementedError)
    previous = prim.scatter(blank, order, prim.gather(order, before))
    follows = prim.scatter(blank, order, prim.cast(repeats, np.int32)) > 0
    follows = prim.reshape(follows, (indices.size, *[1] * (rows[0].rank - 1)))
    results = update(*rows)
    for _ in range(rounds - 1):
        results = update(*[prim.select(follows, prim.gather(new, previous), old) for new, old in zip(results, rows)])
    return results


def _wrapper(definition: OpDef, flags: dict[str, bool], name: str) -> Callable[..., Any]:
    inputs = [argument.name for argument in definition.input_args]
    defaults = dict.fromkeys(inputs, inspect.Parameter.empty) | {"use_locking": False, **flags, "name": None}
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(key, kind, default=value) for key, value in defaults.items()])

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs).arguments
        values = [arguments.pop(key) for key in inputs]
        return build(definition.name, *values, **arguments)

    wrapper.__name__ = wrapper.__qualname__ = name
    wrapper.__signature__ = signature  # type: ignore[attr-defined]
    return wrapper


def _register_form(rule: Rule, inputs: Sequence[str], resource: bool, sparse: bool) -> None:
    declared = [f"{name}: {'resource' if resource else 'Ref(T)'}" for name in rule.variables]
    declared += [f"{name}: {_INPUT_TYPES.get(name, 'T')}" for name in inputs]
    attrs: dict[str, attr.Attr] = {"T": attr.Type(FLOATS), **({"Tindices": attr.Type(INDEX)} if sparse else {})}
    attrs |= {name: attr.Bool(default) for name, default in {"use_locking": False, **rule.flags}.items()}
    op_type, outputs = rule.op_type(resource, sparse), "" if resource else "out: Ref(T)"
    definition = register(_Apply(rule, resource), op_type, ", ".join(declared), outputs, **attrs)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", op_type).lower()
    WRAPPERS[name] = _wrapper(definition, rule.flags, name)


def rule(
    name: str, variables: str, inputs: str, sparse: bool = True, refs: bool = True, **flags: bool
) -> Callable[[Callable[..., Sequence[Node]]], Rule]:
    """Registers the forms of the decorated rule. `variables` and `inputs` are names in TF's order.

    The sparse forms take `grad, indices` where the dense ones take the gradient. `flags` are attrs and their defaults.
    """

    def decorate(function: Callable[..., Sequence[Node]]) -> Rule:
        result = Rule(name, function, variables.split(), flags)
        for resource in (False, True) if refs else (True,):
            _register_form(result, inputs.split(), resource, sparse=False)
            if sparse:
                with_indices = re.sub("|".join(_GRADIENT_NAMES), "grad indices", inputs)
                _register_form(result, with_indices.split(), resource, sparse=True)
        return result

    return decorate
