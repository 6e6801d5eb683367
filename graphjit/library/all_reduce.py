"""Gives each of several towers the reduction of all their tensors.

TensorFlow's variants differ in the route that the data takes among devices. Here all towers share one memory, so each
variant reduces once, and the arguments that describe the route have no effect. `un_op` is applied to the result.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from graphjit.graph import Tensor, convert_to_tensor
from graphjit.ops import array

OfTwo: TypeAlias = Callable[[Tensor, Tensor], Tensor]
OfList: TypeAlias = Callable[[list[Tensor]], Tensor]
Finish: TypeAlias = Callable[[Tensor], Tensor] | None


def _for_each(input_tensors: Sequence[Any], reduce: OfList, un_op: Finish) -> list[Tensor]:
    tensors = [convert_to_tensor(x) for x in input_tensors]
    if not tensors:
        raise ValueError("An all-reduce needs at least one tensor")
    for x in tensors:
        x.shape.assert_is_compatible_with(tensors[0].shape)
    total = reduce(tensors) if un_op is None else un_op(reduce(tensors))
    copies = []
    for x in tensors:
        with x.graph.device(x.device):
            copies.append(array.identity(total))
    return copies


def build_recursive_hd_all_reduce(input_tensors: Sequence[Any], red_op: OfTwo, un_op: Finish = None) -> list[Tensor]:
    return _for_each(input_tensors, functools.partial(functools.reduce, red_op), un_op)


build_nccl_all_reduce = build_nccl_then_recursive_hd = build_recursive_hd_all_reduce


def build_ring_all_reduce(
    input_tensors: Sequence[Any], num_workers: int, num_subchunks: int, gpu_perm: Sequence[int], red_op: OfTwo,
    un_op: Finish = None,
) -> list[Tensor]:  # fmt: skip
    return build_recursive_hd_all_reduce(input_tensors, red_op, un_op)


def build_nccl_then_ring(
    input_tensors: Sequence[Any], subdiv: int, red_op: OfTwo, un_op: Finish = None
) -> list[Tensor]:
    return build_recursive_hd_all_reduce(input_tensors, red_op, un_op)


def build_shuffle_all_reduce(
    input_tensors: Sequence[Any], gather_devices: Sequence[str], red_op: OfList, un_op: Finish = None
) -> list[Tensor]:
    return _for_each(input_tensors, red_op, un_op)


def build_nccl_then_shuffle(
    input_tensors: Sequence[Any], gather_devices: Sequence[str], nccl_red_op: OfTwo, shuffle_red_op: OfList,
    un_op: Finish = None,
) -> list[Tensor]:  # fmt: skip
    return _for_each(input_tensors, shuffle_red_op, un_op)


def build_shuffle_then_ring(
    input_tensors: Sequence[Any], gather_devices: Sequence[str], subdiv: int, red_n_op: OfList, red_op: OfTwo,
    un_op: Finish = None,
) -> list[Tensor]:  # fmt: skip
    return _for_each(input_tensors, red_n_op, un_op)


def build_shuffle_then_shuffle(
    input_tensors: Sequence[Any], first_gather_devices: Sequence[str], second_gather_devices: Sequence[str],
    red_op: OfList, un_op: Finish = None,
) -> list[Tensor]:  # fmt: skip
    return _for_each(input_tensors, red_op, un_op)
