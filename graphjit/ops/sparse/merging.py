"""Merges two lists of entries as TensorFlow does: the smaller of the two heads goes next, and equal heads go together.

Ordered lists give their ordered union. Others are not sorted first, so their repeats stay. Each function takes the
entries' sort keys, in NumPy.
"""

from __future__ import annotations

import numpy as np


def _ascend(*lists: np.ndarray) -> bool:
    return all((keys[1:] > keys[:-1]).all() for keys in lists)


def merged_places(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    """For each entry of a and then of b its place in the result, and for each place the first entry that has it."""
    if _ascend(a, b):
        _, firsts, places = np.unique(np.concatenate([a, b]), return_index=True, return_inverse=True)
        return [places, firsts]
    left, right = [*a.tolist(), np.inf], [*b.tolist(), np.inf]
    places, sources = np.empty(len(a) + len(b), np.int64), list[int]()
    i = j = 0
    while i < len(a) or j < len(b):
        takes_left, takes_right = left[i] <= right[j], right[j] <= left[i]
        taken = [i] * takes_left + [len(a) + j] * takes_right
        places[taken] = len(sources)
        sources.append(taken[0])
        i, j = i + takes_left, j + takes_right
    return [places, np.array(sources, np.int64)]


def places_in_sum(a: np.ndarray, b: np.ndarray, total: np.ndarray) -> list[np.ndarray]:
    """For the entries of a, and those of b, where the sum has each. One that it lacks gets `len(total)`."""
    if _ascend(a, b, total):
        return [np.where(np.isin(keys, total), np.searchsorted(total, keys), len(total)) for keys in (a, b)]
    lists, heads, place = (a.tolist(), b.tolist()), [0, 0], 0
    found = [np.full(len(keys), len(total), np.int64) for keys in lists]
    while place < len(total) and (sides := [side for side in (0, 1) if heads[side] < len(lists[side])]):
        is_behind = False
        for side in sides:
            key = lists[side][heads[side]]
            if key == total[place]:
                found[side][heads[side]] = place
            is_behind |= key < total[place]
            heads[side] += int(key <= total[place])
        place += not is_behind
    return found
