"""Builds the contents of each kind of summary. An `add_*` function appends values to a Summary message.

Ranks and sizes have been checked already. A fault in the values themselves raises InvalidArgumentError.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.formats.media import encode_png, encode_wav
from graphjit.graph import as_dtype

_LARGEST = sys.float_info.max
_BLANK_BELOW = 1e-6  # an image with nothing brighter is not scaled up


def _invalid(cause: str) -> errors.OpError:
    return errors.InvalidArgumentError(None, None, cause)


def _text(tag: bytes) -> str:
    return tag.decode(errors="replace")


def merge_into(message: Any, data: bytes, what: str) -> None:
    try:
        message.MergeFromString(data)
    except Exception as error:  # protobuf's DecodeError, which cannot be named without importing it
        raise _invalid(f"Could not parse {what}: {error}") from None


def add_serialized(summary: Any, serialized: np.ndarray) -> None:
    for data in serialized.flat:
        merge_into(summary, data, "one of the summary inputs")


def check_tags_differ(summary: Any) -> None:
    seen = set()
    for value in summary.value:
        tag = value.tag
        if tag and tag in seen:
            raise _invalid(f"Duplicate tag {tag} found in summary inputs")
        seen.add(tag)


def add_scalars(summary: Any, tags: np.ndarray, values: np.ndarray) -> None:
    for tag, value in zip(tags.flat, values.flat):
        summary.value.add(tag=_text(tag), simple_value=float(value))


@functools.cache
def _bucket_limits() -> np.ndarray:
    """Each bucket's upper limit, which it excludes. They grow by a tenth, from 1e-12 to 1e20, on both sides of zero."""
    growing = np.cumprod([1e-12, *[1.1] * 800])
    positive = np.append(growing[growing < 1e20], _LARGEST)
    return np.concatenate([-positive[::-1], [0.0], positive])


def add_histogram(summary: Any, tag: np.ndarray, values: np.ndarray) -> None:
    name, limits = _text(tag.item()), _bucket_limits()
    # NumPy sorts with vector instructions, and then there is one search per limit instead of one per value.
    ordered = np.sort(values, axis=None).astype(np.float64, copy=False)
    histogram = summary.value.add(tag=name).histo
    if not ordered.size:
        histogram.min, histogram.max = _LARGEST, -_LARGEST
        histogram.bucket_limit.append(_LARGEST)
        histogram.bucket.append(0)
        return
    least, most = ordered.item(0), ordered.item(-1)  # NaN sorts last
    if not -_LARGEST <= least <= most <= _LARGEST:
        raise _invalid(f"{'Nan' if np.isnan(most) else 'Infinity'} in summary histogram for: {name}")
    histogram.min, histogram.max, histogram.num = least, most, ordered.size
    # einsum leaves BLAS's threads asleep, and overflows to infinity without a warning.
    histogram.sum, histogram.sum_squares = np.einsum("i->", ordered), np.einsum("i,i->", ordered, ordered)

    first, last = limits[:-1].searchsorted((least, most), "right").tolist()
    limits = np.append(limits[first - 1 : last + 1], limits[last + 1 :][-1:])  # with an empty bucket at each end
    counts = ordered.searchsorted(limits)
    counts[-1] = ordered.size
    counts[1:] -= counts[:-1]
    kept = counts > 0
    kept[:-1] |= kept[1:]  # a run of empty buckets is written as its last one
    kept[-1] = True
    histogram.bucket_limit.extend(limits[kept].tolist())
    histogram.bucket.extend(counts[kept].astype(np.float64).tolist())


def _pixels(image: np.ndarray, bad_color: np.ndarray) -> np.ndarray:
    """Stretches a float image so that its largest value is white. If any value is negative, zero is mid-grey."""
    if image.dtype == np.uint8:
        return image
    kind = image.dtype.type
    finite = np.isfinite(image).all(axis=-1, keepdims=True)
    image = np.where(finite, image, kind(0))
    with np.errstate(over="ignore", invalid="ignore"):
        reach = np.float32(np.abs(image).max())
        span, offset = (127, 128) if np.float32(image.min()) < 0 else (255, 0)
        scale = kind(0 if reach < _BLANK_BELOW else np.float32(span) / reach)
        return np.where(finite, (image * scale + kind(offset)).astype(np.uint8), bad_color[: image.shape[-1]])


def _tagged_items(tag: np.ndarray, kind: str, batch: np.ndarray, limit: int) -> list[tuple[str, np.ndarray]]:
    stem = f"{_text(tag.item())}/{kind}"
    return [(f"{stem}/{number}" if limit > 1 else stem, item) for number, item in enumerate(batch[:limit])]


def add_images(summary: Any, tag: np.ndarray, batch: np.ndarray, *, limit: int, bad_color: np.ndarray) -> None:
    for name, item in _tagged_items(tag, "image", batch, limit):
        if not item.size:
            raise _invalid(f"Cannot encode an empty image, of shape {list(item.shape)}")
        image = summary.value.add(tag=name).image
        image.height, image.width, image.colorspace = item.shape
        image.encoded_image_string = encode_png(_pixels(item, bad_color))


def add_sounds(summary: Any, tag: np.ndarray, batch: np.ndarray, sample_rate: np.ndarray, *, limit: int) -> None:
    rate, channels = sample_rate.item(), batch.shape[2] if batch.ndim == 3 else 1
    if not (0 < channels < 2**15 and 0 < rate * channels < 2**31):
        raise _invalid(f"sample_rate must be > 0 and fit a WAV file, but is {rate}, for {channels} channels")
    for name, item in _tagged_items(tag, "audio", batch, limit):
        audio = summary.value.add(tag=name).audio
        audio.sample_rate, audio.length_frames, audio.num_channels = rate, len(item), channels
        audio.content_type = "audio/wav"
        audio.encoded_audio_string = encode_wav(item.reshape(len(item), channels), max(round(rate), 1))


def add_tensor(summary: Any, tag: np.ndarray, array: np.ndarray, metadata: np.ndarray) -> None:
    value = summary.value.add(tag=_text(tag.item()))
    value.metadata.SetInParent()
    merge_into(value.metadata, metadata.item(), "the summary's metadata")
    tensor = value.tensor
    tensor.dtype = as_dtype(array.dtype).as_datatype_enum
    tensor.tensor_shape.SetInParent()
    for size in array.shape:
        tensor.tensor_shape.dim.add(size=size)
    if array.dtype.hasobject:
        tensor.string_val.extend(array.flat)
    else:
        tensor.tensor_content = array.tobytes()
