"""Session handles: a value stays in the Session after its run, and later runs take it by name."""

from __future__ import annotations

import collections
import itertools
import weakref
from typing import Any

import numpy as np

from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import ALL, SCALAR, UNKNOWN, OpDef, Operation, Tensor, TensorShape, attr, build, op, string
from graphjit.ops.queues.requests import declared
from graphjit.ops.resources import Resource, call, invalid
from graphjit.util import as_str_any

_DEVICE = "/job:localhost/replica:0/task:0/device:CPU:0"
_MOST_DROPPED = 10  # as in TensorFlow, so that `sess.run(x).handle` is still good for a while


class TensorHandle:
    """What fetching `get_session_handle` gives. It can be fed in place of its value, which lives as long as it does."""

    def __init__(self, store: Store, name: str) -> None:
        self._store, self.handle = store, name
        self._drop = weakref.finalize(self, store.drop, name)

    def __str__(self) -> str:
        return self.handle

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self._store.find(self.handle), dtype)

    def _require_owner(self) -> None:
        if not self._drop.alive:
            raise TypeError(f"Persistent tensor {self.handle} may have already been deleted.")

    def eval(self) -> Any:
        self._require_owner()
        return np.array(self)[()]

    def delete(self) -> None:
        self._require_owner()
        self._store.delete(self.get_raw_handle())

    def get_raw_handle(self) -> str:
        """The name. The value now stays until `delete_session_tensor` has run."""
        self._drop.detach()
        return self.handle


def _name(handle: Any) -> str:
    if isinstance(handle, np.ndarray) and handle.ndim:
        raise invalid(f"a handle must be a scalar, but has shape {handle.shape}")
    return as_str_any(handle.item() if isinstance(handle, np.ndarray) else handle)


class Store(Resource):
    kind = "store of tensors"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._values: dict[str, np.ndarray] = {}
        self._dropped: collections.deque[str] = collections.deque()
        self._numbers = itertools.count()

    def keep(self, label: str, value: np.ndarray) -> TensorHandle:
        name = f"{label};{next(self._numbers)};{_DEVICE}"
        self._values[name] = value.copy()
        return TensorHandle(self, name)

    def find(self, handle: Any) -> np.ndarray:
        if (value := self._values.get(_name(handle))) is None:
            raise invalid(f"The tensor with handle '{_name(handle)}' is not in the session store.")
        return value

    def delete(self, handle: Any) -> None:
        if self._values.pop(_name(handle), None) is None:
            raise invalid(f"Failed to delete a tensor with handle '{_name(handle)}' in the session store.")

    def drop(self, name: str) -> None:
        self._dropped.append(name)
        if len(self._dropped) > _MOST_DROPPED:
            self._values.pop(self._dropped.popleft(), None)

    def close(self) -> None:
        self._values.clear()


class _StoreOp(OpDef):
    stateful = calls_out = True
    differentiable = False

    def apply(self, op: Operation, store: Store, value: np.ndarray) -> list[np.ndarray]:
        raise NotImplementedError

    def lower(self, ctx: Lowering, x: Node) -> list[Node]:
        op = ctx.op
        return call(ctx, Store, lambda store, value: self.apply(op, store, value), [declared(ctx, Store, ""), x])


@op("GetSessionHandle", "value: T", "handle: string", T=attr.Type(ALL))
class GetSessionHandle(_StoreOp):
    def shape(self, op: Operation) -> TensorShape:
        return SCALAR

    def apply(self, op: Operation, store: Store, value: np.ndarray) -> list[np.ndarray]:
        box = np.empty((), object)
        box.fill(store.keep(op.name, value))
        return [box]


@op("GetSessionTensor", "handle: string", "value: dtype", dtype=attr.Type(ALL))
class GetSessionTensor(_StoreOp):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_has_rank(0)
        return UNKNOWN

    def apply(self, op: Operation, store: Store, value: np.ndarray) -> list[np.ndarray]:
        found = store.find(value)
        if found.dtype != op.attrs["dtype"].numpy:
            raise invalid(f"the stored tensor is {found.dtype}, not {op.attrs['dtype'].name}")
        return [found.copy()]


@op("DeleteSessionTensor", "handle: string")
class DeleteSessionTensor(_StoreOp):
    def apply(self, op: Operation, store: Store, value: np.ndarray) -> list[np.ndarray]:
        store.delete(value)
        return []


def get_session_handle(data: Tensor, name: str | None = None) -> Tensor:
    """Fetching the result keeps the value of `data` in the Session, and gives a TensorHandle."""
    if not isinstance(data, Tensor):
        raise TypeError(f"`data` must be of type Tensor, not {data!r}")
    return build("GetSessionHandle", data, name=name)


def get_session_tensor(handle: Any, dtype: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    """A placeholder for the name of any handle, and the value behind it. `handle` would only choose the device."""
    holder = build("Placeholder", dtype=string, shape=None)
    return holder, build("GetSessionTensor", holder, dtype=dtype, name=name)


def delete_session_tensor(handle: Any, name: str | None = None) -> tuple[Tensor, Operation]:
    """A placeholder for the name of any handle, and the op that frees its value."""
    holder = build("Placeholder", dtype=string, shape=None)
    return holder, build("DeleteSessionTensor", holder, name=name)
