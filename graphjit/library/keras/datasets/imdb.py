"""`tf.keras.datasets.imdb`: 50,000 reviews of films, each labelled 1 if it is favourable."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.library.keras.datasets import download, texts
from graphjit.library.keras.datasets.idx import Split


def load_data(
    path: texts.Path = "imdb.npz", num_words: int | None = None, skip_top: int = 0, maxlen: int | None = None,
    seed: int | None = 113, start_char: int | None = 1, oov_char: int | None = 2, index_from: int = 3, **kwargs: Any,
) -> tuple[Split, Split]:  # fmt: skip
    """As in TensorFlow, the first 25,000 that `maxlen` leaves are for training, wherever they come from."""
    num_words = texts.vocabulary_size(num_words, kwargs)
    train, test = texts.shuffled(path, f"{download.ORIGIN}imdb.npz", ("x_train", "y_train", "x_test", "y_test"), seed)
    whole = [*train[0], *test[0]], np.concatenate([train[1], test[1]])
    return texts.split(
        *texts.encoded(*whole, num_words, skip_top, maxlen, start_char, oov_char, index_from), len(train[1])
    )


def get_word_index(path: texts.Path = "imdb_word_index.json") -> dict[str, int]:
    return texts.word_index(path, f"{download.ORIGIN}imdb_word_index.json")
