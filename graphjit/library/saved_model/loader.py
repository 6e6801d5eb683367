"""Loads one meta graph of a SavedModel into a session: its ops, then its variables, and then its main op is run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import Any

from graphjit.formats import protos
from graphjit.formats.files import Path, local_path
from graphjit.formats.messages import damaged, read_message
from graphjit.graph import Graph, GraphKeys, get_default_graph
from graphjit.graph.scopes import prepend_name_scope
from graphjit.library.graph_files.meta_graph import add_meta_graph
from graphjit.library.saved_model import constants, utils
from graphjit.library.train.meta_graphs import imported_saver


def _model_file(export_dir: Path) -> str | None:
    names = constants.SAVED_MODEL_FILENAME_PB, constants.SAVED_MODEL_FILENAME_PBTXT
    return next(filter(os.path.exists, (os.path.join(local_path(export_dir), name) for name in names)), None)


def maybe_saved_model_directory(export_dir: Path) -> bool:
    """Whether the folder has a SavedModel's main file. The file is not read."""
    return _model_file(export_dir) is not None


def parse_saved_model(export_dir: Path) -> Any:
    path = _model_file(export_dir)
    if path is None:
        raise OSError(f"SavedModel file does not exist at: {os.fsdecode(export_dir)}/saved_model.pb (or .pbtxt)")
    return read_message(protos.SavedModel, path, required="meta_graphs")


def tagged_meta_graph(model: Any, tags: Iterable[str]) -> Any:
    wanted = set(tags)
    for meta in model.meta_graphs:
        if set(meta.meta_info_def.tags) == wanted:
            return meta
    present = [list(meta.meta_info_def.tags) for meta in model.meta_graphs]
    raise RuntimeError(f"A meta graph with the tags {tags!r} could not be found in SavedModel, which has {present}")


def _assets(meta: Any) -> list[Any]:
    packed = meta.collection_def.get(constants.ASSETS_KEY)
    return list(meta.asset_file_def) or [
        protos.AssetFileDef.FromString(item.value) for item in (() if packed is None else packed.any_list.value)
    ]


def _op_name(meta: Any, signature: str, *collections: str) -> str | None:
    if signature in meta.signature_def:
        return meta.signature_def[signature].outputs[signature].name
    for key in collections:
        if key in meta.collection_def:
            names = meta.collection_def[key].node_list.value
            if len(names) != 1:
                raise RuntimeError(f"The collection '{key}' of a SavedModel must hold one op, but holds {list(names)}")
            return names[0]
    return None


def _main_op_name(meta: Any) -> str | None:
    return _op_name(meta, constants.INIT_OP_SIGNATURE_KEY, constants.MAIN_OP_KEY, constants.LEGACY_INIT_OP_KEY)


def _element(name: str | None, scope: str | None) -> Any:
    return name and get_default_graph().as_graph_element(prepend_name_scope(name, scope))


def get_init_op(meta_graph_def: Any, import_scope: str | None = None) -> Any:
    return _element(_main_op_name(meta_graph_def), import_scope)


def get_train_op(meta_graph_def: Any, import_scope: str | None = None) -> Any:
    return _element(_op_name(meta_graph_def, constants.TRAIN_OP_SIGNATURE_KEY, constants.TRAIN_OP_KEY), import_scope)


def get_asset_tensors(
    export_dir: Path, meta_graph_def_to_load: Any, import_scope: str | None = None
) -> dict[str, bytes]:
    """The feeds that give the graph the paths of its assets."""
    folder = utils.get_assets_dir(export_dir)
    return {
        prepend_name_scope(asset.tensor_info.name, import_scope): os.fsencode(os.path.join(folder, asset.filename))
        for asset in _assets(meta_graph_def_to_load)
    }


@contextlib.contextmanager
def _running(what: str, path: str) -> Iterator[None]:
    """The fetches and feeds that a session refuses here are the file's, and not the caller's."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot run the {what} of {path}: {error}") from None


class SavedModelLoader:
    """The steps of `load`, one by one."""

    def __init__(self, export_dir: Path) -> None:
        self.export_dir, self._folder = export_dir, local_path(export_dir)
        self.saved_model, self._path = parse_saved_model(self._folder), _model_file(self._folder) or self._folder
        self.variables_path = utils.get_variables_path(self._folder)

    def get_meta_graph_def_from_tags(self, tags: Iterable[str]) -> Any:
        return tagged_meta_graph(self.saved_model, tags)

    def _add(self, graph: Graph, meta: Any, scope: str | None, options: dict[str, Any]) -> tuple[Any, Any, str]:
        with graph.as_default():
            scope, elements = add_meta_graph(meta, self._path, import_scope=scope, **options)
            return imported_saver(meta, scope), elements, scope

    def load_graph(
        self, graph: Graph, tags: Iterable[str], import_scope: str | None = None, **saver_kwargs: Any
    ) -> Any:
        """Gives the Saver, if there are variables, and what `return_elements=` asks for."""
        return self._add(graph, self.get_meta_graph_def_from_tags(tags), import_scope, saver_kwargs)[:2]

    def restore_variables(self, sess: Any, saver: Any, import_scope: str | None = None) -> None:
        if saver is not None:
            with _running("restore op", self._path):
                saver.restore(sess, self.variables_path)
        elif sess.graph.get_collection(GraphKeys.GLOBAL_VARIABLES, import_scope):
            raise ValueError("No tf.train.Saver object was passed to restore_variables, but the graph has variables")

    def run_init_ops(self, sess: Any, tags: Iterable[str], import_scope: str | None = None) -> None:
        from google.protobuf.message import DecodeError

        meta = self.get_meta_graph_def_from_tags(tags)
        if main_op := _main_op_name(meta):
            try:
                paths = get_asset_tensors(self._folder, meta, import_scope)
            except DecodeError:
                raise damaged(self._path, "its list of assets is damaged") from None
            with _running("main op", self._path):
                sess.run(prepend_name_scope(main_op, import_scope), paths)

    def load(self, sess: Any, tags: Iterable[str], import_scope: str | None = None, **saver_kwargs: Any) -> Any:
        meta = self.get_meta_graph_def_from_tags(tags)
        saver, _, scope = self._add(sess.graph, meta, import_scope, saver_kwargs)
        self.restore_variables(sess, saver, scope)
        self.run_init_ops(sess, meta.meta_info_def.tags, scope)
        return meta


def load(sess: Any, tags: Iterable[str], export_dir: Path, import_scope: str | None = None, **saver_kwargs: Any) -> Any:
    """Gives the MetaGraphDef that has exactly these tags. `saver_kwargs` are those of `import_meta_graph`."""
    return SavedModelLoader(export_dir).load(sess, tags, import_scope, **saver_kwargs)
