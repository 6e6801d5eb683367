"""`tf.keras.datasets.reuters`: 11,228 news reports, each labelled with one of 46 topics."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras.datasets import download, texts
from graphjit.library.keras.datasets.idx import Split


def load_data(
    path: texts.Path = "reuters.npz", num_words: int | None = None, skip_top: int = 0, maxlen: int | None = None,
    test_split: float = 0.2, seed: int | None = 113, start_char: int | None = 1, oov_char: int | None = 2,
    index_from: int = 3, **kwargs: Any,
) -> tuple[Split, Split]:  # fmt: skip
    num_words = texts.vocabulary_size(num_words, kwargs)
    (whole,) = texts.shuffled(path, f"{download.ORIGIN}reuters.npz", ("x", "y"), seed)
    reports, labels = texts.encoded(*whole, num_words, skip_top, maxlen, start_char, oov_char, index_from)
    return texts.split(reports, labels, int(len(reports) * (1 - test_split)))


def get_word_index(path: texts.Path = "reuters_word_index.json") -> dict[str, int]:
    return texts.word_index(path, f"{download.ORIGIN}reuters_word_index.json")
