"""Accumulators: objects of the Session that add up gradients, and give their mean once there are enough.

A gradient that was computed before the accumulator's global step is stale, and is dropped.
"""

from __future__ import annotations

import collections
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import FLOATS, SCALAR, UNKNOWN, OpDef, Operation, TensorShape, attr, register
from graphjit.ops.resources import NAME_ATTRS, Resource, ResourceOp, call, invalid
from graphjit.util import waiting


class _Take:
    """A request for the mean of at least `count` gradients."""

    def __init__(self, accumulator: Accumulator, count: int, alarm: waiting.Alarm) -> None:
        self._accumulator, self.count, self.alarm = accumulator, count, alarm
        self.result: list[np.ndarray] | None = None
        self.is_served = False

    def withdraw(self) -> None:
        with self._accumulator.lock:
            if self in self._accumulator.takes:
                self._accumulator.takes.remove(self)


class Accumulator(Resource):
    kind = "accumulator"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self.lock = threading.Lock()
        self.takes: collections.deque[_Take] = collections.deque()
        self._count = self._step = 0
        self._total: Any = None
        self._is_mean, self._is_closed = op.attrs["reduction_type"] == "MEAN", False

    def _add(self, gradient: np.ndarray) -> None:
        expected = TensorShape(self._total.shape) if self._count else self.op.attrs["shape"]
        if not expected.is_compatible_with(gradient.shape):
            raise invalid(f"Shape mismatch: the {self} expected {expected}, got {list(gradient.shape)}")
        self._total = self._total + gradient if self._count else gradient.copy()

    def _result(self) -> list[np.ndarray]:
        return [np.asarray(self._total / self._total.dtype.type(self._count if self._is_mean else 1))]

    def _serve(self) -> None:
        while self.takes and (self._is_closed or self.takes[0].count <= self._count):
            take = self.takes.popleft()
            if not self._is_closed:
                take.result, self._count, self._step = self._result(), 0, self._step + 1
            take.is_served = True
            take.alarm.ring()

    def apply(self, local_step: np.ndarray, *gradient: np.ndarray) -> None:
        with self.lock:
            if _scalar(local_step, "local_step") >= self._step:
                self._add(*gradient)
                self._count += 1
                self._serve()

    def take(self, num_required: np.ndarray) -> list[np.ndarray]:
        """Waits, or suspends the op if its run has other things to do."""
        if (count := _scalar(num_required, "num_required")) < 1:
            raise invalid(f"num_required must be positive, not {count}")
        waiter = waiting.current.get()
        request: Any = waiter and waiter.request
        if request is None:
            request = _Take(self, count, waiting.Alarm() if waiter is None else waiter.alarm)
            with self.lock:
                self.takes.append(request)
                self._serve()
        if waiter is None:
            try:
                request.alarm.wait(None)
            finally:
                request.withdraw()
        else:
            waiter.request = None if request.is_served else request
            if waiter.request is not None:
                raise waiting.Suspended
        if request.result is None:
            raise errors.CancelledError(None, None, "the Session has been closed")
        return request.result

    def count(self) -> list[int]:
        return [self._count]

    def set_step(self, step: np.ndarray) -> None:
        with self.lock:
            self._step = _scalar(step, "new_global_step")

    def close(self) -> None:
        with self.lock:
            self._is_closed = True
            self._serve()


class SparseAccumulator(Accumulator):
    """The mean of a row is over the gradients that have that row."""

    kind = "sparse accumulator"

    def _add(self, rows: np.ndarray, values: np.ndarray, shape: np.ndarray) -> None:  # type: ignore[override]
        if rows.ndim != 1 or values.shape[:1] != rows.shape:
            raise invalid(f"indices of shape {list(rows.shape)} do not go with values of shape {list(values.shape)}")
        declared = self.op.attrs["shape"].sizes or ()
        fits = len(declared) <= values.ndim and all(x in (None, y) for x, y in zip(declared[1:], values.shape[1:]))
        fits &= all(x in (None, y) for x, y in zip(declared, shape.ravel().tolist()))
        if not fits or (self._count and self._total[1][0].shape[1:] != values.shape[1:]):
            raise invalid(f"Shape mismatch: values of shape {list(values.shape)} do not fit the {self}")
        if declared and declared[0] is not None and rows.max(initial=-1) >= declared[0]:
            raise invalid(f"Shape mismatch: index {rows.max()} exceeds the {declared[0]} rows of the {self}")
        self._total = self._total if self._count else ([], [])
        self._total[0].append(rows.copy())
        self._total[1].append(values.copy())

    def _result(self) -> list[np.ndarray]:
        values = np.concatenate(self._total[1])
        rows, places, counts = np.unique(np.concatenate(self._total[0]), return_inverse=True, return_counts=True)
        total = np.zeros((len(rows), *values.shape[1:]), values.dtype)
        np.add.at(total, places, values)
        if self._is_mean:
            total /= counts.astype(values.dtype).reshape(-1, *[1] * (values.ndim - 1))
        height = (self.op.attrs["shape"].sizes or [None])[0]
        return [rows, total, np.array([-1 if height is None else height, *values.shape[1:]], np.int64)]


def _scalar(value: np.ndarray, name: str) -> int:
    if value.ndim:
        raise invalid(f"{name} must be a scalar, but has shape {list(value.shape)}")
    return int(value)


class _Declaration(ResourceOp):
    """The handle has the type and shape of TensorFlow's old handles: a mutable pair of strings."""

    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([2])

    def lower(self, ctx: Lowering) -> Node:
        return prim.broadcast_to(super().lower(ctx), [2])


class _Use(OpDef):
    stateful = calls_out = True
    differentiable = False

    def __init__(self, kind: type[Accumulator], method: Callable[..., Any]) -> None:
        self._kind, self._method, self.blocks = kind, method, method is Accumulator.take

    def ref_inputs(self, op: Operation) -> set[int]:
        return set()

    def shape(self, op: Operation) -> TensorShape | Sequence[TensorShape]:
        for tensor in op.inputs[1:2]:
            tensor.shape.assert_has_rank(0)
        return UNKNOWN if self.blocks else SCALAR

    def lower(self, ctx: Lowering, handle: Node, *inputs: Node) -> list[Node]:
        handle = prim.conform(handle, [2], "a handle has shape [2], not {}", handle.shape)
        dtype = ctx.op.attrs.get("dtype")

        def use(accumulator: Accumulator, *arrays: np.ndarray) -> Any:
            if dtype is not None and (type(accumulator), accumulator.op.attrs["dtype"]) != (self._kind, dtype):
                raise invalid(f"the {accumulator} is of another kind or dtype than this op")
            return self._method(accumulator, *arrays)

        return call(ctx, self._kind, use, [prim.reshape(prim.narrow(handle, 0, 0, 1), ()), *inputs])


def _register() -> None:
    handle, dtype = "handle: Ref(string)", attr.Type(FLOATS)
    declared = {"dtype": dtype, "shape": attr.Shape(), "reduction_type": attr.String(["MEAN", "SUM"], "MEAN")}
    register(_Declaration(Accumulator), "ConditionalAccumulator", "", handle, **declared, **NAME_ATTRS)
    register(_Declaration(SparseAccumulator), "SparseConditionalAccumulator", "", handle, **declared, **NAME_ATTRS)
    register(_Use(Accumulator, Accumulator.count), "AccumulatorNumAccumulated", handle, "num_accumulated: int32")
    register(_Use(Accumulator, Accumulator.set_step), "AccumulatorSetGlobalStep", f"{handle}, new_global_step: int64")
    applied, taken = f"{handle}, local_step: int64", f"{handle}, num_required: int32"
    dense, sparse = "gradient: dtype", "gradient_indices: int64, gradient_values: dtype, gradient_shape: int64"
    register(_Use(Accumulator, Accumulator.apply), "AccumulatorApplyGradient", f"{applied}, {dense}", dtype=dtype)
    register(_Use(Accumulator, Accumulator.take), "AccumulatorTakeGradient", taken, "average: dtype", dtype=dtype)
    register(
        _Use(SparseAccumulator, Accumulator.apply), "SparseAccumulatorApplyGradient", f"{applied}, {sparse}",
        dtype=dtype, has_known_shape=attr.Bool(),
    )  # fmt: skip
    register(
        _Use(SparseAccumulator, Accumulator.take), "SparseAccumulatorTakeGradient", taken,
        "indices: int64, values: dtype, shape: int64", dtype=dtype,
    )  # fmt: skip


_register()
