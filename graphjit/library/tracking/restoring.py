"""Matches the objects of a program with those of a checkpoint, and the statuses that `Checkpoint.restore` gives.

Matching goes on each time that a status is used, so objects that were made after the call are restored too. Where
several restores reach one object, the latest has it.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn, Self

from graphjit.graph import Graph, Operation, Tensor, constant, get_default_graph, get_default_session, init_scope
from graphjit.library.tracking.base import OBJECT_CONFIG_JSON_KEY, Trackable, links_of
from graphjit.library.tracking.object_graph import (
    ObjectGraph,
    SaveableCache,
    dependencies,
    list_objects,
    slot_of,
    values_of,
)
from graphjit.library.tracking.python_state import PythonStringStateSaveable
from graphjit.library.train.checkpoints import CheckpointReader
from graphjit.library.train.saveables import SaveableObject, saveable_objects_for_op
from graphjit.library.train.saver_ops import BulkSaverBuilder
from graphjit.util import logs

_KEY = ("__restorations",)
_MOST_NAMES_SHOWN = 10
_turns = itertools.count()


def session_or_default(session: Any) -> Any:
    """As in TensorFlow, the last resort is Keras' session, and layers' variables that have no value are initialised."""
    if session is not None:
        return session
    from graphjit.library.keras.backend.state import get_session

    return get_default_session() if get_default_graph().finalized and get_default_session() else get_session()


@contextlib.contextmanager
def adding_ops(graph: Graph) -> Iterator[None]:
    """TensorFlow builds a late object's restore op along with the object, so a finalized graph must not stop ours."""
    was_final = graph.finalized
    graph._unsafe_unfinalize()
    try:
        with graph.as_default(), init_scope(), graph.name_scope(None):
            yield
    finally:
        if was_final:
            graph.finalize()


class RestoreOps:
    """The ops that restore one root's objects. Restoring the same objects again adds none."""

    def __init__(self) -> None:
        self.saveables = SaveableCache()
        self._made: dict[tuple[SaveableObject, ...], tuple[Tensor, Operation]] = {}

    def get(self, saveables: Sequence[SaveableObject]) -> tuple[Tensor, Operation]:
        """The tensor to feed the checkpoint's name to, and the op."""
        key = tuple(saveables)
        if key not in self._made:
            with get_default_graph().name_scope("checkpoint"):
                prefix = constant("model")
                self._made[key] = prefix, BulkSaverBuilder().restore_all(prefix, saveables)
        return self._made[key]


class _History:
    """The restores of one graph."""

    def __init__(self) -> None:
        self.open: weakref.WeakSet[CheckpointLoadStatus] = weakref.WeakSet()
        self.turns: dict[int, tuple[Any, int]] = {}  # by id: each restored object, and its latest restore

    def catch_up(self) -> None:
        for status in sorted(self.open, key=lambda status: -status.turn):
            status.advance()

    def turn_of(self, target: Any) -> int:
        return self.turns.get(id(target), (None, -1))[1]


def _history(graph: Graph) -> _History:
    found = graph.get_collection_ref(_KEY)
    if not found:
        found.append(_History())
    return found[0]


def _listed(names: Sequence[str]) -> str:
    return ", ".join([*names[:_MOST_NAMES_SHOWN], *["..."] * (len(names) > _MOST_NAMES_SHOWN)])


class _Status:
    def __init__(self, root: Any) -> None:
        self._root, self._graph = root, get_default_graph()
        self._history = _history(self._graph)
        self._history.catch_up()
        self.turn = next(_turns)

    def expect_partial(self) -> Self:
        """graphjit never warns of values that were not used, so this changes nothing."""
        return self

    def _initialize_the_rest(self, session: Any) -> None:
        with self._graph.as_default():
            self._history.catch_up()
            rest = [target for target in list_objects(self._root) if self._history.turn_of(target) < self.turn]
        session.run([op for target in rest if isinstance(op := getattr(target, "initializer", None), Operation)])


class InitializationOnlyStatus(_Status):
    """The status of restoring None, which `latest_checkpoint` gives for a folder without a checkpoint."""

    def _refuse(self, session: Any = None) -> NoReturn:
        raise AssertionError("No checkpoint specified (save_path is None), so nothing is being restored")

    assert_consumed = assert_existing_objects_matched = assert_nontrivial_match = run_restore_ops = _refuse

    def initialize_or_restore(self, session: Any = None) -> None:
        """Initialises every variable that the root depends on."""
        self._initialize_the_rest(session_or_default(session))


class NameBasedSaverStatus(_Status):
    """The status of restoring a Saver's checkpoint, which goes by the names of the variables."""

    def __init__(self, root: Any, reader: CheckpointReader, ops: RestoreOps) -> None:
        super().__init__(root)
        self._reader, self._ops = reader, ops

    def _holders(self) -> list[Any]:
        """A Saver's checkpoint need not have the counter that a Checkpoint adds."""
        counter = None if self._reader.has_tensor("save_counter") else getattr(self._root, "_save_counter", None)
        with self._graph.as_default():
            return [target for target in list_objects(self._root) if values_of(target) and target is not counter]

    def assert_consumed(self) -> Self:
        if left := [repr(target) for target in self._holders() if self._history.turn_of(target) < self.turn]:
            raise AssertionError(f"Object not restored: {_listed(left)}. Call run_restore_ops first")
        return self

    assert_existing_objects_matched = assert_nontrivial_match = assert_consumed

    def run_restore_ops(self, session: Any = None) -> None:
        holders = self._holders()
        saveables: list[SaveableObject] = []
        with adding_ops(self._graph):
            for source in (source for target in holders for source in values_of(target).values()):
                with contextlib.suppress(TypeError):  # a value without a name of its own cannot be in such a file
                    saveables += saveable_objects_for_op(source() if callable(source) else source, None)
            prefix, op = self._ops.get(saveables)
        session_or_default(session).run(op, {prefix: os.fsencode(self._reader.prefix)})
        self._history.turns.update({id(target): (target, self.turn) for target in holders})

    def initialize_or_restore(self, session: Any = None) -> None:
        session = session_or_default(session)
        self.run_restore_ops(session)
        self._initialize_the_rest(session)


class CheckpointLoadStatus(_Status):
    """The status of restoring an object-based checkpoint. No variable changes until its ops are run."""

    def __init__(self, root: Any, reader: CheckpointReader, saved: Any, ops: RestoreOps) -> None:
        super().__init__(root)
        self._reader, self._saved, self._ops = reader, saved.nodes, ops
        self._bound: dict[int, Any] = {0: root}  # the program's object for each of the checkpoint's
        self._handled = 0  # how many of those have their restore ops
        self._unused: list[str] = []  # keys of values that their bound objects do not take
        self._restores: list[tuple[Tensor, Operation]] = []
        self._ran = 0  # how many of those `run_new_restore_ops` has run
        self._has_python_state = any(x.name == "py_state" for node in self._saved for x in node.attributes)
        self._history.open.add(self)
        self.advance()

    def advance(self) -> None:
        """Binds the objects that have appeared, and builds their ops."""
        with adding_ops(self._graph):
            self._bind_children()
            self._bind_slots()
            new, self._handled = list(self._bound.items())[self._handled :], len(self._bound)
            if saveables := [saveable for number, target in new for saveable in self._claim(number, target)]:
                self._restores.append(self._ops.get(saveables))

    def run_new_restore_ops(self, session: Any) -> None:
        """Gives their saved values to the objects that have come to match since the last call."""
        self._catch_up()
        new, self._ran = self._restores[self._ran :], len(self._restores)
        if new:
            session.run([op for _, op in new], {prefix: os.fsencode(self._reader.prefix) for prefix, _ in new})

    def _bind_children(self) -> None:
        queue = list(self._bound)
        for number in queue:
            wanted = [child for child in self._saved[number].children if child.node_id not in self._bound]
            parent = self._bound[number]
            present = dependencies(parent) if wanted else {}
            for child in wanted:
                found = present.get(child.local_name)
                if found is None and isinstance(parent, Trackable):
                    found = self._ask(parent, child.local_name)
                if found is not None and child.node_id not in self._bound:
                    self._bound[child.node_id] = found
                    queue.append(child.node_id)

    def _ask(self, parent: Trackable, name: str) -> Any:
        """An object may make a dependency on demand. Python state has no ops, so it must be restored as it arrives."""
        overrides = type(parent)._lookup_dependency is not Trackable._lookup_dependency
        found = parent._lookup_dependency(name) if overrides else None
        if found is None and self._has_python_state:
            links_of(parent).waiting[name] = [self._catch_up]
        return found

    def _bind_slots(self) -> None:
        for number, optimizer in list(self._bound.items()):
            for link in self._saved[number].slot_variables:
                slot = slot_of(optimizer, self._bound.get(link.original_variable_node_id), link.slot_name)
                if slot is not None:
                    self._bound.setdefault(link.slot_variable_node_id, slot)

    def _claim(self, number: int, target: Any) -> Iterator[SaveableObject]:
        """Restores the object's Python state, and gives its other saveables, unless a later restore has it."""
        if (turn := self._history.turn_of(target)) >= self.turn:
            if turn == self.turn and self._saved[number].attributes:
                logs.warning("%r stands for two objects of %s, and is restored from one", target, self._reader.prefix)
            return
        values = values_of(target)
        if values:
            self._history.turns[id(target)] = target, self.turn
        for attribute in self._needed(number, values):
            if attribute.name not in values:
                self._unused.append(attribute.checkpoint_key)
                continue
            for saveable in self._ops.saveables.get(target, attribute.name, attribute.checkpoint_key):
                if isinstance(saveable, PythonStringStateSaveable):
                    saveable.python_restore([self._reader.get_tensor(saveable.name)])
                else:
                    yield saveable

    def _needed(self, number: int, taken: Any = ()) -> list[Any]:
        """The node's values, apart from optional ones that are not among those taken."""
        attributes = [x for x in self._saved[number].attributes if x.name != OBJECT_CONFIG_JSON_KEY]
        return [x for x in attributes if x.name in taken or not x.optional_restore]

    def _catch_up(self) -> None:
        self._history.catch_up()

    def _unmatched(self) -> list[str]:
        self._catch_up()
        bound = {id(target) for target in self._bound.values()}
        with self._graph.as_default():
            return [x.path for x in ObjectGraph(self._root).nodes if id(x.target) not in bound and values_of(x.target)]

    def assert_existing_objects_matched(self) -> Self:
        """Raises AssertionError if the program has a value that the checkpoint lacks."""
        if paths := self._unmatched():
            raise AssertionError(f"Some Python objects were not bound to checkpointed values: {_listed(paths)}")
        return self

    def assert_consumed(self) -> Self:
        """Raises AssertionError unless the program and the checkpoint have the same values."""
        self.assert_existing_objects_matched()
        unbound = [number for number in range(len(self._saved)) if number not in self._bound]
        if keys := [attribute.checkpoint_key for number in unbound for attribute in self._needed(number)]:
            raise AssertionError(f"Unresolved object in checkpoint {self._reader.prefix}: {_listed(keys)}")
        if self._unused:
            raise AssertionError(f"Unused attributes in checkpoint {self._reader.prefix}: {_listed(self._unused)}")
        return self

    def assert_nontrivial_match(self) -> Self:
        """Raises AssertionError if only the root matches."""
        paths = self._unmatched()
        if len(self._bound) == 1:
            if paths:
                raise AssertionError(f"Nothing except the root object matched a checkpointed value: {_listed(paths)}")
            raise AssertionError(f"Nothing to load. No dependencies have been added to {self._root!r} yet")
        return self

    def run_restore_ops(self, session: Any = None) -> None:
        """Gives their saved values to all the objects that match by now."""
        session = session_or_default(session)
        self._catch_up()
        name = os.fsencode(self._reader.prefix)
        session.run([op for _, op in self._restores], {prefix: name for prefix, _ in self._restores})

    def initialize_or_restore(self, session: Any = None) -> None:
        """`run_restore_ops`, and then initialises the variables that the checkpoint lacks."""
        session = session_or_default(session)
        self.run_restore_ops(session)
        self._initialize_the_rest(session)
