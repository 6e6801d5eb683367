"""`python.distribute.all_reduce`: each function gives the reduction of all its inputs, once on the device of each.

TensorFlow's functions differ in the route that the data takes between devices, which cannot change the result.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Tensor, colocate_with
from graphjit.ops import array, math

_Pairwise = Callable[[Tensor, Tensor], Tensor]  # such as tf.add
_OfList = Callable[[Sequence[Tensor]], Tensor]  # such as tf.add_n
_Finish = Callable[[Tensor], Tensor] | None


def _everywhere(total: Tensor, tensors: Sequence[Tensor], un_op: _Finish) -> list[Tensor]:
    total, copies = un_op(total) if un_op else total, []
    for tensor in tensors:
        with colocate_with(tensor):
            copies.append(array.identity(total))
    return copies


def build_recursive_hd_all_reduce(input_tensors: Sequence[Tensor], red_op: _Pairwise, un_op: _Finish = None) -> Any:
    return _everywhere(functools.reduce(red_op, input_tensors), input_tensors, un_op)


def build_ring_all_reduce(
    input_tensors: Sequence[Tensor], num_workers: int, num_subchunks: int, gpu_perm: Sequence[int], red_op: _Pairwise,
    un_op: _Finish = None,
) -> list[Tensor]:  # fmt: skip
    return build_recursive_hd_all_reduce(input_tensors, red_op, un_op)


def build_shuffle_all_reduce(
    input_tensors: Sequence[Tensor], gather_devices: Sequence[str], red_op: _OfList, un_op: _Finish = None
) -> list[Tensor]:
    return _everywhere(red_op(list(input_tensors)), input_tensors, un_op)


def build_nccl_all_reduce(input_tensors: Sequence[Tensor], red_op: _Pairwise, un_op: _Finish = None) -> list[Tensor]:
    if red_op is not math.add:
        raise ValueError(f"red_op not supported by NCCL all-reduce: {red_op!r}")
    return build_recursive_hd_all_reduce(input_tensors, red_op, un_op)


build_nccl_then_recursive_hd = build_nccl_all_reduce


def build_nccl_then_ring(
    input_tensors: Sequence[Tensor], subdiv: int, red_op: _Pairwise, un_op: _Finish = None
) -> list[Tensor]:
    return build_nccl_all_reduce(input_tensors, red_op, un_op)


def build_nccl_then_shuffle(
    input_tensors: Sequence[Tensor], gather_devices: Sequence[str], nccl_red_op: _Pairwise, shuffle_red_op: _OfList,
    un_op: _Finish = None,
) -> list[Tensor]:  # fmt: skip
    return build_nccl_all_reduce(input_tensors, nccl_red_op, un_op)


def build_shuffle_then_ring(
    input_tensors: Sequence[Tensor], gather_devices: Sequence[str], subdiv: int, red_n_op: _OfList, red_op: _Pairwise,
    un_op: _Finish = None,
) -> list[Tensor]:  # fmt: skip
    return build_shuffle_all_reduce(input_tensors, gather_devices, red_n_op, un_op)


def build_shuffle_then_shuffle(
    input_tensors: Sequence[Tensor], first_gather_devices: Sequence[str], second_gather_devices: Sequence[str],
    red_op: _OfList, un_op: _Finish = None,
) -> list[Tensor]:  # fmt: skip
    return build_shuffle_all_reduce(input_tensors, first_gather_devices, red_op, un_op)
