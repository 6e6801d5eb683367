"""Keeps the CPU's assembled plans in the disk cache, so that a later process need neither lower nor plan.

An entry has the instructions and what their registers point at, but no primitives. So only a plan that makes no host
call is kept, and where one would need primitives, to explain a failure or for a trace, it says that it does not fit.
Nothing has changed by then, and the plan is made anew.
"""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import io
import pickle
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.compiler import options
from graphjit.compiler.ir.exports import DEAD, Static
from graphjit.compiler.ir.nodes import Node
from graphjit.compiler.lowering.context import Lowering
from graphjit.compiler.lowering.facts import Facts
from graphjit.compiler.lowering.segments import Segment
from graphjit.compiler.prim.core import is_known_by_value
from graphjit.compiler.state.session_state import State
from graphjit.graph import Graph, Operation, Tensor
from graphjit.kernels import cache
from graphjit.runtime import tracing
from graphjit.runtime.cpu.plans import Host
from graphjit.runtime.execution import fingerprints
from graphjit.runtime.execution.fingerprints import Fingerprint, Indescribable
from graphjit.runtime.machine.assembly import Assembly, Stop

_SELF_CONTAINED = ("grow", "extend", "store", "pause", "backup")  # the stops that need no primitives
_FAILURES = ("guard", "check", "size")
_LARGE_CONSTANT = 1 << 12  # bytes; these are taken from the graph
_LARGEST_ENTRY = 1 << 24


def _constants(fingerprint: Fingerprint) -> dict[tuple[int, int], int]:
    """The numbers of the graph's large constants, by their address and size."""
    values = ((number, op.attrs["value"]) for number, op in enumerate(fingerprint.ops) if op.type == "Const")
    return {(x.ctypes.data, x.nbytes): k for k, x in values if x.nbytes >= _LARGE_CONSTANT and x.flags.c_contiguous}


class _Writer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, fingerprint: Fingerprint) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._numbers, self._constants = fingerprint.numbers, _constants(fingerprint)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Operation) and value in self._numbers:
            return _in_graph, ("op", self._numbers[value])
        if isinstance(value, Tensor):
            return _in_graph, ("tensor", value.op, value.value_index)
        if isinstance(value, np.ndarray) and value.nbytes >= _LARGE_CONSTANT and value.flags.c_contiguous:
            if (number := self._constants.get((value.ctypes.data, value.nbytes))) is not None:
                return _in_graph, ("constant", number, value.dtype, value.shape)
            if value.nbytes > _LARGEST_ENTRY:
                raise Indescribable
        if value is DEAD:
            return _in_graph, ("dead",)
        if isinstance(value, Operation | Graph | Node):
            raise Indescribable
        return NotImplemented


def _in_graph(kind: str, *details: Any) -> Any:
    """Stands in a pickle for `_Reader.in_graph`."""
    raise pickle.UnpicklingError


class _Reader(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, fingerprint: Fingerprint) -> None:
        super().__init__(file)
        self._ops = fingerprint.ops

    def find_class(self, module: str, name: str) -> Any:
        return self.in_graph if (module, name) == (__name__, "_in_graph") else super().find_class(module, name)

    def in_graph(self, kind: str, *details: Any) -> Any:
        if kind == "op":
            return self._ops[details[0]]
        if kind == "tensor":
            return details[0].outputs[details[1]]
        if kind == "constant":
            number, dtype, shape = details
            return self._ops[number].attrs["value"].reshape(-1).view(dtype).reshape(shape)
        return DEAD


def _without_primitives(assembly: Assembly) -> Assembly | None:
    assert assembly.source is not None
    program, plan = assembly.source
    stops, exports = assembly.stops, assembly.exports
    first_write = len(assembly.code) if assembly.first_write is None else assembly.first_write
    others = {place: stop for place, stop in stops.items() if stop.reason not in _SELF_CONTAINED}
    can_restart = all(stop.reason in _FAILURES and place < first_write for place, stop in others.items())
    has_strings = any(node.dtype.hasobject for node in plan.results)
    arrays = [x.value for x in exports.statics if x is not None and isinstance(x.value, np.ndarray)]
    if not can_restart or has_strings or assembly.exchanges or not program.reusable:
        return None
    if any(op.inputs for op in program.declarations) or not all(map(is_known_by_value, arrays)):
        return None
    stops = {place: Stop(stop.reason, stop.subject) for place, stop in stops.items()}
    stops |= dict.fromkeys(others, Stop("guard"))
    return dataclasses.replace(
        assembly, source=None, stops=stops, symbols={}, addresses={}, launches={}, compiled=0, kept=[]
    )


def _declare(op: Operation, state: State) -> None:
    lowering = Lowering(Facts())
    lowering.op = lowering.program.origin = op
    op.definition.lower(lowering)
    state.declare(lowering.program)


@dataclasses.dataclass
class Entry:
    """The place in the cache for the next plan that a run of this kind needs."""

    fingerprint: Fingerprint
    state: State
    variables: object
    kind: str
    counts: Counter[str]  # of the plans that have proved to fit, for each kind of run

    def __post_init__(self) -> None:
        self._key = hashlib.sha256(f"{self.kind} {self.counts[self.kind]}".encode()).hexdigest()[:40]

    def is_current(self) -> bool:
        """False if a variable has meanwhile been initialised or resized."""
        return self.fingerprint.variables(self.state) == self.variables

    def keep(self, assembly: Assembly) -> None:
        """For a plan that has fitted its first run."""
        self.counts[self.kind] += 1
        if assembly.source is None or (stripped := _without_primitives(assembly)) is None:
            return
        file = io.BytesIO()
        pickle.dump(fingerprints.source_stamps(), file)
        # The last three are what pickle raises for an export that holds a function or a lock.
        with contextlib.suppress(Indescribable, pickle.PicklingError, AttributeError, TypeError):
            _Writer(file, self.fingerprint).dump((stripped, list(assembly.source.program.declarations)))
            if file.tell() <= _LARGEST_ENTRY:
                cache.write(self._key, file.getvalue())

    def read(self) -> Assembly | None:
        """With this Session's addresses in its registers."""
        if tracing.current.get() is not None or (data := cache.read(self._key)) is None:
            return None
        file = io.BytesIO(data)
        if any(fingerprints.stamp(path) != stamp for path, stamp in pickle.load(file).items()):
            return None
        assembly, declaring = _Reader(file, self.fingerprint).load()
        if not Host(self.state).link(assembly):  # a kernel has left the cache
            return None
        for op in declaring:
            _declare(op, self.state)
        return assembly


class Shelf:
    """One segment's entries. Runs that look alike may need several plans, which are numbered as they prove to fit."""

    def __init__(self, segment: Segment, statics: Sequence[Static | None], state: State) -> None:
        self._segment, self._statics, self._state = segment, statics, state
        self._counts: Counter[str] = Counter()

    def entry(self, feeds: Sequence[np.ndarray]) -> Entry | None:
        step = self._segment.step
        if step.only_initialises or options.prints_passes() or (fingerprint := fingerprints.of(step)) is None:
            return None
        variables = fingerprint.variables(self._state)
        try:
            kind = fingerprint.key(self._segment, self._statics, feeds, variables)
        except Indescribable:
            return None
        return Entry(fingerprint, self._state, variables, kind, self._counts)
