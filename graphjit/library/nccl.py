"""NCCL's collectives among the towers of one graph. A Session has one device, so these are ordinary arithmetic."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from graphjit.graph import Tensor, device
from graphjit.ops import array, math


def _placed(tensors: Sequence[Tensor]) -> list[Tensor]:
    if not tensors:
        raise ValueError("Must pass >0 tensors to an NCCL reduction")
    for x in tensors:
        if not x.device:
            raise ValueError(f"Device assignment required for nccl collective ops, but {x.name} has no device")
    return list(tensors)


def _copy_to(place: str, x: Tensor, name: str) -> Tensor:
    with device(place):
        return array.identity(x, name)


def _all_reduce(combine: Callable[[Tensor, Tensor], Tensor], tensors: Sequence[Tensor]) -> list[Tensor]:
    result = functools.reduce(combine, _placed(tensors))
    return [_copy_to(x.device, result, "NcclAllReduce") for x in tensors]


def all_sum(tensors: Sequence[Tensor]) -> list[Tensor]:
    """The sum of the tensors, once on the device of each."""
    return _all_reduce(math.add, tensors)


def all_prod(tensors: Sequence[Tensor]) -> list[Tensor]:
    return _all_reduce(math.multiply, tensors)


def all_min(tensors: Sequence[Tensor]) -> list[Tensor]:
    return _all_reduce(math.minimum, tensors)


def all_max(tensors: Sequence[Tensor]) -> list[Tensor]:
    return _all_reduce(math.maximum, tensors)


def reduce_sum(tensors: Sequence[Tensor]) -> Tensor:
    return math.add_n(_placed(tensors), name="NcclReduce")


def broadcast(tensor: Tensor) -> Tensor:
    return _copy_to(_placed([tensor])[0].device, tensor, "NcclBroadcast")
