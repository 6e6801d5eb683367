"""A two-way map between categories, such as words, and ids. Id 0 stands for everything unknown."""

from __future__ import annotations

import collections
from typing import Any


class CategoricalVocabulary:
    """Gives ids in order of first sight, until it is frozen."""

    def __init__(self, unknown_token: Any = "<UNK>", support_reverse: bool = True) -> None:
        # Programs reach for these private names, and TensorFlow's pickles hold them.
        self._unknown_token, self._support_reverse, self._freeze = unknown_token, support_reverse, False
        self._mapping, self._reverse_mapping = {unknown_token: 0}, [unknown_token]
        self._freq: dict[Any, int] = collections.defaultdict(int)

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        self._freeze = freeze

    def get(self, category: Any) -> int:
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self._mapping)
            if self._support_reverse:
                self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Any, count: int = 1) -> None:
        if self.get(category) > 0:
            self._freq[category] += count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keeps the categories whose counts lie strictly between the bounds, and numbers them from the commonest."""
        ranked = sorted(self._freq.items(), key=lambda item: (-item[1], isinstance(item[0], str), item[0]))
        kept = {
            category: count for category, count in ranked if count > min_frequency and not 0 < max_frequency <= count
        }
        self._freq, self._reverse_mapping = collections.defaultdict(int, kept), [self._unknown_token, *kept]
        self._mapping = {category: place for place, category in enumerate(self._reverse_mapping)}

    def reverse(self, class_id: int) -> Any:
        if not self._support_reverse:
            raise ValueError("This vocabulary was made with support_reverse=False")
        return self._reverse_mapping[class_id]
