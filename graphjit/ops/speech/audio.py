"""WAV files, spectrograms and mel-frequency cepstral coefficients. The last two are computed in float64."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.formats import media, wav
from graphjit.graph import SCALAR, OpDef, Operation, Tensor, TensorShape, attr, build, op
from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim
from graphjit.ops.array.operands import require_rank
from graphjit.ops.host_checks import demand

_LEAST_ENERGY = 1e-12  # of a mel band, so that silence has a logarithm
_MOST_BANDS = 2**12
_MOST_IN_WAV = 2**32 - 45  # bytes of samples, or of one second of them


def _read(contents: np.ndarray) -> list[np.ndarray]:
    try:
        samples, rate = wav.decode_wav(contents.item())
    except ValueError as error:
        raise errors.InvalidArgumentError(None, None, str(error)) from None
    return [samples, np.array(rate, np.int32)]


@op("DecodeWav", "contents: string", "audio: float32, sample_rate: int32",
    desired_channels=attr.Int(-1, minimum=-1), desired_samples=attr.Int(-1, minimum=-1))  # fmt: skip
class DecodeWav(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> list[TensorShape]:
        op.inputs[0].shape.assert_has_rank(0)
        sizes = op.attrs["desired_samples"], op.attrs["desired_channels"]
        return [TensorShape([None if size < 0 else size for size in sizes]), SCALAR]

    def lower(self, ctx: Lowering, contents: Node) -> list[Node]:
        results = [(np.float32, [None, None]), (np.int32, [])]
        samples, rate = prim.host(ctx.program, _read, [require_rank(ctx, contents, 0, "contents")], results)
        frames, channels = samples.shape
        wanted = ctx.attr("desired_samples"), ctx.attr("desired_channels")
        shape = [found if size < 0 else size for size, found in zip(wanted, samples.shape)]
        # Missing frames are silent, and missing channels repeat the last.
        fitted = prim.view(
            samples, shape, lambda i, k: [i, symbolic.minimum(k, channels - 1)], lambda i, k: [frames - 1 - i]
        )
        return [fitted, rate]


def _write(samples: np.ndarray, rate: np.ndarray) -> list[np.ndarray]:
    frames, channels = samples.shape
    demand(frames > 0 and 0 < channels < 2**15, f"cannot encode {frames} frames of {channels} channels as WAV")
    demand(0 < 2 * channels * int(rate) <= _MOST_IN_WAV, f"sample_rate must be positive and fit a WAV, but is {rate}")
    demand(2 * samples.size <= _MOST_IN_WAV, f"{samples.size} samples do not fit a WAV file")
    return [np.array(media.encode_wav(samples, int(rate)), object)]


@op("EncodeWav", "audio: float32, sample_rate: int32", "contents: string")
class EncodeWav(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        op.inputs[0].shape.assert_has_rank(2)
        return op.inputs[1].shape.with_rank(0)

    def lower(self, ctx: Lowering, samples: Node, rate: Node) -> Node:
        inputs = [require_rank(ctx, samples, 2, "audio"), require_rank(ctx, rate, 0, "sample_rate")]
        return prim.host(ctx.program, _write, inputs, [(object, [])])[0]


def _fft_length(window: int) -> int:
    return 1 << (window - 1).bit_length()


def _power(frames: np.ndarray) -> list[np.ndarray]:
    window = frames.shape[-1]
    if not frames.size:
        return [np.zeros((*frames.shape[:-1], _fft_length(window) // 2 + 1), np.float32)]
    with np.errstate(all="ignore"):
        spectrum = np.fft.rfft(frames * np.hanning(window + 1)[:-1], _fft_length(window))
        return [(spectrum.real**2 + spectrum.imag**2).astype(np.float32)]


@op("AudioSpectrogram", "input: float32", "spectrogram: float32", window_size=attr.Int(minimum=2, maximum=2**30),
    stride=attr.Int(minimum=1, maximum=2**31 - 1), magnitude_squared=attr.Bool(False))  # fmt: skip
class AudioSpectrogram(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        (length, channels), window = op.inputs[0].shape.with_rank(2).as_list(), op.attrs["window_size"]
        count = None if length is None else max((length - window) // op.attrs["stride"] + 1, 0)
        return TensorShape([channels, count, _fft_length(window) // 2 + 1])

    def lower(self, ctx: Lowering, samples: Node) -> Node:
        length, channels = require_rank(ctx, samples, 2, "the input").shape
        window, stride = ctx.attr("window_size"), ctx.attr("stride")
        count = symbolic.maximum((length - window + stride) // stride, 0)
        frames = prim.view(samples, [channels, count, window], lambda k, frame, i: [frame * stride + i, k])
        shape = [channels, count, _fft_length(window) // 2 + 1]
        (power,) = prim.host(ctx.program, _power, [frames], [(np.float32, shape)])
        return power if ctx.attr("magnitude_squared") else prim.sqrt(power)


def _mel(hertz: Node) -> Node:
    return prim.log1p(hertz / 700) * 1127


def _mel_bands(ctx: Lowering, bins: Dim, rate: Node) -> Node:
    """[bins, bands]: triangles of equal width on the mel scale, each reaching to its neighbours' peaks."""
    program, count = ctx.program, ctx.attr("filterbank_channel_count")
    low, high = (ctx.constant(ctx.attr(f"{end}_frequency_limit"), np.float64) for end in ("lower", "upper"))
    bin_width = prim.cast(rate, np.float64) * 0.5 / (bins - 1)
    first, last = prim.floor(1.5 + low / bin_width), prim.floor(high / bin_width)
    prim.check((rate <= 0) | (last >= bins), "sample_rate must be at least twice upper_frequency_limit")
    number = prim.cast(prim.iota(program, [bins, 1], 0, np.int32), np.float64)
    position = (_mel(number * bin_width) - _mel(low)) * ((count + 1) / (_mel(high) - _mel(low)))
    peaks = prim.cast(prim.iota(program, [count], 0, np.int32), np.float64) + 1
    return prim.select((number >= first) & (number <= last), prim.maximum(1 - prim.absolute(position - peaks), 0), 0)


@op("Mfcc", "spectrogram: float32, sample_rate: int32", "output: float32", upper_frequency_limit=attr.Float(4000),
    lower_frequency_limit=attr.Float(20), filterbank_channel_count=attr.Int(40, minimum=1, maximum=_MOST_BANDS),
    dct_coefficient_count=attr.Int(13, minimum=1))  # fmt: skip
class Mfcc(OpDef):
    def shape(self, op: Operation) -> TensorShape:
        op.inputs[1].shape.assert_has_rank(0)
        return op.inputs[0].shape.with_rank(3)[:2].concatenate([op.attrs["dct_coefficient_count"]])

    def lower(self, ctx: Lowering, power: Node, rate: Node) -> Node:
        bins = require_rank(ctx, power, 3, "the spectrogram").shape[2]
        bands, kept = ctx.attr("filterbank_channel_count"), ctx.attr("dct_coefficient_count")
        ctx.require(bins > 1, "the spectrogram needs at least two frequencies, but has shape {}", power.shape)
        ctx.require(kept <= bands, "dct_coefficient_count is {}, but there are only {} bands", kept, bands)
        low, high = ctx.attr("lower_frequency_limit"), ctx.attr("upper_frequency_limit")
        ctx.require(0 <= low < high, "the frequency limits must be 0 <= lower < upper, but are {} and {}", low, high)
        weights = _mel_bands(ctx, bins, require_rank(ctx, rate, 0, "sample_rate"))
        energies = prim.matmul(prim.sqrt(prim.cast(power, np.float64)), weights)
        cosines = np.cos(np.outer(np.arange(bands) + 0.5, np.arange(kept)) * (np.pi / bands)) * np.sqrt(2 / bands)
        cepstrum = prim.matmul(prim.log(prim.maximum(energies, _LEAST_ENERGY)), ctx.constant(cosines))
        return prim.cast(cepstrum, np.float32)


def decode_wav(contents: Any, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None) -> Any:
    """`audio`, as [samples, channels] in [-1, 1), and `sample_rate`, from the bytes of a 16-bit WAV file."""
    return build("DecodeWav", contents, desired_channels=desired_channels, desired_samples=desired_samples, name=name)


def encode_wav(audio: Any, sample_rate: Any, name: str | None = None) -> Tensor:
    """The bytes of a 16-bit WAV file. `audio` is [samples, channels], and is clipped to [-1, 1]."""
    return build("EncodeWav", audio, sample_rate, name=name)


def audio_spectrogram(
    input: Any, window_size: int, stride: int, magnitude_squared: bool = False, name: str | None = None
) -> Tensor:
    """[channels, frames, frequencies] from [samples, channels], with a Hann window padded to a power of two."""
    return build(
        "AudioSpectrogram", input, window_size=window_size, stride=stride, magnitude_squared=magnitude_squared,
        name=name,
    )  # fmt: skip


def mfcc(
    spectrogram: Any, sample_rate: Any, upper_frequency_limit: float = 4000, lower_frequency_limit: float = 20,
    filterbank_channel_count: int = 40, dct_coefficient_count: int = 13, name: str | None = None,
) -> Tensor:  # fmt: skip
    """[channels, frames, coefficients] from a spectrogram of squared magnitudes."""
    return build(
        "Mfcc", spectrogram, sample_rate, upper_frequency_limit=upper_frequency_limit,
        lower_frequency_limit=lower_frequency_limit, filterbank_channel_count=filterbank_channel_count,
        dct_coefficient_count=dct_coefficient_count, name=name,
    )  # fmt: skip
