"""The keys under which plans are kept on disk.

A plan follows from the ops of its step and all that they take values from, the segment's place in that step, the
shapes of the variables, this package's code and the settings below. Whatever it takes from a run's sizes it guards.
"""

from __future__ import annotations

import functools
import hashlib
import os
import pickle
import sys
import types
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from graphjit.compiler.ir.exports import DEAD, ListNotes, Static
from graphjit.compiler.lowering.facts import Fed, variable_key
from graphjit.compiler.lowering.frames import LoopFrame
from graphjit.compiler.lowering.segments import Segment, WholeStep
from graphjit.compiler.lowering.state_analysis import DECLARATIONS
from graphjit.compiler.state.session_state import State
from graphjit.graph import DType, OpDef, Operation, Tensor, TensorShape, attr
from graphjit.kernels import cache, system
from graphjit.kernels.cpu import jit, target
from graphjit.kernels.symbolic import Atom, Expr

_SETTINGS = ("GRAPHJIT_CHECK_NUMERICS", "GRAPHJIT_SKIP_PASSES", "GRAPHJIT_VERIFY")
_PLANNERS = tuple(
    f"graphjit.{name}" for name in ("compiler", "formats", "graph", "library.graph_files", "ops", "runtime", "util")
)
_LARGE_ARRAY = 1 << 14  # bytes
_array_digests: dict[int, bytes] = {}  # by id, for as long as the array lives


class Indescribable(Exception):
    """The plan depends on something that a key cannot hold."""


def versions() -> tuple[object, ...]:
    return __file__, sys.version, np.__version__, jit.versions()


@functools.cache
def stamp(path: str) -> tuple[int, int] | None:
    """Like Python's own bytecode cache, it knows a source file by its time and size: reading them all takes long."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return cache.version_time(status), status.st_size


def source_stamps() -> dict[str, tuple[int, int] | None]:
    """Of the files that planning may have run so far. They are in an entry, since its key is made beforehand."""
    paths = [module.__file__ for name, module in sys.modules.copy().items() if name.startswith(_PLANNERS)]
    return {path: stamp(path) for path in paths if path}


@functools.cache
def prepare() -> None:
    """Looks at the source files once, when the first Session opens."""
    source_stamps()


def _array_contents(array: np.ndarray) -> object:
    if array.size and not any(array.strides):
        array = array.flat[:1]
    if array.dtype.hasobject:
        return array.tolist()
    if array.nbytes < _LARGE_ARRAY:
        return array.tobytes()
    if (key := id(array)) not in _array_digests:  # a graph's constants never change
        _array_digests[key] = hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).digest()
        weakref.finalize(array, _array_digests.pop, key, None)
    return _array_digests[key]


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("graphjit.")


class _Hasher(pickle.Pickler):
    """Hashes a pickle that nobody loads, in which an op is only a number. `ops` gains those that are new."""

    def __init__(self, ops: list[Operation], numbers: dict[Operation, int]) -> None:
        self.hash, self.ops, self.numbers = hashlib.sha256(), ops, numbers
        super().__init__(types.SimpleNamespace(write=self.hash.update), pickle.HIGHEST_PROTOCOL)
        self.fast = True  # so that equal values give equal bytes, whether or not they are one object

    def number(self, op: Operation) -> int:
        if op not in self.numbers:
            self.numbers[op] = len(self.ops)
            self.ops.append(op)
        return self.numbers[op]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, DType):
            return str, (value.name,)
        if isinstance(value, np.ndarray):
            return list, (value.dtype.str, value.shape, _array_contents(value))
        if isinstance(value, TensorShape):
            return tuple, (value.sizes,)
        if isinstance(value, Tensor):
            return complex, (self.number(value.op), value.value_index)
        if isinstance(value, Operation):
            return int, (self.number(value),)
        if isinstance(value, type | np.dtype | np.generic | Atom | Expr | types.BuiltinFunctionType):
            return NotImplemented
        if _is_ours(kind := type(value)):
            if isinstance(value, tuple):
                return kind, tuple(value)
            if isinstance(value, Static):
                return kind, (value is DEAD, value.value)
            if isinstance(value, LoopFrame):
                return kind, (value.name, value.items)
            if isinstance(value, ListNotes):
                return kind, (value.pushed, value.ranks)
            if hasattr(value, "contents"):
                return kind, (value.contents(),)
        raise Indescribable


@functools.cache
def _definition(definition: OpDef) -> tuple[str, tuple[str, ...]]:
    """Its name, and those of its attrs that hold Python objects."""
    if not _is_ours(type(definition)) or definition.sees_outside:
        raise Indescribable
    objects = tuple(name for name, kind in definition.attr_kinds.items() if isinstance(kind, attr.Object))
    return f"{definition.name} {type(definition).__qualname__}", objects


def _attrs(op: Operation, objects: tuple[str, ...]) -> dict[str, Any]:
    """What a dataset or an iterator holds reaches a plan only through a host call, or through a recipe."""
    if objects and all(x.dtype.name in ("resource", "variant") for x in op.outputs):
        return {name: value for name, value in op.attrs.items() if name not in objects}
    return op.attrs


class Fingerprint:
    """Of one step. `ops` has all that it covers, in an order that is the same wherever the digest is."""

    def __init__(self, step: WholeStep) -> None:
        self.ops, self.numbers = list(step.ops), {op: number for number, op in enumerate(step.ops)}
        hasher = _Hasher(self.ops, self.numbers)
        hasher.dump((step.signature, len(step.ops), step.keeps_order))
        done, number = 0, hasher.number
        while done < len(self.ops):
            ops, done = self.ops[done:], len(self.ops)
            hasher.dump([
                (
                    (definition := _definition(op.definition))[0], op.name, _attrs(op, definition[1]),
                    [(number(x.op), x.value_index) for x in op.inputs], [*map(number, op.control_inputs)],
                    [(x.dtype.name, x.shape.sizes) for x in op.outputs],
                )
                for op in ops
            ])  # fmt: skip
        self._digest = hasher.hash.digest()
        self._variables = [variable_key(op) for op in self.ops if op.type in DECLARATIONS]

    def variables(self, state: State) -> list[Hashable]:
        """All that lowering looks at in a Session."""
        return [
            x and (x.initialised, x.array.dtype.str, None if x.is_resizable else x.array.shape)
            for x in map(state.slots.get, self._variables)
        ]

    def key(
        self, segment: Segment, statics: Sequence[Static | None], feeds: Sequence[np.ndarray], variables: list[Hashable]
    ) -> str:
        """Runs that are likely to need other plans, for a rank, a broadcast or a predicate, get other keys."""
        hasher = _Hasher(list(self.ops), dict(self.numbers))
        patterns = [([size == 1 for size in x.shape], x.dtype.str, x.flag) for x in map(Fed.of, feeds)]
        place = segment.items, segment.imports, segment.fetches, segment.exports, segment.loop, segment.carried
        machine = versions(), tuple(target.current()), system.memory_bytes(), [*map(os.environ.get, _SETTINGS)]
        hasher.dump((self._digest, place, statics, segment.step.lists, patterns, variables, machine))
        if len(hasher.ops) > len(self.ops):
            raise Indescribable
        return hasher.hash.hexdigest()


def of(step: WholeStep) -> Fingerprint | None:
    """None for a step whose plans cannot be kept."""
    if not step.fingerprints:
        try:
            step.fingerprints.append(Fingerprint(step))
        except (Indescribable, pickle.PicklingError, RecursionError):
            step.fingerprints.append(None)
    return step.fingerprints[0]
