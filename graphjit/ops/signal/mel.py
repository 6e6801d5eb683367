"""The mel scale of pitch, as HTK defines it: its filter bank and its cepstral coefficients."""

from __future__ import annotations

from typing import Any

from graphjit.graph import DType, Tensor, as_dtype, convert_to_tensor, float32, name_scope
from graphjit.ops import array, math
from graphjit.ops.signal.transforms import dct, last_size


def _mels(hertz: Tensor) -> Tensor:
    return 1127.0 * math.log(1.0 + hertz / 700.0)


def linear_to_mel_weight_matrix(
    num_mel_bins: int = 20, num_spectrogram_bins: Any = 129, sample_rate: float = 8000,
    lower_edge_hertz: float = 125.0, upper_edge_hertz: float = 3800.0, dtype: DType = float32, name: str | None = None,
) -> Tensor:  # fmt: skip
    """[num_spectrogram_bins, num_mel_bins]: a triangular filter in each column, evenly spaced in mels."""
    if num_mel_bins <= 0 or not as_dtype(dtype).is_floating:
        raise ValueError(f"num_mel_bins must be positive and dtype a float, but they are {num_mel_bins} and {dtype!r}")
    if not 0 <= lower_edge_hertz < upper_edge_hertz <= sample_rate / 2:
        raise ValueError(
            f"The edges, {lower_edge_hertz} and {upper_edge_hertz} Hz, must rise from 0 at the least to the Nyquist "
            f"frequency, {sample_rate / 2} Hz, at the most"
        )
    with name_scope(name, "linear_to_mel_weight_matrix") as scope:
        wide = dtype if as_dtype(dtype).size >= float32.size else float32
        zero, nyquist, lowest, highest = (
            convert_to_tensor(float(hertz), wide) for hertz in (0, sample_rate / 2, lower_edge_hertz, upper_edge_hertz)
        )
        pitches = _mels(math.linspace(zero, nyquist, num_spectrogram_bins)[1:, None])
        edges = math.linspace(_mels(lowest), _mels(highest), num_mel_bins + 2)
        left, peak, right = edges[:-2], edges[1:-1], edges[2:]
        weights = math.maximum(zero, math.minimum((pitches - left) / (peak - left), (right - pitches) / (right - peak)))
        return array.pad(math.cast(weights, dtype), [[1, 0], [0, 0]], name=scope)  # 0 Hz counts in no filter


def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: Any, name: str | None = None) -> Tensor:
    """All the coefficients of the last axis. Programs keep the first few."""
    with name_scope(name, "mfccs_from_log_mel_spectrograms", [log_mel_spectrograms]):
        x = convert_to_tensor(log_mel_spectrograms, float32)
        if x.shape[-1].value == 0:
            raise ValueError(f"num_mel_bins must be positive, but the shape is {x.shape}")
        return dct(x) * math.rsqrt(2 * math.cast(last_size(x), float32))
