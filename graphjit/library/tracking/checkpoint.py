"""`tf.train.Checkpoint`: saves and restores an object along with all that it depends on."""

from __future__ import annotations

import os
from typing import Any

from graphjit.formats.checkpoint import staging, state
from graphjit.formats.checkpoint.index import folder_of
from graphjit.formats.files import Path, file_errors, local_path
from graphjit.graph import Graph, Operation, Tensor, as_dtype, constant, float32, get_default_graph, init_scope, int64
from graphjit.library.tracking import restoring
from graphjit.library.tracking.base import (
    OBJECT_GRAPH_PROTO_KEY,
    AutoTrackable,
    NoDependency,
    Trackable,
    is_container,
    is_trackable,
)
from graphjit.library.tracking.object_graph import ObjectGraph, list_objects
from graphjit.library.tracking.python_state import PythonStringStateSaveable
from graphjit.library.train.checkpoints import CheckpointReader
from graphjit.library.train.saveables import SaveableObject, SaveSpec
from graphjit.library.train.saver_ops import BulkSaverBuilder
from graphjit.library.variables import ResourceVariable
from graphjit.library.variables.initializers import GlorotUniform, Zeros


def add_variable(
    trackable: Trackable,
    name: str,
    shape: Any = None,
    dtype: Any = float32,
    initializer: Any = None,
    trainable: bool = True,
) -> Any:
    """A new resource variable, as a dependency of `trackable`. Variable scopes have no effect on it."""
    dtype = as_dtype(dtype)
    if initializer is None:
        initializer = GlorotUniform if dtype.is_floating else Zeros
    if shape is not None and not callable(initializer):
        raise ValueError(f"The initializer of {name} is a value, so do not specify a shape")
    make = initializer() if isinstance(initializer, type) else initializer
    with init_scope():
        value = (lambda: make(list(shape or ()), dtype=dtype)) if callable(make) else make
        return trackable._track_trackable(ResourceVariable(value, trainable, name=name, dtype=dtype), name)


def gather_initializers(root_trackable: Any) -> list[Operation]:
    found = (getattr(target, "initializer", None) for target in list_objects(root_trackable))
    return [op for op in found if isinstance(op, Operation)]


class TrackableSaver:
    """Saves and restores one root. It adds ops only when the objects have changed."""

    def __init__(self, root: Any) -> None:
        self._root, self._ops = root, restoring.RestoreOps()
        self._saves: dict[tuple[Graph, tuple[SaveableObject, ...]], tuple[Tensor, Tensor, Operation]] = {}

    def _save_op(self, saveables: list[SaveableObject]) -> tuple[Tensor, Tensor, Operation]:
        """The tensors to feed the checkpoint's name and the object graph to, and the op."""
        graph = get_default_graph()
        key = graph, tuple(saveables)
        if key not in self._saves:
            with graph.name_scope("checkpoint"):
                prefix, description = constant(""), constant("")
                own = SaveableObject(description, [SaveSpec(description, "", OBJECT_GRAPH_PROTO_KEY)], "")
                self._saves[key] = prefix, description, BulkSaverBuilder().save_op(prefix, [*saveables, own])
        return self._saves[key]

    def save(self, file_prefix: Path, checkpoint_number: int | None = None, session: Any = None) -> str:
        path = local_path(file_prefix) + (f"-{checkpoint_number}" if checkpoint_number else "")
        session = restoring.session_or_default(session)
        with restoring.adding_ops(session.graph):
            saveables, message = ObjectGraph(self._root).serialize(self._ops.saveables)
            prefix, description, op = self._save_op(saveables)
        feeds = {prefix: os.fsencode(path), description: message.SerializeToString()}
        for saveable in saveables:
            if isinstance(saveable, PythonStringStateSaveable):
                feeds |= saveable.feed_dict_additions()
        with file_errors(folder_of(path)) as folder:
            os.makedirs(folder, exist_ok=True)
        with staging.locked(folder):
            staging.clear_leftovers(folder)
            session.run(op, feeds)
        return path

    def restore(self, save_path: Path | None) -> Any:
        if save_path is None:
            return restoring.InitializationOnlyStatus(self._root)
        reader = CheckpointReader(save_path)
        if (saved := reader.object_graph()) is None:
            return restoring.NameBasedSaverStatus(self._root, reader, self._ops)
        return restoring.CheckpointLoadStatus(self._root, reader, saved, self._ops)


class Checkpoint(AutoTrackable):
    """Its keyword arguments, and any attributes that are set later, are what it saves."""

    _save_counter: Any
    _count: Any

    def __init__(self, **kwargs: Any) -> None:
        for name, value in sorted(kwargs.items()):
            if not (is_trackable(value) or is_container(value)):
                wanted = "a trackable object, such as a variable, a layer, an optimizer or a tf.Module"
                raise ValueError(f"`Checkpoint` was expecting {wanted}, but {name} is {value!r}")
            setattr(self, name, value)
        self._save_counter = self._count = None
        self._saver = TrackableSaver(self)

    @property
    def save_counter(self) -> Any:
        """A variable that counts the calls of `save`."""
        if self._save_counter is None:
            counter = add_variable(self, "save_counter", dtype=int64, initializer=0, trainable=False)
            self._save_counter = NoDependency(counter)
        return self._save_counter

    def count_save(self, session: Any) -> int:
        """Adds one to `save_counter`, and gives its value."""
        with restoring.adding_ops(session.graph):
            if self._save_counter is None:
                session.run(self.save_counter.initializer)
            if self._count is None:
                self._count = self.save_counter.assign_add(1).value()
        return int(session.run(self._count))

    def write(self, file_prefix: Path, session: Any = None) -> str:
        """Saves under this very name, and leaves the counter and the `checkpoint` file alone."""
        return self._saver.save(file_prefix, session=session)

    def save(self, file_prefix: Path, session: Any = None) -> str:
        """Saves as `file_prefix-N` for the next value of `save_counter`, and makes that the folder's latest."""
        session = restoring.session_or_default(session)
        path = self.write(f"{local_path(file_prefix)}-{self.count_save(session)}", session)
        state.update_checkpoint_state_internal(os.path.dirname(path), path, save_relative_paths=True)
        return path

    def restore(self, save_path: Path | None) -> Any:
        """A status. The variables change when its `run_restore_ops` or `initialize_or_restore` is called."""
        _ = self.save_counter
        return self._saver.restore(save_path)
