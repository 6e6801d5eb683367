"""Applies the function of a `map` to several elements side by side, for `num_parallel_calls`.

Threads pay only for large elements, such as encoded images, whose work mostly runs without the GIL. The size of an
element decides how it is computed, and the clock decides only on which thread. So the results are the same either way.
"""

from __future__ import annotations

import collections
import dataclasses
import time
from collections.abc import Iterator

import numpy as np

from graphjit.errors import OpError
from graphjit.kernels import system
from graphjit.ops.data.background import ahead
from graphjit.ops.data.blocks import Block, element_bytes
from graphjit.ops.data.calling import Caller
from graphjit.ops.data.functions import Function
from graphjit.ops.data.pipelines import Item, Stream, pieces
from graphjit.ops.data.siblings import Sibling, Uneven, evenly

_CODECS = frozenset(
    "DecodeAndCropJpeg DecodeBmp DecodeCompressed DecodeGif DecodeJpeg DecodePng EncodeJpeg"  # noqa: SIM905
    " EncodeJpegVariableQuality EncodePng".split()
)
_LARGE_ENCODED, _LARGE = 3 << 10, 1 << 16  # bytes of an element; smaller ones are quicker many at a time
_SAMPLED = 8  # elements of a block, whose strings stand for all
_TIMED = 5  # elements, of which the first may include compiling
_SECONDS_WORTH_A_THREAD = 4e-4  # below this, most of an element's time is Python's


def reads_or_decodes(function: Function) -> bool:
    return any(op.type in _CODECS or op.type == "ReadFile" for op in function.ops)


def may_take_large_arrays(function: Function) -> bool:
    counts = [(x.shape.num_elements(), x.dtype.numpy.itemsize) for x in function.parameters]
    return sum(_LARGE if count is None else count * size for count, size in counts) >= _LARGE


@dataclasses.dataclass
class _Job:
    """A large element or a block of small ones. A thread leaves its result here, with what it assumed."""

    block: Block
    is_large: bool
    start: int  # the number of elements before it
    firsts: np.ndarray | None = None  # the places in the random streams that it is expected to start from
    following: np.ndarray | None = None
    result: Item | None = None

    @property
    def count(self) -> int:
        return self.block.count


class ParallelCalls:
    """Random ops give the numbers that they would give on one thread.

    A thread assumes that each element before its own draws as many as the last one did. If seeded streams turn out to
    be elsewhere, the element is computed again.
    """

    def __init__(self, caller: Caller, threads: int, sloppy: bool) -> None:
        self._caller, self._function, self._streams = caller, caller.function, caller.streams
        self._sloppy = sloppy and self._streams is None
        # Python may be waiting for something, so it gets all the threads that were asked for.
        self._threads = threads if self._function.calls_python else min(threads, 2 * system.usable_cores())
        types = {op.type for op in self._function.ops}
        self._large = 0 if self._function.calls_python or "ReadFile" in types else _LARGE
        if not _CODECS.isdisjoint(types):
            self._large = min(self._large, _LARGE_ENCODED)
        self._seconds: collections.deque[float] = caller.scope.shared.memory.setdefault(
            (ParallelCalls, self._function), collections.deque(maxlen=_TIMED)
        )
        self._trust = 4 * self._threads  # goes down for each wrong assumption, and up for each right one
        if self._streams is not None:
            self._latest = 0, self._streams.firsts, np.zeros_like(self._streams.firsts) + self._streams.stride

    def results(self, items: Stream) -> Stream:
        jobs = self._jobs(items)
        is_slow = self._wants_threads()
        while not is_slow:
            if (job := next(jobs, None)) is None:
                return
            if isinstance(job, OpError):
                yield job
            elif job.is_large:
                start = time.perf_counter()
                result = self._finish(job)
                self._seconds.append(time.perf_counter() - start)
                is_slow = self._wants_threads()
                yield result
            else:
                yield from self._caller.results(job.block)
        room = self._threads if self._function.calls_python else 2 * self._threads
        for job in ahead(self._caller.scope.shared, jobs, room, self._threads, self._attempt, self._sloppy):
            if isinstance(job, OpError):
                yield job
            elif job.is_large:
                yield self._finish(job)
            else:
                yield from self._caller.results(job.block)

    def _wants_threads(self) -> bool:
        seconds = self._seconds.copy()
        is_slow = len(seconds) == _TIMED and sorted(seconds)[_TIMED // 2] >= _SECONDS_WORTH_A_THREAD
        return self._threads > 1 and (is_slow or self._function.calls_python)

    def _jobs(self, items: Stream) -> Iterator[_Job | OpError]:
        start = 0
        for item in items if self._large == _LARGE else evenly(items):
            if isinstance(item, OpError):
                yield item
                continue
            is_large = self._is_large(item)
            for block in pieces(item, 1) if is_large else [item]:
                yield _Job(block, is_large, start)
                start += block.count

    def _is_large(self, block: Block) -> bool:
        if not self._large:
            return True
        is_text = isinstance(block, Sibling | Uneven)
        if self._large == _LARGE and (is_text or block.count > 1 and not self._function.uses_host):
            return False
        size = element_bytes(block)
        if size < self._large and any(dtype.hasobject for dtype in block.dtypes):
            sample = block.narrow(0, min(block.count, _SAMPLED))
            strings = [x for x in self._caller.scope.values(sample) if x.size and type(x.flat[0]) is bytes]
            size += sum(sum(map(len, x.flat)) for x in strings) // sample.count
        return size >= self._large

    def _apply(self, caller: Caller, element: Block) -> Item:
        return caller.one_or_error(element) if self._function.uses_host else next(caller.results(element))

    def _attempt(self, job: _Job) -> _Job:
        """The part that runs on a thread."""
        if not job.is_large:
            return job
        if self._streams is None:
            job.result = self._apply(self._caller, job.block)
            if isinstance(job.result, OpError):  # so that it keeps its place even where the order is free
                raise job.result
            return job
        start, firsts, each = self._latest
        job.firsts = firsts + np.uint64(job.start - start) * each
        if self._trust > 0:
            caller = self._caller.drawing_from(job.firsts)
            job.result = self._apply(caller, job.block)
            assert caller.streams is not None
            job.following = caller.streams.firsts
        return job

    def _finish(self, job: _Job) -> Item:
        """The part that runs in order."""
        if (streams := self._streams) is None:
            return job.result or self._apply(self._caller, job.block)
        firsts = streams.firsts
        is_right = job.firsts is not None and (bool(streams.stride) or np.array_equal(job.firsts, firsts))
        if job.firsts is not None:
            self._trust = min(max(self._trust + (1 if is_right else -1), -self._threads), 4 * self._threads)
        if is_right and job.result is not None and job.following is not None:
            result, streams.firsts = job.result, job.following
        else:
            result = self._apply(self._caller, job.block)
        each = self._latest[2] if isinstance(result, OpError) else streams.firsts - firsts
        self._latest = job.start + 1, streams.firsts, each
        return result
