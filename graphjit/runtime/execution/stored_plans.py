"""Keeps the CPU's assembled plans in the disk cache, so that a later process need neither lower nor plan.

An entry has the instructions and what their registers point at, but no primitives. Where its plan would need those, to
explain a failure or for a trace, it says that it does not fit. Nothing has changed by then, and the plan is made anew.

Python's functions cannot be stored. So a step with host calls is lowered in each process, and only its passes are
saved: its entry is known by the lowered program too, and has outlines of the nodes that Python computes or reads.
"""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import io
import pickle
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from graphjit.compiler import options
from graphjit.compiler.ir.exports import DEAD, Exports, Static
from graphjit.compiler.ir.nodes import Node, is_call, storage
from graphjit.compiler.ir.primitives import HostCall, Prim
from graphjit.compiler.ir.program import Program
from graphjit.compiler.lowering.context import Lowering
from graphjit.compiler.lowering.facts import Facts
from graphjit.compiler.lowering.segments import Segment
from graphjit.compiler.prim.core import is_known_by_value
from graphjit.compiler.schedule.materialization import on_host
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
_FEW_OPS = 6  # on constants alone; they are folded sooner than an entry is found

# An assembly, with the ops that declare queues, tables or iterators; or the results of a step that has only constants.
_Contents: TypeAlias = tuple[Assembly | list[Any], list[Operation]]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:40]


def _constants(fingerprint: Fingerprint) -> dict[tuple[int, int], int]:
    """The numbers of the graph's large constants, by their address and size."""
    values = ((number, op.attrs["value"]) for number, op in enumerate(fingerprint.ops) if op.type == "Const")
    return {(x.ctypes.data, x.nbytes): k for k, x in values if x.nbytes >= _LARGE_CONSTANT and x.flags.c_contiguous}


def _calls(program: Program) -> dict[str, HostCall]:
    return {node.call.key: node.call for node in program.all_nodes() if is_call(node)}


def _outline(node: Node) -> dict[str, Any]:
    """The attributes that a StopHandler looks at."""
    names = ["prim", "shape", "size", "dtype", "origins", "value", "is_effect"]
    if on_host(node) or node.prim in (Prim.INPUT, Prim.RESULT, Prim.RESHAPE):
        names += ["attrs", "inputs", *node.attrs._fields]
    outline = {name: getattr(node, name) for name in names}
    if node.prim is Prim.CHECK:
        outline["failure"] = dataclasses.replace(node.failure, describe=str, evidence=())
    return outline


class _Writer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, fingerprint: Fingerprint, calls: dict[str, HostCall]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._numbers, self._constants, self._calls = fingerprint.numbers, _constants(fingerprint), calls

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Node):
            return object.__new__, (Node,), _outline(value)
        if isinstance(value, HostCall) and self._calls.get(value.key) is value:
            return _in_graph, ("call", value.key)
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
        if isinstance(value, Operation | Graph | HostCall | Program):
            raise Indescribable
        return NotImplemented


def _in_graph(kind: str, *details: Any) -> Any:
    """Stands in a pickle for `_Reader.in_graph`."""
    raise pickle.UnpicklingError


class _Reader(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, fingerprint: Fingerprint, calls: dict[str, HostCall]) -> None:
        super().__init__(file)
        self._ops, self._calls = fingerprint.ops, calls

    def find_class(self, module: str, name: str) -> Any:
        return self.in_graph if (module, name) == (__name__, "_in_graph") else super().find_class(module, name)

    def in_graph(self, kind: str, *details: Any) -> Any:
        if kind == "op":
            return self._ops[details[0]]
        if kind == "call":
            return self._calls[details[0]]
        if kind == "tensor":
            return details[0].outputs[details[1]]
        if kind == "constant":
            number, dtype, shape = details
            return self._ops[number].attrs["value"].reshape(-1).view(dtype).reshape(shape)
        return DEAD


def _bare(assembly: Assembly, **changes: Any) -> Assembly:
    return dataclasses.replace(assembly, program=None, plan=None, launches={}, compiled=0, kept=[], **changes)


def _without_nodes(assembly: Assembly, program: Program) -> Assembly | None:
    stops, exports = assembly.stops, assembly.exports
    first_write = len(assembly.code) if assembly.first_write is None else assembly.first_write
    others = {place: stop for place, stop in stops.items() if stop.reason not in _SELF_CONTAINED}
    can_restart = all(stop.reason in _FAILURES and place < first_write for place, stop in others.items())
    arrays = [x.value for x in exports.statics if x is not None and isinstance(x.value, np.ndarray)]
    if not can_restart or assembly.strings or assembly.exchanges or not program.reusable:
        return None
    if any(op.inputs for op in program.declarations) or not all(map(is_known_by_value, arrays)):
        return None
    stops = {place: Stop(stop.reason, stop.subject) for place, stop in stops.items()}
    return _bare(assembly, stops=stops | dict.fromkeys(others, Stop("guard")), symbols={}, addresses={})


def _with_few_nodes(assembly: Assembly) -> Assembly:
    computed = [stop.subject for stop in assembly.stops.values() if stop.reason == "python"]
    read = {storage(x) for node in computed for x in node.inputs}
    addresses = {
        node: register
        for node, register in assembly.addresses.items()
        if isinstance(node, Node) and (node in read or on_host(node) or node.prim is Prim.RESULT)
    }
    return _bare(assembly, addresses=addresses, exports=Exports())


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
        self._key = _digest(f"{self.kind} {self.counts[self.kind]}")

    def is_current(self) -> bool:
        """False if a variable has meanwhile been initialised or resized."""
        return self.fingerprint.variables(self.state) == self.variables

    def keep(self, assembly: Assembly) -> None:
        """For a plan that has fitted its first run."""
        self.counts[self.kind] += 1
        if (program := assembly.program) is not None and (bare := _without_nodes(assembly, program)) is not None:
            self._write(self._key, (bare, list(program.declarations)), {})

    def keep_results(self, results: list[Any]) -> None:
        if not self.variables:
            self._write(self._key, (results, []), {})

    def read(self) -> Assembly | list[Any] | None:
        """An assembly has this Session's addresses in its registers."""
        assembly, declaring = self._read(self._key, {}) or (None, ())
        for op in declaring:
            _declare(op, self.state)
        return assembly

    def assembly_for(self, program: Program, assemble: Callable[[], Assembly]) -> Assembly:
        """Calls `assemble`, unless the program has host calls and its assembly is in the cache."""
        if not any(map(on_host, program.all_nodes())):
            return assemble()
        key, calls = _digest(f"{self.kind}\n{program}\n{program.fetch_count}"), _calls(program)
        if (found := self._read(key, calls)) is not None and isinstance(found[0], Assembly):
            return dataclasses.replace(found[0], program=program, exports=program.exports)
        if not (assembly := assemble()).exchanges:
            self._write(key, (_with_few_nodes(assembly), []), calls)
        return assembly

    def _write(self, key: str, contents: _Contents, calls: dict[str, HostCall]) -> None:
        file = io.BytesIO()
        pickle.dump(fingerprints.source_stamps(), file)
        # Pickle raises an AttributeError or a TypeError for a value that holds a function or a lock.
        with contextlib.suppress(Indescribable, pickle.PicklingError, RecursionError, AttributeError, TypeError):
            _Writer(file, self.fingerprint, calls).dump(contents)
            if file.tell() <= _LARGEST_ENTRY:
                cache.write(key, file.getvalue())

    def _read(self, key: str, calls: dict[str, HostCall]) -> _Contents | None:
        if tracing.current.get() is not None or (data := cache.read(key)) is None:
            return None
        file = io.BytesIO(data)
        if any(fingerprints.stamp(path) != stamp for path, stamp in pickle.load(file).items()):
            return None
        contents = _Reader(file, self.fingerprint, calls).load()
        # A kernel may have left the cache.
        return contents if isinstance(contents[0], list) or Host(self.state).link(contents[0]) else None


class Shelf:
    """One segment's entries. Runs that look alike may need several plans, which are numbered as they prove to fit."""

    def __init__(self, segment: Segment, statics: Sequence[Static | None], state: State) -> None:
        self._segment, self._statics, self._state = segment, statics, state
        self._counts: Counter[str] = Counter()

    def entry(self, feeds: Sequence[np.ndarray]) -> Entry | None:
        step = self._segment.step
        if not feeds and len(step.ops) <= _FEW_OPS and not any(op.definition.stateful for op in step.ops):
            return None
        if step.only_initialises or options.prints_passes() or (fingerprint := fingerprints.of(step)) is None:
            return None
        variables = fingerprint.variables(self._state)
        try:
            kind = fingerprint.key(self._segment, self._statics, feeds, variables)
        except Indescribable:
            return None
        return Entry(fingerprint, self._state, variables, kind, self._counts)
