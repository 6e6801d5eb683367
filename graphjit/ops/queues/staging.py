"""The staging areas that a Session holds, and their ops. An area has no handle: its ops share a name."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering import Lowering
from graphjit.graph import SCALAR, UNKNOWN, OpDef, Operation, TensorShape, attr, register
from graphjit.ops.queues.requests import Monitor, declared
from graphjit.ops.resources import NAME_ATTRS, call, invalid

Components = dict[int, np.ndarray]


def _bytes(arrays: Iterable[np.ndarray]) -> int:
    return sum(sum(map(len, x.flat)) if x.size and isinstance(x.flat[0], bytes) else x.nbytes for x in arrays)


class _Area(Monitor):
    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._capacity, self._memory_limit = op.attrs["capacity"] or math.inf, op.attrs["memory_limit"] or math.inf
        self._memory = 0

    def _weigh(self, arrays: Iterable[np.ndarray]) -> int:
        if self._memory_limit == math.inf:
            return 0
        if (size := _bytes(arrays)) > self._memory_limit:
            cause = f"an element of {size} bytes cannot fit a staging area with a memory limit of {self._memory_limit}"
            raise errors.ResourceExhaustedError(None, None, cause)
        return size

    def _has_room(self, count: int, size: int) -> bool:
        return count < self._capacity and self._memory + size <= self._memory_limit


class _Line(_Area):
    """First in, first out."""

    kind = "staging area"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._elements: collections.deque[list[np.ndarray]] = collections.deque()

    def put(self, *arrays: np.ndarray) -> None:
        size = self._weigh(arrays)

        def add() -> None:
            self._elements.append([x.copy() for x in arrays])
            self._memory += size

        self._when(lambda: self._has_room(len(self._elements), size), add)

    def get(self) -> list[np.ndarray]:
        def take() -> list[np.ndarray]:
            self._memory -= self._weigh(self._elements[0])
            return self._elements.popleft()

        return self._when(lambda: self._elements, take)

    def peek(self, index: np.ndarray) -> list[np.ndarray]:
        if index.ndim or index < 0:
            raise invalid(f"the index must be a scalar that is not negative, not {index}")
        return self._when(lambda: index < len(self._elements), lambda: [x.copy() for x in self._elements[int(index)]])

    def size(self) -> list[int]:
        return [len(self._elements)]

    def clear(self) -> None:
        def empty() -> None:
            self._elements.clear()
            self._memory = 0

        self._now(empty)


class _Map(_Area):
    """An element's components may arrive and leave apart. It counts, and can be taken, once all have arrived."""

    kind = "map staging area"

    def __init__(self, op: Operation) -> None:
        super().__init__(op)
        self._complete: dict[int, Components] = {}
        self._partial: dict[int, Components] = {}

    @staticmethod
    def _places(indices: np.ndarray) -> list[int]:
        if indices.ndim != 1 or (np.diff(indices) <= 0).any() or (indices < 0).any():
            raise invalid(f"Indices are not strictly ordered: {indices}")
        return indices.tolist()

    @staticmethod
    def _key(key: np.ndarray) -> int:
        if key.size != 1:
            raise invalid(f"a key must be one number, but has shape {list(key.shape)}")
        return key.item()

    def put(self, width: int, number: np.ndarray, indices: np.ndarray, *arrays: np.ndarray) -> None:
        key, places, size = self._key(number), self._places(indices), self._weigh(arrays)
        if len(places) != len(arrays) or places[-1] >= width:
            raise invalid(f"the indices {places} do not fit {len(arrays)} values of an element of {width}")

        def add() -> None:
            parts = {} if len(places) == width else self._partial.get(key, {})
            for place in (place for place in places if place in parts):
                raise invalid(f"The tensor for index '{place}' for key '{key}' was already initialized")
            parts |= {place: x.copy() for place, x in zip(places, arrays)}
            self._memory += size
            if len(parts) < width:
                self._partial[key] = parts
                return
            if len(places) < width:
                del self._partial[key]
            if self._complete.setdefault(key, parts) is not parts:  # the first under a key stays
                self._memory -= self._weigh(parts.values())

        self._when(lambda: self._has_room(len(self._complete) if len(places) == width else 0, size), add)

    def _read(self, key: int, places: list[int], removes: bool) -> list[np.ndarray]:
        parts = self._complete[key]
        for place in (place for place in places if place not in parts):
            raise invalid(f"Tensor at index '{place}' for key '{key}' has already been removed, or never existed")
        if not removes:
            return [parts[place].copy() for place in places]
        taken = list(map(parts.pop, places))
        self._memory -= self._weigh(taken)
        if not parts:
            del self._complete[key]
        return taken

    def get(self, number: np.ndarray, indices: np.ndarray, removes: bool = True) -> list[np.ndarray]:
        key, places = self._key(number), self._places(indices)
        return self._when(lambda: key in self._complete, lambda: self._read(key, places, removes))

    def peek(self, number: np.ndarray, indices: np.ndarray) -> list[np.ndarray]:
        return self.get(number, indices, removes=False)

    def get_any(self, indices: np.ndarray) -> list[Any]:
        """The element with the least key, or in a map that is not ordered the oldest."""
        places = self._places(indices)

        def take() -> list[Any]:
            key = min(self._complete) if self.op.type.startswith("Ordered") else next(iter(self._complete))
            return [key, *self._read(key, places, removes=True)]

        return self._when(lambda: self._complete, take)

    def size(self) -> list[int]:
        return [len(self._complete)]

    def incomplete_size(self) -> list[int]:
        return [len(self._partial)]

    def clear(self) -> None:
        def empty() -> None:
            self._complete, self._partial, self._memory = {}, {}, 0

        self._now(empty)


class _AreaOp(OpDef):
    stateful = calls_out = True
    differentiable = False

    def __init__(self, kind: type[_Area], method: Callable[..., Any], blocks: bool = True) -> None:
        self._kind, self._method, self.blocks = kind, method, blocks

    def shape(self, op: Operation) -> Sequence[TensorShape]:
        arguments = self.output_args
        return [UNKNOWN if x.is_list else SCALAR for x in arguments for _ in range(x.count(op.attrs))]

    def lower(self, ctx: Lowering, *inputs: Any) -> list[Node]:
        op = ctx.op
        name = f"{op.attrs['container']}/{op.attrs['shared_name'] or op.name}"
        nodes = [x for group in inputs for x in (group if isinstance(group, list) else [group])]
        width = [len(op.attrs["dtypes"])] if "fake_dtypes" in op.attrs else []

        def run(area: _Area, *arrays: np.ndarray) -> Sequence[Any]:
            results = self._method(area, *width, *arrays) or ()
            held = [x for x in results if isinstance(x, np.ndarray)]
            if len(results) != len(op.outputs) or any(
                x.dtype != y.dtype.numpy for x, y in zip(reversed(held), reversed(op.outputs))
            ):
                found = ", ".join(f"{x.dtype} {list(x.shape)}" for x in held)
                raise invalid(f"the element ({found}) is not of the types that the op gives")
            return results

        return call(
            ctx, self._kind, run, [declared(ctx, self._kind, name), *nodes], [shape.sizes for shape in self.shape(op)]
        )


def _register() -> None:
    attrs: dict[str, Any] = {
        "capacity": attr.Int(0, minimum=0),
        "memory_limit": attr.Int(0, minimum=0),
        "dtypes": attr.Types(),
    }
    attrs |= NAME_ATTRS
    values, size, keyed = "values: dtypes", "size: int32", "key: int64, indices: int32"
    register(_AreaOp(_Line, _Line.put), "Stage", values, **attrs)
    register(_AreaOp(_Line, _Line.get), "Unstage", "", values, **attrs)
    register(_AreaOp(_Line, _Line.peek), "StagePeek", "index: int32", values, **attrs)
    register(_AreaOp(_Line, _Line.size, blocks=False), "StageSize", "", size, **attrs)
    register(_AreaOp(_Line, _Line.clear, blocks=False), "StageClear", **attrs)
    for kind in "Map", "OrderedMap":
        staged = f"{keyed}, values: fake_dtypes"
        register(_AreaOp(_Map, _Map.put), f"{kind}Stage", staged, fake_dtypes=attr.Types(), **attrs)
        register(_AreaOp(_Map, _Map.get), f"{kind}Unstage", keyed, values, **attrs)
        register(_AreaOp(_Map, _Map.peek), f"{kind}Peek", keyed, values, **attrs)
        register(_AreaOp(_Map, _Map.get_any), f"{kind}UnstageNoKey", "indices: int32", f"key: int64, {values}", **attrs)
        register(_AreaOp(_Map, _Map.size, blocks=False), f"{kind}Size", "", size, **attrs)
        register(_AreaOp(_Map, _Map.incomplete_size, blocks=False), f"{kind}IncompleteSize", "", size, **attrs)
        register(_AreaOp(_Map, _Map.clear, blocks=False), f"{kind}Clear", **attrs)


_register()
