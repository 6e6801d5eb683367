"""Ops that stand for a Python object of the Session: a queue, a reader or a table.

The object is made when a step first needs it and lives as long as the Session. The handle's value is a `Handle`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.state.observations import Observations
from graphjit.compiler.state.session_state import State
from graphjit.graph import SCALAR, OpDef, Operation, TensorShape, attr

NAME_ATTRS: dict[str, attr.Attr] = {"container": attr.String(default=""), "shared_name": attr.String(default="")}


def invalid(cause: str) -> errors.InvalidArgumentError:
    """An error for a host call to raise. The runtime adds the op."""
    return errors.InvalidArgumentError(None, None, cause)


class Resource:
    kind = "resource"

    def __init__(self, op: Operation) -> None:
        self.op = op

    def __repr__(self) -> str:
        return f"{self.kind} '{self.op.name}'"

    def close(self) -> None:
        """Called when the Session closes, perhaps while other threads use the object."""


class Destroyed(Resource):
    """Takes the place of a destroyed object, so that no later step makes a new one."""


@dataclass(frozen=True)
class Handle:
    """Names a resource in any Session. `op` is one of those that declare it."""

    key: str
    op: Operation = field(compare=False)

    def __repr__(self) -> str:
        return self.key


class ResourceOp(OpDef):
    """Ops with one `shared_name` share one object."""

    stateful = True

    def __init__(self, create: type[Resource]) -> None:
        self._create = create

    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def lower(self, ctx: Lowering) -> Node:
        op = ctx.op
        handle = Handle(f"{self._create.kind} {op.attrs['container']}/{op.attrs['shared_name'] or op.name}", op)
        ctx.declare(functools.partial(self._make, handle))
        return ctx.constant(handle, object)

    def _make(self, handle: Handle, state: State) -> None:
        op, state = handle.op, state.session
        if handle.key not in state.resources:
            try:
                new = self._create(op)
            except errors.OpError as error:
                raise errors.at_op(type(error), op, error.message) from None
            if state.resources.setdefault(handle.key, new) is new:
                state.closers.append(new.close)
        resource = state.resources[handle.key]
        settings = [
            {name: str(x.attrs[name]) for name in x.definition.attr_kinds if not name.startswith("seed")}
            for x in (op, resource.op)
        ]
        if settings[0] != settings[1]:
            cause = f"it shares its name with {resource}, which has other settings"
            raise errors.at_op(errors.InvalidArgumentError, op, cause)


def held(state: State, handle: np.ndarray, kind: type[Resource]) -> Any:
    """The object behind a handle."""
    name = None if handle.ndim else handle.item()
    resource = state.session.resources.get(name.key) if isinstance(name, Handle) else None
    if isinstance(resource, Destroyed):
        raise errors.NotFoundError(None, None, f"{resource} does not exist: it has been destroyed")
    if not isinstance(resource, kind):
        raise invalid(f"expected the handle of one {kind.kind}, but got {handle}")
    return resource


def call(
    ctx: Lowering,
    kind: type[Resource],
    function: Callable[..., Any],
    inputs: Sequence[Any],
    shapes: Sequence[Any] | None = None,
    second: type[Resource] | None = None,
) -> list[Node]:
    """Runs `function(object, *arrays)` for a handle and further inputs. It returns one value for each of the op's.

    The results have these shapes, or else the outputs' static ones. With `second`, the next input is a handle too.
    """
    if not all(isinstance(x, Node) for x in inputs):
        raise ctx.fail("expected the handle of a {}, but got a variable's", kind.kind)
    outputs, kinds = ctx.op.outputs, [kind] if second is None else [kind, second]
    results = list(zip([x.dtype.numpy for x in outputs], shapes or [x.shape.sizes for x in outputs]))

    def run(observations: Observations, *arrays: np.ndarray) -> Sequence[Any]:
        resources = [held(observations.state, handle, kind) for handle, kind in zip(arrays, kinds)]
        return function(*resources, *arrays[len(kinds) :]) or ()

    vars(run).update(getattr(function, "__dict__", {}))  # the marks of `host_forms`
    return prim.host(ctx.program, run, inputs, results, stateful=True, sees_run=True)
