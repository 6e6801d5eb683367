"""The functions that every rank calls, to combine a value with those of the others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.distributed import job
from graphjit.graph import IndexedSlices, Tensor, build, convert_to_tensor_or_indexed_slices, dtypes
from graphjit.horovod.ranks import global_process_set, require_all_ranks, size
from graphjit.ops import collectives, math

Average, Sum, Adasum = collectives.AVERAGE, collectives.SUM, collectives.ADASUM
Min, Max, Product = collectives.MIN, collectives.MAX, collectives.PRODUCT


class NoneCompressor:
    @staticmethod
    def compress(tensor: Any) -> tuple[Any, Any]:
        """Gives what is sent, and what `decompress` needs to know."""
        return tensor, None

    @staticmethod
    def decompress(tensor: Any, ctx: Any) -> Any:
        return tensor


class FP16Compressor(NoneCompressor):
    @staticmethod
    def compress(tensor: Any) -> tuple[Any, Any]:
        return math.cast(tensor, dtypes.float16) if tensor.dtype.is_floating else tensor, tensor.dtype.base_dtype

    @staticmethod
    def decompress(tensor: Any, ctx: Any) -> Any:
        return math.cast(tensor, ctx)


class Compression:
    none, fp16 = NoneCompressor, FP16Compressor


def reduction(op: int | None, average: bool | None = None) -> int:
    if op is not None and average is not None:
        raise ValueError("Give op or its older form average, not both")
    if op == Adasum:
        raise NotImplementedError("Adasum is not implemented; use Average or Sum")
    if op is not None and op not in collectives.REDUCTIONS:
        raise ValueError(f"op must be Average, Sum, Min, Max or Product, not {op!r}")
    return op if op is not None else Average if average is None or average else Sum


def _reduce_rows(slices: IndexedSlices, op: int, factor: float, name: str | None) -> IndexedSlices:
    """Repeated indices add up, so gathering the ranks' rows sums them."""
    if op not in (Average, Sum):
        raise NotImplementedError("IndexedSlices can only be summed or averaged over ranks")
    values = allgather(slices.values if factor == 1 else slices.values * factor, name and f"{name}_values")
    if op == Average:
        values = build("Div", values, size())
    return IndexedSlices(values, allgather(slices.indices, name and f"{name}_indices"), slices.dense_shape)


def grouped_allreduce(
    tensors: Sequence[Any], average: bool | None = None, device_dense: str = "", device_sparse: str = "",
    compression: Any = Compression.none, op: int | None = None, prescale_factor: float = 1.0,
    postscale_factor: float = 1.0, process_set: Any = global_process_set, ignore_name_scope: bool = False,
    name: str | None = None,
) -> list[Any]:  # fmt: skip
    """`allreduce` of each, with one reduction for all the dense tensors of a dtype."""
    require_all_ranks(process_set)
    how, results = reduction(op, average), [convert_to_tensor_or_indexed_slices(x) for x in tensors]
    groups: dict[dtypes.DType, dict[int, tuple[Tensor, Any]]] = {}
    for position, x in enumerate(results):
        if isinstance(x, IndexedSlices):
            results[position] = _reduce_rows(x, how, prescale_factor * postscale_factor, name)
        else:
            sent, context = compression.compress(x)
            groups.setdefault(sent.dtype.base_dtype, {})[position] = sent, context
    attrs: dict[str, Any] = {"reduce_op": how, "ignore_name_scope": ignore_name_scope, "name": name}
    attrs |= {"prescale_factor": prescale_factor, "postscale_factor": postscale_factor}
    for group in groups.values():
        inputs = [sent for sent, _ in group.values()]
        if len(inputs) == 1:
            totals = [build("HorovodAllreduce", inputs[0], **attrs)]
        else:
            totals = build("HorovodGroupedAllreduce", inputs, **attrs)
        for (position, (_, context)), total in zip(group.items(), totals):
            results[position] = compression.decompress(total, context)
    return results


def allreduce(
    tensor: Any, average: bool | None = None, device_dense: str = "", device_sparse: str = "",
    compression: Any = Compression.none, op: int | None = None, prescale_factor: float = 1.0,
    postscale_factor: float = 1.0, name: str | None = None, process_set: Any = global_process_set,
    ignore_name_scope: bool = False,
) -> Any:  # fmt: skip
    """The ranks' tensors combined element by element, by default as their average. All ranks get the same bits."""
    factors = prescale_factor, postscale_factor
    return grouped_allreduce(
        [tensor], average, "", "", compression, op, *factors, process_set, ignore_name_scope, name
    )[0]


def allgather(
    tensor: Any, name: str | None = None, ignore_name_scope: bool = False, process_set: Any = global_process_set
) -> Tensor:
    """The ranks' tensors one after another along the first axis, whose size may differ between them."""
    require_all_ranks(process_set)
    return build("HorovodAllgather", tensor, ignore_name_scope=ignore_name_scope, name=name)


def broadcast(
    tensor: Any, root_rank: int, name: str | None = None, ignore_name_scope: bool = False,
    process_set: Any = global_process_set,
) -> Tensor:  # fmt: skip
    """The value that `tensor` has on `root_rank`."""
    require_all_ranks(process_set)
    return build("HorovodBroadcast", tensor, root_rank=root_rank, ignore_name_scope=ignore_name_scope, name=name)


def allgather_object(
    obj: Any, session: Any = None, name: str | None = None, process_set: Any = global_process_set
) -> list[Any]:
    """Each rank's Python object, at once and with no graph. They travel pickled."""
    require_all_ranks(process_set)
    return job.current().gather_objects(obj, f"gathers the object {name or ''}")


def broadcast_object(
    obj: Any, root_rank: int = 0, session: Any = None, name: str | None = None, process_set: Any = global_process_set
) -> Any:
    require_all_ranks(process_set)
    world = job.current()
    if not 0 <= root_rank < world.size:
        raise ValueError(f"root_rank is {root_rank}, but there are {world.size} ranks")
    intention = f"broadcasts from rank {root_rank} the object {name or ''}"
    return world.gather_objects(obj if world.rank == root_rank else None, intention)[root_rank]
