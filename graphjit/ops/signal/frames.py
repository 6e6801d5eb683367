"""Cuts signals into overlapping frames and puts them together again, with or without a Fourier transform between."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.graph import DType, Tensor, as_dtype, constant_value, convert_to_tensor, float32, int32, name_scope
from graphjit.ops import array, math
from graphjit.ops.signal.transforms import irfft, last_size, padded_to, rfft

Window = Callable[..., Tensor]


def _size(value: Any, name: str) -> Any:
    """An integer if its value is known, so that static shapes follow from it. Otherwise an int32 scalar."""
    tensor = convert_to_tensor(value, name=name)
    if not tensor.dtype.is_integer:
        raise ValueError(f"{name} must be an integer, but is {tensor.dtype.name}")
    tensor.shape.assert_has_rank(0)
    known = constant_value(tensor)
    return math.cast(tensor, int32) if known is None else int(known)


def _static(size: Any) -> int | None:
    return size if isinstance(size, int) else None


def _not_negative(size: Any) -> Any:
    return max(size, 0) if isinstance(size, int) else math.maximum(size, 0)


def _positions(count: Any, length: Any, step: Any) -> Tensor:
    """Where each sample of each frame lies in the signal."""
    return math.range(count)[:, None] * step + math.range(length)


def _raised_cosine(name: str, window_length: Any, periodic: Any, dtype: DType, level: float) -> Tensor:
    if not as_dtype(dtype).is_floating:
        raise ValueError(f"dtype must be a floating point type, not {dtype!r}")
    with name_scope(None, name, [window_length, periodic]):
        length = convert_to_tensor(_size(window_length, "window_length"))
        # As in TensorFlow, a window of odd length is symmetric even if it is periodic.
        period = length - 1 + math.cast(periodic, int32) * (1 - length % 2)
        angles = 2 * np.pi * math.cast(math.range(length), dtype) / math.cast(math.maximum(period, 1), dtype)
        return array.where_v2(length > 1, level - (1 - level) * math.cos(angles), array.ones_like(angles))


def hann_window(window_length: Any, periodic: Any = True, dtype: DType = float32, name: str | None = None) -> Tensor:
    return _raised_cosine(name or "hann_window", window_length, periodic, dtype, 0.5)


def hamming_window(window_length: Any, periodic: Any = True, dtype: DType = float32, name: str | None = None) -> Tensor:
    return _raised_cosine(name or "hamming_window", window_length, periodic, dtype, 0.54)


def frame(
    signal: Any, frame_length: Any, frame_step: Any, pad_end: bool = False, pad_value: Any = 0, axis: Any = -1,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    """Replaces an axis by two: the frames, and their samples. Without `pad_end`, only whole frames count."""
    with name_scope(name, "frame", [signal, frame_length, frame_step, pad_value]):
        signal = convert_to_tensor(signal, name="signal")
        length, step = _size(frame_length, "frame_length"), _size(frame_step, "frame_step")
        axis, sizes = _size(axis, "axis"), signal.shape.with_rank_at_least(1).sizes
        is_static = sizes is not None and isinstance(axis, int)
        axis = axis % len(signal.shape) if is_static else axis % array.rank(signal)
        samples = sizes[axis] if sizes and is_static and sizes[axis] is not None else array.shape(signal)[axis]
        count = -(-samples // step) if pad_end else _not_negative((samples - length) // step + 1)
        if pad_end:
            convert_to_tensor(pad_value, signal.dtype).shape.assert_has_rank(0)
            after = array.one_hot(axis, array.rank(signal), dtype=int32) * _not_negative(length - 1)
            signal = array.pad(signal, array.stack([array.zeros_like(after), after], 1), constant_values=pad_value)
        frames = array.gather(signal, _positions(count, length, step), axis=axis)
        if sizes and is_static:
            frames.set_shape([*sizes[:axis], _static(count), _static(length), *sizes[axis + 1 :]])
        return frames


def overlap_and_add(signal: Any, frame_step: Any, name: str | None = None) -> Tensor:
    """Adds up the frames in the last two axes, each one starting `frame_step` samples after the one before."""
    with name_scope(name, "overlap_and_add", [signal, frame_step]):
        signal, step = convert_to_tensor(signal, name="signal"), _size(frame_step, "frame_step")
        static, shape = signal.shape.with_rank_at_least(2), array.shape(signal)
        count, length = shape[-2] if static[-2].value is None else static[-2].value, last_size(signal)
        total = (count - 1) * step + length
        columns = array.transpose(array.reshape(signal, [math.reduce_prod(shape[:-2]), count * length]))
        sums = math.unsorted_segment_sum(columns, array.reshape(_positions(count, length, step), [-1]), total)
        result = array.reshape(array.transpose(sums), array.concat([shape[:-2], [total]], 0))
        result.set_shape(static[:-2].concatenate([_static(total)]))
        return result


def _transform_length(fft_length: Any, frame_length: Any) -> Any:
    """By default, the first power of two that holds a frame."""
    if fft_length is not None:
        return _size(fft_length, "fft_length")
    if isinstance(frame_length, int):
        return 1 << (frame_length - 1).bit_length()
    powers = convert_to_tensor(1 << np.arange(31, dtype=np.int32))
    return array.gather(powers, math.reduce_sum(math.cast(powers < frame_length, int32)))


def stft(
    signals: Any, frame_length: Any, frame_step: Any, fft_length: Any = None, window_fn: Window | None = hann_window,
    pad_end: bool = False, name: str | None = None,
) -> Tensor:  # fmt: skip
    """The short-time Fourier transform: [..., samples] becomes [..., frames, fft_length // 2 + 1]."""
    with name_scope(name, "stft", [signals, frame_length, frame_step]):
        length = _size(frame_length, "frame_length")
        frames = frame(signals, length, frame_step, pad_end)
        if window_fn is not None:
            frames *= window_fn(convert_to_tensor(length), dtype=frames.dtype)
        return rfft(frames, [_transform_length(fft_length, length)])


def inverse_stft(
    stfts: Any, frame_length: Any, frame_step: Any, fft_length: Any = None, window_fn: Window | None = hann_window,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    """It gives the signal back only with a window from `inverse_stft_window_fn`."""
    with name_scope(name, "inverse_stft", [stfts]):
        stfts, length = convert_to_tensor(stfts, name="stfts"), _size(frame_length, "frame_length")
        stfts.shape.with_rank_at_least(2)
        frames = padded_to(irfft(stfts, [_transform_length(fft_length, length)]), [length])[..., :length]
        frames.set_shape(stfts.shape[:-1].concatenate([_static(length)]))
        if window_fn is not None:
            frames *= window_fn(convert_to_tensor(length), dtype=frames.dtype)
        return overlap_and_add(frames, frame_step)


def inverse_stft_window_fn(frame_step: Any, forward_window_fn: Window = hann_window, name: str | None = None) -> Window:
    """The window with which `inverse_stft` undoes an `stft` that used `forward_window_fn`."""

    def window(frame_length: Any, dtype: DType) -> Tensor:
        with name_scope(name, "inverse_stft_window_fn", [frame_length]):
            forward, step = forward_window_fn(frame_length, dtype=dtype), _size(frame_step, "frame_step")
            phases = math.range(_size(frame_length, "frame_length")) % step
            return forward / array.gather(math.unsorted_segment_sum(forward * forward, phases, step), phases)

    return window
