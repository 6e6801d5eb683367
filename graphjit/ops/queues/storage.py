"""The queues that a Session holds. An element is a tuple with one array, or one scalar, for each component.

Requests take effect in the order of their arrival. Each moves elements as they or the room for them become available,
so a request may be larger than the capacity.
"""

from __future__ import annotations

import collections
import heapq
import itertools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.reference import philox
from graphjit.graph import DType, Operation, TensorShape, int64
from graphjit.ops.queues.requests import Monitor, Request, Steps
from graphjit.ops.resources import invalid

Element = tuple[Any, ...]
_WORDS = 1024  # that are drawn at a time


def compact(sizes: Iterable[int | None]) -> str:
    """A shape as TensorFlow's kernels write it in the messages that programs match on."""
    return f"[{','.join('?' if size is None or size < 0 else str(size) for size in sizes)}]"


def component_shapes(op: Operation) -> Sequence[TensorShape]:
    """Those of the queue that the op declares, with a priority's; none if it gives none."""
    shapes = op.attrs.get("shapes", ())
    return (TensorShape([]), *shapes) if shapes and op.type == "PriorityQueueV2" else shapes


class Queue(Monitor):
    """First in, first out."""

    kind = "queue"
    pads = False
    leading_types: tuple[DType, ...] = ()  # of components that the op does not list

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self.dtypes, self.shapes = (*self.leading_types, *op.attrs["component_types"]), component_shapes(op)
        self.capacity = math.inf if op.attrs["capacity"] < 0 else op.attrs["capacity"]
        self.reserve = op.attrs.get("min_after_dequeue", 0)
        self._elements: Any = collections.deque()
        self._enqueues: collections.deque[Request] = collections.deque()
        self._dequeues: collections.deque[Request] = collections.deque()
        self._check_settings()

    def _check_settings(self) -> None:
        if not self.dtypes or len(self.shapes) not in (0, len(self.dtypes)):
            raise invalid(f"it has {len(self.dtypes)} component types, and {len(self.shapes)} shapes")
        if any(shape.rank is None if self.pads else not shape.is_fully_defined() for shape in self.shapes):
            raise invalid("the shapes of its components are not known well enough")

    def _put(self, element: Element) -> None:
        self._elements.append(element)

    def _take(self) -> Element:
        return self._elements.popleft()

    def _put_back(self, elements: list[Element]) -> None:
        self._elements.extendleft(reversed(elements))

    def size(self) -> int:
        with self._lock:
            return len(self._elements)

    def _advance(self) -> None:
        moved = True
        while moved and (self._enqueues or self._dequeues):
            moved = False
            for line in (self._enqueues, self._dequeues):
                before = len(self._elements)
                while line and line[0].advance():
                    line.popleft()
                    moved = True
                moved |= len(self._elements) != before

    def _adding(self, elements: Sequence[Element]) -> Steps:
        for element in elements:
            while not self.closed and len(self._elements) >= self.capacity:
                yield
            if self.closed:
                raise errors.CancelledError(
                    None, None, f"the {self} is closed" + "; the enqueue was cancelled" * self._ended
                )
            self._put(element)

    def _removing(self, count: int, fewer: bool) -> Steps:
        taken: list[Element] = []
        try:
            while len(taken) < count:
                if self._ended:
                    raise errors.CancelledError(None, None, "the dequeue was cancelled: the Session has been closed")
                if len(self._elements) > (0 if self.closed else self.reserve):
                    if self.closed and not fewer and len(taken) + len(self._elements) < count:
                        break
                    taken.append(self._take())
                elif self.closed:
                    break
                else:
                    yield
            if len(taken) < count and not (fewer and taken):
                sizes = f"requested {count}, current size {len(taken) + len(self._elements)}"
                raise errors.OutOfRangeError(
                    None, None, f"the {self} is closed and has insufficient elements ({sizes})"
                )
        except BaseException:
            self._put_back(taken)
            raise
        return taken

    def _closing(self) -> Steps:
        self.closed = True
        yield from ()

    def check_types(self, dtypes: Sequence[Any]) -> None:
        if dtypes != self.dtypes:
            held, given = (", ".join(dtype.name for dtype in side) for side in (self.dtypes, dtypes))
            raise invalid(f"the {self} holds ({held}), and not ({given})")

    def enqueue(self, components: Sequence[np.ndarray], many: bool) -> None:
        """Adds one element, or `many` along the first axis."""
        if many and (not components[0].ndim or len({x.shape[:1] for x in components}) > 1):
            raise invalid(f"the components need one first size, but have shapes {[list(x.shape) for x in components]}")
        for number, (x, shape) in enumerate(zip(components, self.shapes)):
            if x.shape[many:] != shape.sizes and not shape.is_compatible_with(x.shape[many:]):
                sizes = f"Expected {compact([*x.shape[:many], *shape.as_list()])}, got {compact(x.shape)}"
                raise invalid(f"Shape mismatch in tuple component {number}. {sizes}, for the {self}")
        copies = [x.copy() for x in components]
        elements = list(zip(*copies)) if many else [tuple(x[()] for x in copies)]
        self._request(self._enqueues, self._adding(elements))

    def dequeue(self) -> Element:
        return self._request(self._dequeues, self._removing(1, False))[0]

    def dequeue_if_ready(self) -> Element | None:
        request = Request(self, self._dequeues, self._removing(1, False))
        with self._lock:
            if not request.advance():
                request.steps.close()
                return None
            self._advance()
        return request.outcome()[0]

    def wait_until_ready(self) -> None:
        """Until it is closed or has an element to give, which another thread may still take first."""
        self._request(self._dequeues, self._filling())

    def _filling(self) -> Steps:
        while not self.closed and len(self._elements) <= self.reserve:
            yield

    def dequeue_many(self, count: int, fewer: bool) -> list[np.ndarray]:
        """With `fewer`, a closed queue gives what it has left."""
        if count < 0:
            raise invalid(f"cannot dequeue {count} elements")
        if not self.shapes:
            raise invalid(f"to give several elements at once, the {self} needs components of specified shapes")
        elements = self._request(self._dequeues, self._removing(count, fewer))
        kinds = enumerate(zip(self.dtypes, self.shapes))
        return [_stack([element[k] for element in elements], dtype.numpy, shape) for k, (dtype, shape) in kinds]

    def shut(self, cancel_pending_enqueues: bool) -> None:
        """Refuses further elements, after those that already wait have gone in or been cancelled."""
        if not cancel_pending_enqueues:
            self._request(self._enqueues, self._closing())
            return
        with self._lock:
            self.closed = True
            self._advance()


def _stack(parts: list[Any], dtype: np.dtype, shape: TensorShape) -> np.ndarray:
    """Sizes that the queue leaves open are padded to the largest."""
    if shape.is_fully_defined():
        return np.array(parts, dtype).reshape(len(parts), *shape.as_list())
    sizes = [max((x.shape[k] for x in parts), default=size or 0) for k, size in enumerate(shape.as_list())]
    batch = np.full((len(parts), *sizes), b"" if dtype.hasobject else 0, dtype)
    for row, part in zip(batch, parts):
        row[tuple(map(slice, part.shape))] = part
    return batch


class PaddingQueue(Queue):
    pads = True


def _random_words(seeds: np.ndarray) -> Iterator[int]:
    for block in itertools.count(0, _WORDS // 4):
        yield from philox.draw("uniform", seeds, block, _WORDS, np.dtype(np.uint32)).tolist()


class ShufflingQueue(Queue):
    """In TensorFlow's order: the next Philox word picks an element, and the last element takes its place."""

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        if not 0 <= self.reserve < self.capacity:
            raise invalid(f"min_after_dequeue is {self.reserve}, which is not in [0, {self.capacity}), the capacity")
        seeds = np.array([op.attrs["seed"], op.attrs["seed2"]], np.int64).view(np.uint64)
        self._words = _random_words(seeds if seeds.any() else np.frombuffer(os.urandom(16), np.uint64))
        self._elements = []

    def _take(self) -> Element:
        elements = self._elements
        chosen = next(self._words) % len(elements)
        elements[chosen], elements[-1] = elements[-1], elements[chosen]
        return elements.pop()

    def _put_back(self, elements: list[Element]) -> None:
        self._elements += reversed(elements)


class RankingQueue(Queue):
    """The first component is a priority, and the lowest leaves first."""

    leading_types = (int64,)

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._elements, self._arrivals = [], itertools.count()

    def _put(self, element: Element) -> None:
        if np.ndim(element[0]):
            raise invalid(f"a priority must be a scalar, but has shape {list(element[0].shape)}")
        heapq.heappush(self._elements, (element[0], next(self._arrivals), element))

    def _take(self) -> Element:
        return heapq.heappop(self._elements)[-1]

    def _put_back(self, elements: list[Element]) -> None:
        for element in elements:
            self._put(element)
