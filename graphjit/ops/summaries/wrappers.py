"""The functions of `tf.summary` that add ops.

A summary's tag is the unique name of its op, after the `family` if it has one. Each summary joins `collections`, by
default GraphKeys.SUMMARIES, where `merge_all` finds it.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from graphjit.formats import protos
from graphjit.graph import (
    GraphKeys,
    Tensor,
    build,
    convert_to_tensor,
    float32,
    get_collection,
    name_scope,
    string,
)
from graphjit.ops.summaries import definitions as definitions
from graphjit.util import logs

_Keys = Iterable[Any] | None


def clean_tag(name: str | None) -> str | None:
    if name is None:
        return None
    cleaned = re.sub(r"[^-/\w.]", "_", name).lstrip("/")
    if cleaned != name:
        logs.info("The summary %r is named %r, since a tag cannot hold every character.", name, cleaned)
    return cleaned


def _collect(summary: Tensor, collections: _Keys) -> Tensor:
    for key in collections or ():
        summary.graph.add_to_collection(key, summary)
    return summary


@contextlib.contextmanager
def summary_scope(
    name: str | None, family: str | None = None, default_name: str | None = None, values: Any = None
) -> Iterator[tuple[str, str]]:
    """Opens a summary's name scope. Gives its tag and the scope."""
    name, family = clean_tag(name), clean_tag(family)
    prefix = "" if family is None else f"{family}/"
    with name_scope(f"{prefix}{name}" if prefix else name, default_name, values) as scope:
        yield prefix + scope.rstrip("/"), scope


@contextlib.contextmanager
def _scope(
    op_type: str, name: str | None, family: str | None, collections: _Keys, tensor: Any
) -> Iterator[Callable[..., Tensor]]:
    """Gives a function that adds the summary's op, given the inputs that follow the tag."""
    with summary_scope(name, family, op_type, [tensor]) as (tag, scope):

        def add(*inputs: Any, **attrs: Any) -> Tensor:
            summary = build(op_type, tag, *inputs, name=scope, **attrs)
            return _collect(summary, [GraphKeys.SUMMARIES] if collections is None else collections)

        yield add


def scalar(name: str, tensor: Any, collections: _Keys = None, family: str | None = None) -> Tensor:
    with _scope("ScalarSummary", name, family, collections, tensor) as add:
        return add(tensor)


def histogram(name: str, values: Any, collections: _Keys = None, family: str | None = None) -> Tensor:
    """The distribution of `values`. The run fails if one is NaN or infinite."""
    with _scope("HistogramSummary", name, family, collections, values) as add:
        return add(values)


def image(name: str, tensor: Any, max_outputs: int = 3, collections: _Keys = None, family: str | None = None) -> Tensor:
    """The first images of [batch, height, width, 1, 3 or 4]. Each float image is stretched to the range of uint8."""
    with _scope("ImageSummary", name, family, collections, tensor) as add:
        return add(tensor, max_images=max_outputs)


def audio(
    name: str, tensor: Any, sample_rate: Any, max_outputs: int = 3, collections: _Keys = None, family: str | None = None
) -> Tensor:
    """The first sounds of [batch, frames] or [batch, frames, channels], whose samples lie between -1 and 1."""
    with _scope("AudioSummaryV2", name, family, collections, tensor) as add:
        return add(tensor, convert_to_tensor(sample_rate, float32, "sample_rate"), max_outputs=max_outputs)


def tensor_summary(
    name: str,
    tensor: Any,
    summary_description: str | None = None,
    collections: _Keys = None,
    summary_metadata: Any = None,
    family: str | None = None,
    display_name: str | None = None,
) -> Tensor:
    """A whole tensor, for the TensorBoard plugin that `summary_metadata` names."""
    metadata = protos.SummaryMetadata.FromString(summary_metadata.SerializeToString() if summary_metadata else b"")
    if summary_description is not None:
        metadata.summary_description = summary_description
    if display_name is not None:
        metadata.display_name = display_name
    with _scope("TensorSummaryV2", name, family, collections, tensor) as add:
        return add(tensor, metadata.SerializeToString())


def text(name: str, tensor: Tensor, collections: _Keys = None) -> Tensor:
    """Strings, which TensorBoard shows as Markdown, and as a table if there are several."""
    if tensor.dtype.base_dtype != string:
        raise ValueError(f"A text summary takes strings, but {tensor.name} has type {tensor.dtype.name}")
    metadata = protos.SummaryMetadata(plugin_data={"plugin_name": "text"})
    return tensor_summary(name, tensor, collections=collections, summary_metadata=metadata)


def merge(inputs: Any, collections: _Keys = None, name: str | None = None) -> Tensor:
    """One summary with the values of all `inputs`. The run fails if two have the same tag."""
    name = clean_tag(name)
    with name_scope(name, "Merge", inputs):
        return _collect(build("MergeSummary", inputs, name=name), collections)


def merge_all(key: Any = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None) -> Tensor | None:
    """Merges the summaries of a collection. Gives None if there are none."""
    summaries = get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None
