"""Summaries that are named after their tensors. With `print_summary`, a run of one also prints the tensor."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from graphjit.graph import GraphKeys, Tensor, add_to_collection
from graphjit.ops import summaries
from graphjit.ops.math.statistics import zero_fraction
from graphjit.ops.printing import Print


def _tag(tensor: Any, name: str | None, prefix: str | None, postfix: str | None = None) -> str:
    return "/".join(filter(None, [prefix, name or tensor.op.name, postfix]))


def _add(summarize: Callable[..., Tensor], tag: str, tensor: Any, prints: bool) -> Tensor:
    if not prints:
        return summarize(tag, tensor)
    printing = Print(summarize(tag, tensor, collections=[]), [tensor], tag)
    add_to_collection(GraphKeys.SUMMARIES, printing)
    return printing


def add_histogram_summary(tensor: Any, name: str | None = None, prefix: str | None = None) -> Tensor:
    return summaries.histogram(_tag(tensor, name, prefix), tensor)


def add_image_summary(
    tensor: Any, name: str | None = None, prefix: str | None = None, print_summary: bool = False
) -> Tensor:
    return _add(summaries.image, _tag(tensor, name, prefix), tensor, print_summary)


def add_scalar_summary(
    tensor: Any, name: str | None = None, prefix: str | None = None, print_summary: bool = False
) -> Tensor:
    return _add(summaries.scalar, _tag(tensor, name, prefix), tensor, print_summary)


def add_zero_fraction_summary(
    tensor: Any, name: str | None = None, prefix: str | None = None, print_summary: bool = False
) -> Tensor:
    tag = _tag(tensor, name, prefix, "Fraction_of_Zero_Values")
    return _add(summaries.scalar, tag, zero_fraction(tensor), print_summary)


def add_histogram_summaries(tensors: Iterable[Any], prefix: str | None = None) -> list[Tensor]:
    return [add_histogram_summary(tensor, prefix=prefix) for tensor in tensors]


def add_image_summaries(tensors: Iterable[Any], prefix: str | None = None) -> list[Tensor]:
    return [add_image_summary(tensor, prefix=prefix) for tensor in tensors]


def add_scalar_summaries(
    tensors: Iterable[Any], prefix: str | None = None, print_summary: bool = False
) -> list[Tensor]:
    return [add_scalar_summary(tensor, None, prefix, print_summary) for tensor in tensors]


def add_zero_fraction_summaries(tensors: Iterable[Any], prefix: str | None = None) -> list[Tensor]:
    return [add_zero_fraction_summary(tensor, prefix=prefix) for tensor in tensors]
