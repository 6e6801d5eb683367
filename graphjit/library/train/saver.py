"""`tf.train.Saver`.

A save writes the variables, then the meta graph, then the `checkpoint` file, and only then removes old checkpoints.
Each of those steps is atomic, so whenever it stops, the `checkpoint` file names a whole checkpoint. A restore is one
run, so one that fails changes no variable.
"""

from __future__ import annotations

import contextlib
import numbers
import os
import time
from collections.abc import Callable, Iterable, Sized
from typing import Any

from graphjit import errors
from graphjit.formats import protos
from graphjit.formats.checkpoint import staging, state, writer
from graphjit.formats.checkpoint.index import folder_of
from graphjit.formats.files import Path, local_path
from graphjit.graph import GraphKeys, get_collection_ref
from graphjit.library.graph_files import meta_graph
from graphjit.library.train.checkpoints import CheckpointReader
from graphjit.library.train.saveables import _all_saveable_objects, renamed, validate_and_slice_inputs
from graphjit.library.train.saver_ops import BulkSaverBuilder
from graphjit.runtime.session import BaseSession
from graphjit.util import logs, path_to_str

_NAME_FIELDS = ("filename_tensor_name", "save_tensor_name", "restore_op_name")


def _renamed(saver_def: Any, rename: Callable[[str], str]) -> Any:
    copy = protos.SaverDef()
    copy.CopyFrom(saver_def)
    for field in _NAME_FIELDS:
        setattr(copy, field, rename(getattr(copy, field)))
    return copy


class Saver:
    """Saves variables to checkpoints and restores them. By default it takes all the global variables made so far."""

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: Any = None,
        builder: Any = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = state.V2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: Any = None,
    ) -> None:
        if defer_build and var_list:
            raise ValueError("defer_build=True collects the variables later, so it cannot go with a var_list")
        self.saver_def, self._write_version = saver_def, write_version
        self._builder = BulkSaverBuilder(write_version) if builder is None else builder
        self._restore_sequentially = restore_sequentially
        self._var_list, self._reshape, self._sharded, self._name = var_list, reshape, sharded, name
        self._max_to_keep, self._keep_checkpoint_every_n_hours = max_to_keep, keep_checkpoint_every_n_hours
        self._allow_empty, self._filename = allow_empty, path_to_str(filename)
        self._pad_step_number, self._save_relative_paths = pad_step_number, save_relative_paths
        self._last_checkpoints: list[tuple[str, float]] = []  # with the time of each, oldest first
        self._object_savers: dict[tuple[str, ...], Saver] = {}
        self._is_built = False
        if not defer_build:
            self.build()

    def build(self) -> None:
        """Adds the ops. Only a Saver made with `defer_build=True` needs this call."""
        if self._is_built:
            return
        if self.saver_def is None:
            self.saver_def = self._build_saver_def()
        elif not isinstance(self.saver_def, protos.SaverDef):
            raise ValueError(f"saver_def must be a SaverDef, not {self.saver_def!r}")
        elif not (self.saver_def.save_tensor_name and self.saver_def.restore_op_name):
            raise ValueError(f"saver_def needs a save_tensor_name and a restore_op_name, but is: {self.saver_def}")
        elif self._name:
            self.saver_def = _renamed(self.saver_def, lambda name: f"{self._name}/{name}")
        if self.saver_def is not None:
            self._next_kept_time = time.time() + self.saver_def.keep_checkpoint_every_n_hours * 3600
        self._is_built = True

    def _build_saver_def(self) -> Any:
        if self._var_list is None:
            self._var_list = _all_saveable_objects()
        if isinstance(self._var_list, Sized) and not len(self._var_list):
            if self._allow_empty:
                return None
            raise ValueError("No variables to save")
        return self._builder.build(
            self._var_list,
            reshape=self._reshape,
            sharded=self._sharded,
            max_to_keep=self._max_to_keep,
            keep_checkpoint_every_n_hours=self._keep_checkpoint_every_n_hours,
            name=self._name,
            restore_sequentially=self._restore_sequentially,
            filename=self._filename,
        )

    def as_saver_def(self) -> Any:
        return self.saver_def

    def to_proto(self, export_scope: str | None = None) -> Any:
        """The SaverDef, with names that start from `export_scope`. None if the Saver lies outside that scope."""
        if export_scope is None or self.saver_def is None:
            return self.saver_def
        if not all(getattr(self.saver_def, field).startswith(export_scope) for field in _NAME_FIELDS):
            return None
        return _renamed(self.saver_def, lambda name: name.removeprefix(export_scope.rstrip("/") + "/"))

    @staticmethod
    def from_proto(saver_def: Any, import_scope: str | None = None) -> Saver:
        return Saver(saver_def=saver_def, name=import_scope)

    @property
    def last_checkpoints(self) -> list[str]:
        """The checkpoints that `max_to_keep` counts, oldest first."""
        return [path for path, _ in self._last_checkpoints]

    def set_last_checkpoints(self, last_checkpoints: Iterable[Path]) -> None:
        self.set_last_checkpoints_with_time([(path, float("inf")) for path in last_checkpoints])

    def set_last_checkpoints_with_time(self, last_checkpoints_with_time: Iterable[tuple[Path, float]]) -> None:
        self._last_checkpoints = [(os.fsdecode(path), moment) for path, moment in last_checkpoints_with_time]

    def recover_last_checkpoints(self, checkpoint_paths: Iterable[Path]) -> None:
        """Takes charge of those of an earlier run's checkpoints that still exist."""
        found = [(path, moment) for path in checkpoint_paths for moment in state.get_checkpoint_mtimes([path])]
        self.set_last_checkpoints_with_time(found)

    def _check_built(self) -> None:
        if not self._is_built:
            raise RuntimeError("This Saver was made with defer_build=True, so call its build() first")

    def save(
        self,
        sess: Any,
        save_path: Path,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Gives the prefix to restore from: `save_path`, and then any `global_step`, a number or a tensor."""
        self._check_built()
        if not isinstance(sess, BaseSession):
            raise TypeError(f"'sess' must be a Session, not {sess!r}")
        if latest_filename is not None and os.path.dirname(latest_filename):
            raise ValueError(f"latest_filename must be a plain file name, not {latest_filename!r}")
        prefix = local_path(save_path)
        if global_step is not None:
            step = int(global_step if isinstance(global_step, numbers.Integral) else sess.run(global_step))
            prefix += f"-{step:08d}" if self._pad_step_number else f"-{step}"
        state_file, folder = state.state_path(os.path.dirname(prefix), latest_filename), folder_of(prefix)
        if os.path.basename(prefix) == os.path.basename(state_file) and not self._sharded:
            raise ValueError(f"The checkpoint {prefix} collides with the file that lists the checkpoints")
        if self.saver_def is not None:
            with contextlib.suppress(errors.NotFoundError, errors.FailedPreconditionError):
                writer.make_folder_for(prefix)
            if not os.path.isdir(folder):
                raise ValueError(f"Parent directory of {prefix} doesn't exist, can't save.")
        with staging.locked(folder):
            saved = None if self.saver_def is None else self._write_variables(sess, prefix)
            if write_meta_graph:
                self._write_meta_graph(sess, f"{prefix}.{meta_graph_suffix}", strip_default_attrs, save_debug_info)
            if saved is not None and write_state:
                self._record(saved, state_file, meta_graph_suffix)
        return saved

    def _write_variables(self, sess: BaseSession, prefix: str) -> str:
        """Gives the checkpoint's name, which for V1 shards is a pattern."""
        staging.clear_leftovers(folder_of(prefix))  # first, since they may be what fills the disk
        try:
            name = sess.run(self.saver_def.save_tensor_name, {self.saver_def.filename_tensor_name: os.fsencode(prefix)})
        except BaseException:
            staging.clear_leftovers(folder_of(prefix))
            raise
        return os.fsdecode(name) if isinstance(name, bytes) else prefix

    def _write_meta_graph(self, sess: BaseSession, path: str, strip_default_attrs: bool, save_debug_info: bool) -> None:
        writer.make_folder_for(path)
        with sess.graph.as_default(), staging.replacing(path) as temporary:
            self.export_meta_graph(temporary, strip_default_attrs=strip_default_attrs, save_debug_info=save_debug_info)

    def _record(self, prefix: str, state_file: str, meta_graph_suffix: str) -> None:
        """Lists the new checkpoint as the latest, and removes the oldest if there is one too many."""
        limit, folder = self.saver_def.max_to_keep, os.path.dirname(prefix)
        # However it was spelt then, the checkpoint that has just been saved over must not be removed as an old one.
        kept = [item for item in self._last_checkpoints if not state.is_same_checkpoint(item[0], prefix)]
        kept.append((prefix, time.time()))
        oldest = kept.pop(0) if limit and len(kept) > max(limit, 1) else None
        paths, name = [path for path, _ in kept], os.path.basename(state_file)
        state.update_checkpoint_state_internal(folder, prefix, paths, name, self._save_relative_paths)
        if limit:
            self._last_checkpoints = kept
        if oldest is not None:
            self._retire(*oldest, meta_graph_suffix)

    def _retire(self, prefix: str, saved_at: float, meta_graph_suffix: str) -> None:
        if saved_at > self._next_kept_time:
            self._next_kept_time += self.saver_def.keep_checkpoint_every_n_hours * 3600
            return
        try:
            state.remove_checkpoint(prefix, self.saver_def.version, meta_graph_suffix)
        except errors.OpError as error:
            logs.warning("Could not remove the old checkpoint %s", error)

    def export_meta_graph(
        self,
        filename: Path | None = None,
        collection_list: Any = None,
        as_text: bool = False,
        export_scope: str | None = None,
        clear_devices: bool = False,
        clear_extraneous_savers: bool = False,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> Any:
        """The default graph as a MetaGraphDef that names this Saver. It is also written to `filename`, if given."""
        return meta_graph.export_meta_graph(
            filename=filename,
            saver_def=self.saver_def,
            collection_list=collection_list,
            as_text=as_text,
            export_scope=export_scope,
            clear_devices=clear_devices,
            clear_extraneous_savers=clear_extraneous_savers,
            strip_default_attrs=strip_default_attrs,
            save_debug_info=save_debug_info,
        )

    def restore(self, sess: Any, save_path: Path | None) -> None:
        """Gives the variables their saved values. They need not have been initialised."""
        self._check_built()
        if self.saver_def is None:
            return
        if save_path is None:
            raise ValueError(
                "Can't load save_path when it is None, as latest_checkpoint gives for a folder without one"
            )
        prefix = local_path(save_path)
        if not state.checkpoint_exists(prefix):
            if not os.path.isdir(folder_of(prefix)):
                raise errors.NotFoundError(None, None, f"Cannot restore {prefix}: there is no such folder")
            raise ValueError(f"The passed save_path is not a valid checkpoint: {prefix}")
        logs.info("Restoring parameters from %s", prefix)
        try:
            sess.run(self.saver_def.restore_op_name, {self.saver_def.filename_tensor_name: os.fsencode(prefix)})
        except errors.NotFoundError as error:
            keys = object_graph_key_mapping(prefix)
            if not keys or self._var_list is None:
                raise
            logs.warning("Restoring the object-based checkpoint %s by the names of its variables", prefix)
            with sess.graph.as_default():
                saver = self._for_keys(keys, prefix, error)
            sess.run(saver.saver_def.restore_op_name, {saver.saver_def.filename_tensor_name: os.fsencode(prefix)})

    def _for_keys(self, keys: dict[str, str], prefix: str, error: errors.OpError) -> Saver:
        """A Saver of the same variables, under the keys that an object-based checkpoint has for their names."""
        saveables = validate_and_slice_inputs(self._var_list)
        names = [spec.name for saveable in saveables for spec in saveable.specs]
        if missing := sorted(set(names) - keys.keys()):
            message = (
                f"Could not find some variables in the object-based checkpoint {prefix}: "
                f"{', '.join(missing)}. Its other names: {', '.join(sorted(keys.keys() - set(names)))} "
                f"({len(keys.keys() & set(names))} variable name(s) did match)"
            )
            raise errors.NotFoundError(error.node_def, error.op, message) from None
        wanted = tuple(keys[name] for name in names)
        if wanted not in self._object_savers:
            self._object_savers[wanted] = Saver([renamed(saveable, keys) for saveable in saveables])
        return self._object_savers[wanted]


def _get_saver_or_default() -> Saver:
    """The graph's one Saver in the collection SAVERS, which gets a new one if it is empty."""
    savers = get_collection_ref(GraphKeys.SAVERS)
    if len(savers) > 1:
        raise RuntimeError(f"More than one item in collection {GraphKeys.SAVERS}; pass the one to use")
    if not savers:
        savers.append(Saver(sharded=True, allow_empty=True))
    return savers[0]


def object_graph_key_mapping(checkpoint_path: Path) -> dict[str, str]:
    """From the names of the variables in an object-based checkpoint to their keys. It is empty for any other."""
    saved = CheckpointReader(checkpoint_path).object_graph()
    attributes = [attribute for node in saved.nodes for attribute in node.attributes] if saved else []
    return {attribute.full_name: attribute.checkpoint_key for attribute in attributes if attribute.full_name}
