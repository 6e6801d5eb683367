"""The ops that ranks run together, under Horovod's type names, and the one that adds up gradients between them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.ir.primitives import Routine
from graphjit.compiler.lowering import Lowering
from graphjit.distributed import job
from graphjit.distributed.world import MOST_ELEMENTS, Collective, World
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, attr, build, dtypes, op
from graphjit.kernels.cpu.collectives import Kind
from graphjit.kernels.symbolic import Dim
from graphjit.ops import array, math

AVERAGE, SUM, ADASUM, MIN, MAX, PRODUCT = range(6)  # Horovod's numbers
REDUCTIONS = {AVERAGE: "SUM", SUM: "SUM", MIN: "MIN", MAX: "MAX", PRODUCT: "PROD"}  # and MPI's names
_NUMBERS = (dtypes.uint8, dtypes.int8, dtypes.uint16, dtypes.int16, dtypes.int32, dtypes.int64, *dtypes.FLOATS)
_SHARED: dict[str, Any] = {"ignore_name_scope": attr.Bool(False), "process_set_id": attr.Int(0)}
_REDUCING: dict[str, Any] = {
    "T": attr.Type(_NUMBERS), "reduce_op": attr.Int(SUM), "prescale_factor": attr.Float(1.0),
    "postscale_factor": attr.Float(1.0), **_SHARED,
}  # fmt: skip
_MOVING: dict[str, Any] = {"T": attr.Type((*_NUMBERS, dtypes.bool)), **_SHARED}


def _world(ctx: Lowering) -> World:
    if not job.is_joined():
        raise ctx.fail("Horovod has not been initialized; use hvd.init()", error=errors.FailedPreconditionError)
    if ctx.attr("process_set_id"):
        raise ctx.fail("process sets are not implemented", error=errors.UnimplementedError)
    return job.current()


def _call(collective: Collective, ranks: int, x: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    if not job.is_joined() or job.current().size != ranks:
        raise errors.UnknownError(None, None, "Horovod has been shut down")
    return [job.current().run(collective, x, sizes.tolist())]


def _exchange(ctx: Lowering, kind: Kind, x: Node, shapes: Sequence[Sequence[Dim]], *details: Any) -> Node:
    """A host call, which a CPU plan makes natively."""
    ctx.require(x.size <= MOST_ELEMENTS, "{} elements are too many for MPI", x.size)
    name = ctx.op.name.rpartition("/")[2] if ctx.attr("ignore_name_scope") else ctx.op.name
    collective, flat = Collective(kind, name, x.dtype, *details), [n for shape in shapes for n in (len(shape), *shape)]
    sizes, shape = (
        prim.from_sizes(ctx.program, flat, np.int64),
        [None, *x.shape[1:]] if kind is Kind.ALLGATHER else x.shape,
    )
    call = functools.partial(_call, collective, _world(ctx).size)
    routine = Routine("mpi", settings=collective)
    return prim.host(ctx.program, call, [x, sizes], [(x.dtype, shape)], stateful=True, routine=routine)[0]


def _scaled(x: Node, factor: float) -> Node:
    if x.dtype.kind == "f":
        return x * factor
    return x if factor == 1 else prim.cast(prim.cast(x, np.float64) * factor, x.dtype)


class _Collective(OpDef):
    sees_outside = True  # the number of ranks
    stateful = True

    def shape(self, op: Operation) -> Sequence[TensorShape]:
        return [x.shape for x in op.inputs]


@op("HorovodGroupedAllreduce", "tensors: num_tensors*T", "sum: num_tensors*T", num_tensors=attr.Int(), **_REDUCING)
@op("HorovodAllreduce", "tensor: T", "sum: T", **_REDUCING)
class Allreduce(_Collective):
    """The tensors of a group are made side by side, and reduced as one."""

    def gradient(self, op: Operation, *grads: Any) -> list[Tensor]:
        if op.attrs["reduce_op"] not in (AVERAGE, SUM):
            raise LookupError(f"No gradient defined for '{op.name}': only sums and averages over ranks have one")
        dense = [array.zeros_like(x) if grad is None else grad for x, grad in zip(op.outputs, grads)]
        attrs = {name: op.attrs[name] for name in ("reduce_op", "prescale_factor", "postscale_factor")}
        return list(build("HorovodGroupedAllreduce", dense, **attrs))

    def lower(self, ctx: Lowering, given: Node | list[Node]) -> list[Node]:
        tensors, how, ranks = given if isinstance(given, list) else [given], ctx.attr("reduce_op"), _world(ctx).size
        if how not in REDUCTIONS:
            raise ctx.fail("reduction {} is not implemented", how, error=errors.UnimplementedError)
        tensors = [_scaled(x, ctx.attr("prescale_factor")) for x in tensors]
        if ranks > 1:
            flat = prim.concat([prim.reshape(x, [x.size]) for x in tensors], 0)
            if flat.dtype == np.float16 and REDUCTIONS[how] != "SUM":
                flat = prim.cast(flat, np.float32)
            details = REDUCTIONS[how], "AVERAGE" * (how == AVERAGE)
            total = _exchange(ctx, Kind.ALLREDUCE, flat, [x.shape for x in tensors], *details)
            start: Dim = 0
            for position, x in enumerate(tensors):
                part = prim.cast(prim.reshape(prim.narrow(total, 0, start, x.size), x.shape), x.dtype)
                tensors[position], start = part / ranks if how == AVERAGE else part, start + x.size
        return [_scaled(x, ctx.attr("postscale_factor")) for x in tensors]


def _average(x: Any) -> Tensor:
    return build("HorovodAllreduce", x, reduce_op=AVERAGE)


@op("HorovodAllgather", "tensor: T", "output: T", **_MOVING)
class Allgather(_Collective):
    def shape(self, op: Operation) -> Sequence[TensorShape]:
        shape = op.inputs[0].shape
        return [shape if shape.rank is None else TensorShape([None, *shape.as_list()[1:]])]

    def gradient(self, op: Operation, grad: Any) -> list[Tensor]:
        shape, rank = array.shape(op.inputs[0]), job.current().rank
        rows = math.reduce_prod(shape[:1], keepdims=True)
        start = math.reduce_sum(build("HorovodAllgather", rows)[:rank])
        return [array.reshape(_average(grad)[start : start + rows[0]], shape)]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        x = x if x.rank else prim.reshape(x, [1])
        return _exchange(ctx, Kind.ALLGATHER, x, [(-1, *x.shape[1:])]) if _world(ctx).size > 1 else x


@op("HorovodBroadcast", "tensor: T", "output: T", root_rank=attr.Int(), **_MOVING)
class Broadcast(_Collective):
    def gradient(self, op: Operation, grad: Any) -> list[Tensor]:
        average = _average(grad)
        with average.graph.control_dependencies([average]):  # every rank must take part, though one needs the result
            return [average if job.current().rank == op.attrs["root_rank"] else array.zeros_like(average)]

    def lower(self, ctx: Lowering, x: Node) -> Node:
        root, ranks = ctx.attr("root_rank"), _world(ctx).size
        ctx.require(0 <= root < ranks, "root_rank is {}, but there are {} ranks", root, ranks)
        return _exchange(ctx, Kind.BROADCAST, x, [x.shape], root) if ranks > 1 else x


@op("AccumulatePasses", "values: T", "due: bool, totals: T", T=attr.Types(dtypes.FLOATS), passes=attr.Int(minimum=1))
class AccumulatePasses(OpDef):
    """Sums over its runs. On each last one of `passes` it is due, and starts again. Its state needs no initializer."""

    stateful = has_own_state = True
    differentiable = False

    def shape(self, op: Operation) -> Sequence[TensorShape]:
        if not all(x.shape.is_fully_defined() for x in op.inputs):
            raise ValueError("gradients that are added up over several passes need static shapes")
        return [SCALAR, *[x.shape for x in op.inputs]]

    def lower(self, ctx: Lowering, values: list[Node]) -> list[Node]:
        def advance(purpose: str, x: Node, shape: Sequence[int]) -> tuple[Any, Node]:
            slot = ctx.own_state(purpose, np.zeros(shape, x.dtype))
            return slot, ctx.current(slot) + prim.conform(x, shape, "shape {} is not {}", x.shape, shape)

        sums = [advance("passes", ctx.constant(1, np.int64), ())]
        sums += [advance(str(k), x, y.shape.as_list()) for k, (x, y) in enumerate(zip(values, ctx.op.inputs))]
        due = sums[0][1] >= ctx.attr("passes")
        for slot, total in sums:
            ctx.update(slot, prim.select(due, 0, total))
        return [due, *[total for _, total in sums[1:]]]
