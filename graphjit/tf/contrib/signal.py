"""`tf.contrib.signal`: framing and the spectra of sound, as in `tf.signal`."""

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
from graphjit.tf._namespace import publish

__all__ = [
    "frame", "hamming_window", "hann_window", "inverse_stft", "inverse_stft_window_fn", "linear_to_mel_weight_matrix",
    "mfccs_from_log_mel_spectrograms", "overlap_and_add", "stft",
]  # fmt: skip

publish(__name__)
