"""Summaries of whole collections of tensors: a scalar summary for a scalar, and a histogram for anything else."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

from graphjit.graph import GraphKeys, Tensor, float32, get_collection
from graphjit.ops import math, summaries

_Summarizer = Callable[[Any], Any]


def summarize_tensor(tensor: Any, tag: str | None = None) -> Tensor | None:
    """None if the tensor is not of floats or integers."""
    if not (tensor.dtype.is_floating or tensor.dtype.is_integer):
        return None
    summarize = summaries.scalar if tensor.shape.rank == 0 else summaries.histogram
    return summarize(tag or f"{tensor.op.name}_summary", tensor)


def summarize_activation(op: Any) -> Tensor:
    """A histogram. For a rectifier, also the share of its outputs that are at each of its bounds."""
    if op.op.type in ("Relu", "Softplus", "Relu6"):
        summaries.scalar(f"{op.op.name}/zeros", math.reduce_mean(math.cast(op < math.cast(0.0, op.dtype), float32)))
    if op.op.type == "Relu6":
        summaries.scalar(f"{op.op.name}/sixes", math.reduce_mean(math.cast(op > math.cast(6.0, op.dtype), float32)))
    return summaries.histogram(f"{op.op.name}/activation", op)


def summarize_tensors(tensors: Iterable[Any], summarizer: _Summarizer = summarize_tensor) -> list[Any]:
    return [summarizer(tensor) for tensor in tensors]


def summarize_collection(
    collection: str, name_filter: str | None = None, summarizer: _Summarizer = summarize_tensor
) -> list[Any]:
    """Summarizes the members whose names start with the regular expression `name_filter`."""
    members = (member for member in get_collection(collection) if re.match(name_filter or "", member.op.name))
    return summarize_tensors(members, summarizer)


def summarize_activations(name_filter: str | None = None, summarizer: _Summarizer = summarize_activation) -> list[Any]:
    return summarize_collection(GraphKeys.ACTIVATIONS, name_filter, summarizer)


summarize_variables = functools.partial(summarize_collection, GraphKeys.GLOBAL_VARIABLES)
summarize_weights = functools.partial(summarize_collection, GraphKeys.WEIGHTS)
summarize_biases = functools.partial(summarize_collection, GraphKeys.BIASES)
