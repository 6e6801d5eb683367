"""`tf.signal`: Fourier and cosine transforms, framing, and the spectra of sound."""

from graphjit.ops.signal.frames import (
    frame,
    hamming_window,
    hann_window,
    inverse_stft,
    inverse_stft_window_fn,
    overlap_and_add,
    stft,
)
from graphjit.ops.signal.mel import linear_to_mel_weight_matrix, mfccs_from_log_mel_spectrograms
from graphjit.ops.signal.transforms import (
    dct,
    fft,
    fft2d,
    fft3d,
    idct,
    ifft,
    ifft2d,
    ifft3d,
    irfft,
    irfft2d,
    irfft3d,
    rfft,
    rfft2d,
    rfft3d,
)
from graphjit.tf._namespace import publish

__all__ = [
    "dct", "fft", "fft2d", "fft3d", "frame", "hamming_window", "hann_window", "idct", "ifft", "ifft2d", "ifft3d",
    "inverse_stft", "inverse_stft_window_fn", "irfft", "irfft2d", "irfft3d", "linear_to_mel_weight_matrix",
    "mfccs_from_log_mel_spectrograms", "overlap_and_add", "rfft", "rfft2d", "rfft3d", "stft",
]  # fmt: skip

publish(__name__)
