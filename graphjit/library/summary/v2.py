"""`tf.compat.v2.summary` in a graph. Each summary is a tensor in the layout that its TensorBoard plugin reads."""

from __future__ import annotations

from typing import Any

from graphjit.formats import protos
from graphjit.graph import Tensor, convert_to_tensor, float32, float64, int32, string
from graphjit.graph.dtypes import uint8
from graphjit.library.control_flow import map_fn
from graphjit.library.image.codecs import encode_png
from graphjit.library.image.colours import convert_image_dtype
from graphjit.library.summary.recording import SummaryWriter as SummaryWriter
from graphjit.library.summary.recording import create_file_writer_v2, summary_scope, write
from graphjit.library.summary.recording import create_noop_writer as create_noop_writer
from graphjit.library.summary.recording import flush as flush
from graphjit.library.summary.recording import record_if as record_if
from graphjit.ops import array, math, strings
from graphjit.ops.speech.audio import encode_wav

create_file_writer = create_file_writer_v2
_WAV_ENCODING = b"\x10\x0b"  # TensorBoard's AudioPluginData, serialized, with its encoding set to WAV


def _metadata(plugin: str, description: str | None) -> Any:
    return protos.SummaryMetadata(plugin_data={"plugin_name": plugin}, summary_description=description)


def scalar(name: str, data: Any, step: Any = None, description: str | None = None) -> Tensor:
    with summary_scope(name, "scalar_summary", [data, step]) as (tag, _):
        value = math.cast(data, float32)
        value.shape.assert_has_rank(0)
        return write(tag, array.reshape(value, []), step, _metadata("scalars", description))


def text(name: str, data: Any, step: Any = None, description: str | None = None) -> Tensor:
    with summary_scope(name, "text_summary", [data, step]) as (tag, _):
        return write(tag, convert_to_tensor(data, string), step, _metadata("text", description))


def histogram(
    name: str, data: Any, step: Any = None, buckets: Any = None, description: str | None = None
) -> Tensor:
    """A row of the two edges and the count for each of `buckets` equal ranges. Equal values get one, of width 1."""
    with summary_scope(name, "histogram_summary", [data, buckets, step]) as (tag, _):
        values = array.reshape(math.cast(data, float64), [-1])
        least, most = math.reduce_min(values), math.reduce_max(values)
        spread = most > least
        count = array.where(spread, 30 if buckets is None else buckets, math.minimum(array.size(values), 1))
        start = array.where(spread, least, least - 0.5)
        width = array.where(spread, (most - least) / math.cast(count, float64), array.ones_like(least))
        places = math.minimum(math.cast(math.floor((values - start) / width), int32), count - 1)
        counts = math.unsorted_segment_sum(array.ones_like(values), places, count)
        edges = start + width * math.cast(math.range(count + 1), float64)
        return write(tag, array.stack([edges[:-1], edges[1:], counts], 1), step, _metadata("histograms", description))


def image(name: str, data: Any, step: Any = None, max_outputs: Any = 3, description: str | None = None) -> Tensor:
    """The width, the height and the first images as PNG files. Floats are clipped to the range from 0 to 1."""
    with summary_scope(name, "image_summary", [data, max_outputs, step]) as (tag, _):
        images = convert_image_dtype(convert_to_tensor(data), uint8, saturate=True)
        images.shape.assert_has_rank(4)
        sizes = strings.as_string(array.shape(images)[2:0:-1])
        files = map_fn(encode_png, images[:max_outputs], string, back_prop=False)
        return write(tag, array.concat([sizes, files], 0), step, _metadata("images", description))


def audio(
    name: str, data: Any, sample_rate: Any, step: Any = None, max_outputs: Any = 3, encoding: str | None = None,
    description: str | None = None,
) -> Tensor:  # fmt: skip
    """A row of a WAV file and an empty label for each of the first clips. `data` is [clips, frames, channels]."""
    if encoding not in (None, "wav"):
        raise ValueError(f"Unknown encoding: {encoding!r}. The only one is 'wav'")
    metadata = _metadata("audio", description)
    metadata.plugin_data.content = _WAV_ENCODING
    with summary_scope(name, "audio_summary", [data, sample_rate, max_outputs, step]) as (tag, _):
        clips = convert_to_tensor(data, float32)
        clips.shape.assert_has_rank(3)
        files = map_fn(lambda clip: encode_wav(clip, sample_rate), clips[:max_outputs], string, back_prop=False)
        return write(tag, array.stack([files, array.fill(array.shape(files), "")], 1), step, metadata)
