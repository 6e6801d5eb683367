"""Turns documents into rows of ids of one length, which are padded with zeros or cut short."""

from __future__ import annotations

import collections
import itertools
import pickle
import re
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from graphjit.formats import pickles
from graphjit.library.contrib.learn.preprocessing.categorical_vocabulary import CategoricalVocabulary
from graphjit.library.gfile import GFile

# An acronym, a capitalised word that another follows at once, or any run of word characters, hyphens and apostrophes.
# The pattern is that of TensorFlow's contrib.learn (Apache License 2.0), since saved vocabularies depend on its words.
TOKENIZER_RE = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|['\w-]+")
# The names that this package has in the files that TensorFlow and graphjit 0.1 saved.
_FORMER_PACKAGES = re.compile(r"^(tensorflow\.contrib\.learn\.python\.learn|graphjit\.contrib\.learn)\b")


def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    return map(TOKENIZER_RE.findall, iterator)


def _loaded(module: str, name: str) -> Any:
    """What the name means in this program, without importing anything. TensorFlow's names mean ours."""
    found: Any = sys.modules.get(_FORMER_PACKAGES.sub("graphjit.library.contrib.learn", module))
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found


def _rebuilt(described: Any, base: type) -> Any:
    cls = _loaded(*described.source)
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise ValueError(f"{'.'.join(described.source)} is not a {base.__name__} that this program has imported")
    made: Any = object.__new__(cls)
    vars(made).update({name: value for name, value in described.state.items() if not hasattr(cls, name)})
    return made


def _saved_tokenizer(module: str, name: str) -> Any:
    function = list if name == "list" else _loaded(module, name)
    is_plain = isinstance(function, types.FunctionType)
    if function is list or is_plain and function.__module__.partition(".")[0] not in sys.stdlib_module_names:
        return function
    raise ValueError(f"its tokenizer, {module}.{name}, is not a function that this program has defined or imported")


class VocabularyProcessor:
    """A word's id comes from `vocabulary_`. Words seen `min_frequency` times or fewer are unknown, and get 0."""

    def __init__(
        self, max_document_length: int, min_frequency: int = 0, vocabulary: Any = None,
        tokenizer_fn: Callable[[Any], Iterable[Any]] | None = None,
    ) -> None:  # fmt: skip
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_, self._tokenizer = vocabulary or CategoricalVocabulary(), tokenizer_fn or tokenizer

    def fit(self, raw_documents: Iterable[Any], unused_y: Any = None) -> VocabularyProcessor:
        """Adds the documents' words with their counts, drops the rare ones, and takes no new word afterwards."""
        known = self.vocabulary_
        counts = collections.Counter(itertools.chain.from_iterable(self._tokenizer(raw_documents)))
        for word, count in counts.items():  # in order of first sight, which decides the ids
            known.add(word, count)
        if self.min_frequency > 0:
            known.trim(self.min_frequency)
        known.freeze()
        return self

    def fit_transform(self, raw_documents: Iterable[Any], unused_y: Any = None) -> Iterator[np.ndarray]:
        return self.fit(raw_documents).transform(raw_documents)

    def transform(self, raw_documents: Iterable[Any]) -> Iterator[np.ndarray]:
        yield from map(self._row_of_ids, self._tokenizer(raw_documents))

    def _row_of_ids(self, words: Iterable[Any]) -> np.ndarray:
        width = self.max_document_length
        ids = [self.vocabulary_.get(word) for word in itertools.islice(words, width)]
        return np.array(ids + [0] * (width - len(ids)), np.int64)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        return (" ".join(map(self.vocabulary_.reverse, row)) for row in documents)

    def save(self, filename: Any) -> None:
        """Writes a pickle."""
        content = pickle.dumps(self)
        with GFile(filename, "wb") as file:
            file.write(content)

    @classmethod
    def restore(cls, filename: Any) -> VocabularyProcessor:
        """Reads what `save` wrote, here or in TensorFlow, and calls nothing that the file names."""
        with GFile(filename, "rb") as file:
            data = file.read()
        try:
            processor = _rebuilt(pickles.read(data), VocabularyProcessor)
            processor._tokenizer = _saved_tokenizer(*processor._tokenizer.source)
            vocabulary = processor.vocabulary_ = _rebuilt(processor.vocabulary_, CategoricalVocabulary)
            vocabulary._freq = collections.defaultdict(int, vocabulary._freq)
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"Cannot restore a VocabularyProcessor from {filename}: {error}") from None
        return processor


class ByteProcessor:
    """The ids are the bytes of a document's UTF-8."""

    def __init__(self, max_document_length: int) -> None:
        self.max_document_length = max_document_length

    def fit(self, x: Any) -> None:
        """There is nothing to learn."""

    def transform(self, x: Iterable[str | bytes]) -> Iterator[np.ndarray]:
        length = self.max_document_length
        for document in x:
            content = document.encode() if isinstance(document, str) else document
            yield np.frombuffer(bytearray(content[:length].ljust(length, b"\0")), np.uint8)

    fit_transform = transform

    def reverse(self, x: Iterable[np.ndarray]) -> Iterator[str]:
        return (np.asarray(row, np.uint8).tobytes().rstrip(b"\0").decode(errors="ignore") for row in x)
