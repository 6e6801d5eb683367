"""What the IMDB and Reuters datasets share: texts as lists of words, each word being its rank by frequency."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from graphjit.library.keras.datasets import download, npz
from graphjit.library.keras.datasets.idx import Split

Path = str | os.PathLike[str]


def shuffled(path: Path, url: str, names: Sequence[str], seed: int | None) -> list[Split]:
    """The file's pairs of texts and labels. As in TensorFlow, this seeds NumPy's global generator."""

    def parse(file: BinaryIO) -> list[Split]:
        arrays = npz.read(file, names, may_hold_lists=True)
        for texts, labels in zip(arrays[::2], arrays[1::2]):
            npz.check_pairs(texts, labels)
            is_table = texts.ndim == 2 and texts.dtype.kind in "iu"
            if not (is_table or all(type(text) is list and set(map(type, text)) <= {int} for text in texts)):
                raise ValueError("its texts are not lists of integers")
        return list(zip(arrays[::2], arrays[1::2]))

    parts = download.load(download.keras_folder() / path, url, parse)
    np.random.seed(seed)
    orders = [np.random.permutation(len(labels)) for _, labels in parts]
    return [(texts[order], labels[order]) for (texts, labels), order in zip(parts, orders)]


def vocabulary_size(num_words: int | None, others: dict[str, Any]) -> int | None:
    """`nb_words` is the older name of the argument."""
    if unknown := sorted(others.keys() - {"nb_words"}):
        raise TypeError(f"Unrecognized keyword arguments: {unknown}")
    return others.get("nb_words", num_words)


def encoded(
    texts: Any, labels: np.ndarray, num_words: int | None, skip_top: int, maxlen: int | None, start_char: int | None,
    oov_char: int | None, index_from: int,
) -> tuple[list[list[int]], np.ndarray]:  # fmt: skip
    start = [] if start_char is None else [start_char]
    kept = [number for number, text in enumerate(texts) if not maxlen or len(start) + len(text) < maxlen]
    if not kept:
        raise ValueError(f"No text is shorter than maxlen={maxlen}. Increase maxlen")
    texts = [start + [int(word) + index_from for word in texts[number]] for number in kept]
    # Without a limit, TensorFlow still leaves out the rarest word.
    end = num_words or max(max(text, default=0) for text in texts)
    if oov_char is None:
        return [[word for word in text if skip_top <= word < end] for text in texts], labels[kept]
    return [[word if skip_top <= word < end else oov_char for word in text] for text in texts], labels[kept]


def split(texts: list[list[int]], labels: np.ndarray, border: int) -> tuple[Split, Split]:
    def as_array(part: list[list[int]]) -> np.ndarray:
        return np.array(part, object if len(set(map(len, part))) > 1 else None)

    return (as_array(texts[:border]), labels[:border]), (as_array(texts[border:]), labels[border:])


def word_index(path: Path, url: str) -> dict[str, int]:
    return download.load(download.keras_folder() / path, url, json.load)
