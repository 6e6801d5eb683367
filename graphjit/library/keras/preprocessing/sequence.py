"""`tf.keras.preprocessing.sequence`. All but `pad_sequences` comes from Keras-Preprocessing."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.library.keras.preprocessing import package
from graphjit.library.keras.training.sequences import Sequence

_sequence = package.module("sequence")

make_sampling_table = _sequence.make_sampling_table
skipgrams = _sequence.skipgrams
_remove_long_seq = _sequence._remove_long_seq


class TimeseriesGenerator(_sequence.TimeseriesGenerator, Sequence):  # type: ignore[name-defined]
    """Batches of windows of a series, each with the value that follows it."""


def pad_sequences(
    sequences: Any, maxlen: int | None = None, dtype: Any = "int32", padding: str = "pre", truncating: str = "pre",
    value: Any = 0.0,
) -> np.ndarray:  # fmt: skip
    """An array with a row of `maxlen` steps for each sequence, padded or cut at the start ("pre") or end ("post")."""
    if not {padding, truncating} <= {"pre", "post"}:
        raise ValueError(f"padding and truncating must be 'pre' or 'post', not {padding!r} and {truncating!r}")
    if not hasattr(sequences, "__len__") or not all(hasattr(steps, "__len__") for steps in sequences):
        raise ValueError("sequences must be a list of sequences")
    width = max(map(len, sequences)) if maxlen is None else maxlen
    step_shape = next((np.shape(steps)[1:] for steps in sequences if len(steps)), ())
    rows = np.full((len(sequences), width, *step_shape), value, dtype)
    for row, steps in zip(rows, sequences):
        if count := min(len(steps), width):
            kept = steps[-count:] if truncating == "pre" else steps[:count]
            row[slice(-count, None) if padding == "pre" else slice(count)] = np.asarray(kept, dtype)
    return rows
