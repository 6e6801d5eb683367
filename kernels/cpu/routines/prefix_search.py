"""Beam search over the label sequences of CTC. It keeps the beams that TensorFlow keeps.

Prefixes are numbered nodes of a tree whose root, 0, is the empty one. A node's key is `parent * classes + label`. A
beam has three log probabilities: of all its alignments, of those that end in a blank, and of those that do not.
A candidate for the next frame is a score and a code, which is `source * classes + label`. The source is a beam that
stays, or the number of beams more than one that is extended.
"""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.language import exp, float32, log
from graphjit.kernels.cpu.routines.tables import slot_of

_IMPOSSIBLE = -np.inf
# The rows of the two tables that have a column for each beam, and those of the table with one for each node.
_TOTAL, _BLANK, _LABEL, _NEXT_BLANK, _NEXT_LABEL, _CANDIDATE = range(_FLOAT_ROWS := 6)
_NODE, _NEXT_NODE, _LAST, _CHILD, _SIBLING, _FATE, _CODE = range(_INTEGER_ROWS := 7)
_KEY, _BEAM = range(_NODE_ROWS := 2)
_KEPT, _PUSHED_OUT, _ABANDONED = range(3)


def _log_add(a: float, b: float) -> float:
    if min(a, b) == _IMPOSSIBLE:
        return max(a, b)
    return max(a, b) + float32(log(1 + exp(float(min(a, b) - max(a, b)))))


def _is_worse(a: tuple[float, int], b: tuple[float, int], classes: int, is_final: bool) -> bool:
    """Of equal extensions of one beam, the lower label is the first to be pushed out, but also the first in order."""
    if a[0] != b[0]:
        return a[0] < b[0]
    return (a[1] > b[1]) ^ (not is_final and a[1] // classes == b[1] // classes)


def _sink(scores: np.ndarray, codes: np.ndarray, place: int, classes: int, is_final: bool) -> None:
    """In a heap with the worst on top."""
    moving = scores[place], codes[place]
    while 2 * place + 1 < len(scores):
        child, other = 2 * place + 1, min(2 * place + 2, len(scores) - 1)
        if _is_worse((scores[other], codes[other]), (scores[child], codes[child]), classes, is_final):
            child = other
        if not _is_worse((scores[child], codes[child]), moving, classes, is_final):
            break
        scores[place], codes[place] = scores[child], codes[child]
        place = child
    scores[place], codes[place] = moving


def _build_heap(scores: np.ndarray, codes: np.ndarray, classes: int, is_final: bool) -> None:
    for done in range(len(scores) // 2):
        _sink(scores, codes, len(scores) // 2 - 1 - done, classes, is_final)


def _extended(floats: np.ndarray, integers: np.ndarray, beam: int, label: int, frame: np.ndarray) -> float:
    """A repeated label needs a blank in between."""
    return floats[_BLANK if label == integers[_LAST, beam] else _TOTAL, beam] + frame[label]


def _stay(frame: np.ndarray, count: int, floats: np.ndarray, integers: np.ndarray, nodes: np.ndarray) -> None:
    """Makes each beam a candidate, and lists it among the children of its parent's beam."""
    classes = len(frame)
    for beam in range(count):
        integers[_CHILD, beam], integers[_FATE, beam] = -1, _KEPT
    for beam in range(count):
        node, last, ending = integers[_NODE, beam], integers[_LAST, beam], float32(_IMPOSSIBLE)
        if node:
            ending, parent = floats[_LABEL, beam] + frame[last], nodes[_BEAM, nodes[_KEY, node] // classes]
            if parent >= 0:
                ending = _log_add(ending, _extended(floats, integers, parent, last, frame))
                integers[_SIBLING, beam], integers[_CHILD, parent] = integers[_CHILD, parent], beam
        floats[_NEXT_LABEL, beam], floats[_NEXT_BLANK, beam] = ending, floats[_TOTAL, beam] + frame[classes - 1]
        floats[_CANDIDATE, beam], integers[_CODE, beam] = _log_add(floats[_NEXT_BLANK, beam], ending), beam * classes


def _mark_children(integers: np.ndarray, beam: int, children: np.ndarray, are_set: bool) -> None:
    child = integers[_CHILD, beam]
    while child >= 0:
        children[integers[_LAST, child]] = (child + 1) * are_set
        child = integers[_SIBLING, child]


def _extend(frame: np.ndarray, count: int, floats: np.ndarray, integers: np.ndarray, children: np.ndarray) -> int:
    """Adds the best extensions to the candidates, and gives the number of those.

    A beam that has been pushed out by the time its parent reaches it is not extended. That makes the result depend on
    the order, which is why this is no plain top-k.
    """
    scores, codes, classes, size = floats[_CANDIDATE], integers[_CODE], len(frame), count
    bar = float32(_IMPOSSIBLE)
    if size == len(scores):
        _build_heap(scores, codes, classes, False)
        bar = scores[0]
    for beam in range(count):
        if not floats[_TOTAL, beam] > bar:
            break
        if integers[_FATE, beam] == _ABANDONED:
            continue
        _mark_children(integers, beam, children, True)
        for label in range(classes - 1):
            score = _extended(floats, integers, beam, label, frame)
            if children[label]:
                if integers[_FATE, children[label] - 1] == _PUSHED_OUT:
                    integers[_FATE, children[label] - 1] = _ABANDONED
            elif score > bar and size < len(scores):
                scores[size], codes[size] = score, (count + beam) * classes + label
                size += 1
                if size == len(scores):
                    _build_heap(scores, codes, classes, False)
                    bar = scores[0]
            elif score > bar:
                if codes[0] < count * classes:
                    integers[_FATE, codes[0] // classes] = _PUSHED_OUT
                scores[0], codes[0] = score, (count + beam) * classes + label
                _sink(scores, codes, 0, classes, False)
                bar = scores[0]
        _mark_children(integers, beam, children, False)
    return size


def _sort(scores: np.ndarray, codes: np.ndarray, classes: int) -> None:
    _build_heap(scores, codes, classes, True)
    for done in range(1, len(scores)):
        end = len(scores) - done
        scores[0], codes[0], scores[end], codes[end] = scores[end], codes[end], scores[0], codes[0]
        _sink(scores[:end], codes, 0, classes, True)


@Routine
def _search(
    frames: np.ndarray, floats: np.ndarray, integers: np.ndarray, nodes: np.ndarray, slots: np.ndarray,
    children: np.ndarray, paths: np.ndarray,
) -> int:  # fmt: skip
    """Gives the number of beams that are left. Their scores are in the first row of `floats`, best first.

    `frames` has log probabilities, the blank's last. `slots`, a hash table of the nodes, and `children`, with an entry
    for each class, start as zeros. The labels of the best beams are put at the ends of the rows of `paths`.
    """
    count, made, classes = 1, 1, len(children)
    floats[_TOTAL, 0], floats[_BLANK, 0], floats[_LABEL, 0] = 0.0, 0.0, _IMPOSSIBLE
    integers[_NODE, 0], integers[_LAST, 0], nodes[_BEAM, 0] = 0, -1, 0
    for frame in frames:
        _stay(frame, count, floats, integers, nodes)
        size = _extend(frame, count, floats, integers, children)
        _sort(floats[_CANDIDATE, :size], integers[_CODE], classes)
        for beam in range(count):
            integers[_NEXT_NODE, beam], nodes[_BEAM, integers[_NODE, beam]] = integers[_NODE, beam], -1
        for beam in range(size):
            source, score = integers[_CODE, beam] // classes, floats[_CANDIDATE, beam]
            if source < count:
                node = integers[_NEXT_NODE, source]
                floats[_BLANK, beam], floats[_LABEL, beam] = floats[_NEXT_BLANK, source], floats[_NEXT_LABEL, source]
            else:
                key = integers[_NEXT_NODE, source - count] * classes + integers[_CODE, beam] % classes
                slot = slot_of(slots, nodes[_KEY], key)
                if not slots[slot]:
                    nodes[_KEY, made], slots[slot] = key, made + 1
                    made += 1
                node, floats[_BLANK, beam], floats[_LABEL, beam] = slots[slot] - 1, _IMPOSSIBLE, score
            floats[_TOTAL, beam], integers[_NODE, beam], nodes[_BEAM, node] = score, node, beam
            integers[_LAST, beam] = nodes[_KEY, node] % classes if node else -1
        count = size
    for beam in range(min(count, len(paths))):
        node, place = integers[_NODE, beam], len(paths[beam])
        while node:
            place -= 1
            paths[beam, place], node = nodes[_KEY, node] % classes, nodes[_KEY, node] // classes
    return count


def best_paths(frames: np.ndarray, width: int, paths: np.ndarray) -> np.ndarray:
    """Gives the scores of the beams that are left. The best ones' labels go to the ends of the rows of `paths`."""
    time, classes = frames.shape
    width = min(width, classes ** min(time, 64))
    floats, integers = np.empty((_FLOAT_ROWS, width), np.float32), np.empty((_INTEGER_ROWS, width), np.int64)
    nodes, slots = np.empty((_NODE_ROWS, time * width + 1), np.int64), np.zeros(2 * time * width + 1, np.int64)
    return floats[_TOTAL, : _search(frames, floats, integers, nodes, slots, np.zeros(classes, np.int64), paths)]
