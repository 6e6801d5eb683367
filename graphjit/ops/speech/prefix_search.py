"""Beam search over the label sequences of CTC, in NumPy. It keeps the beams that TensorFlow keeps."""

from __future__ import annotations

import heapq

import numpy as np

_IMPOSSIBLE = np.float32(-np.inf)


class PrefixSearch:
    """The likeliest prefixes of one sequence, best first.

    Prefixes are numbered nodes of a tree whose root, 0, is the empty one. A beam has two log probabilities: of its
    alignments that end in a blank, and of those that end in its last label.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._nodes: dict[tuple[int, int], int] = {}
        self._origins = [(-1, -1)]  # each node's parent and last label
        self.beams = [0]
        self._blank, self._label = np.zeros(1, np.float32), np.full(1, _IMPOSSIBLE)
        self.scores = self._blank

    def labels(self, node: int) -> list[int]:
        found = []
        while node:
            node, label = self._origins[node]
            found.append(label)
        return found[::-1]

    def advance(self, frame: np.ndarray) -> None:
        """Takes in one frame's log probabilities, of which the blank's is the last."""
        count, positions = len(self.beams), {node: k for k, node in enumerate(self.beams)}
        parents = np.array([positions.get(self._origins[node][0], -1) for node in self.beams])
        last = np.array([self._origins[node][1] for node in self.beams])
        extended = self.scores[:, None] + frame
        extended[np.arange(count), last] = self._blank + frame[last]  # a repeat needs a blank in between
        label = np.logaddexp(self._label + frame[last], np.where(parents >= 0, extended[parents, last], _IMPOSSIBLE))
        blank = self.scores + frame[-1]
        chosen = self._select(np.logaddexp(blank, label), extended[:, :-1], parents, last)
        scores, ranks, added = (np.array(part) for part in zip(*chosen))
        sources, stays = np.array([-rank % count for rank in ranks.tolist()]), added < 0
        self.scores = scores.astype(np.float32)
        self._blank = np.where(stays, blank[sources], _IMPOSSIBLE)
        self._label = np.where(stays, label[sources], self.scores)
        self.beams = [self._child(self.beams[k], new) for k, new in zip(sources.tolist(), added.tolist())]

    def _child(self, node: int, label: int) -> int:
        if label < 0:
            return node
        if (node, label) not in self._nodes:
            self._nodes[node, label] = len(self._origins)
            self._origins.append((node, label))
        return self._nodes[node, label]

    def _select(
        self, kept: np.ndarray, extended: np.ndarray, parents: np.ndarray, last: np.ndarray
    ) -> list[tuple[float, int, int]]:
        """The best candidates. Each is its score, a rank that is minus its beam modulo their number, and its new label.

        A beam that has been pushed out by the time its parent reaches it is not extended. That makes the result
        depend on the order, which is why this is no plain top-k.
        """
        count, width = len(kept), self._width
        heap = [(score, -k, -1) for k, score in enumerate(kept.tolist())]
        heapq.heapify(heap)
        children: dict[int, dict[int, int]] = {}
        for k, (parent, label) in enumerate(zip(parents.tolist(), last.tolist())):
            children.setdefault(parent, {})[label] = k
        pushed_out, abandoned = set(), set()
        for k, score in enumerate(self.scores.tolist()):
            bar = heap[0][0] if len(heap) == width else -np.inf
            if not score > bar:
                break
            if k in abandoned:
                continue
            row, own = extended[k], children.get(k, {})
            for label in sorted({*(row > bar).nonzero()[0].tolist(), *own}):
                if label in own:
                    if own[label] in pushed_out:
                        abandoned.add(own[label])
                elif len(heap) < width:
                    heapq.heappush(heap, (row.item(label), -k - count, label))
                elif (value := row.item(label)) > heap[0][0]:
                    pushed_out.add(-heapq.heapreplace(heap, (value, -k - count, label))[1])
        return sorted(heap, key=lambda candidate: (-candidate[0], -candidate[1], candidate[2]))
