"""Loads one meta graph of a SavedModel into a session: its ops, then its variables, and then its main op is run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import Any

from graphjit.formats import protos
from graphjit.formats.files import Path, local_path
from graphjit.formats.messages import damaged, read_message
from graphjit.graph.scopes import prepend_name_scope
from graphjit.library.graph_files.meta_graph import add_meta_graph
from graphjit.library.saved_model import constants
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


def _main_op_name(meta: Any) -> str | None:
    if constants.INIT_OP_SIGNATURE_KEY in meta.signature_def:
        return meta.signature_def[constants.INIT_OP_SIGNATURE_KEY].outputs[constants.INIT_OP_SIGNATURE_KEY].name
    for key in constants.MAIN_OP_KEY, constants.LEGACY_INIT_OP_KEY:
        if key in meta.collection_def:
            names = meta.collection_def[key].node_list.value
            if len(names) != 1:
                raise RuntimeError(f"The collection '{key}' of a SavedModel must hold one op, but holds {list(names)}")
            return names[0]
    return None


@contextlib.contextmanager
def _running(what: str, path: str) -> Iterator[None]:
    """The fetches and feeds that a session refuses here are the file's, and not the caller's."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot run the {what} of {path}: {error}") from None


def load(sess: Any, tags: Iterable[str], export_dir: Path, import_scope: str | None = None, **saver_kwargs: Any) -> Any:
    """Gives the MetaGraphDef that has exactly these tags. `saver_kwargs` are those of `import_meta_graph`."""
    from google.protobuf.message import DecodeError

    folder = local_path(export_dir)
    meta, path = tagged_meta_graph(parse_saved_model(folder), tags), _model_file(folder) or folder
    with sess.graph.as_default():
        scope, _ = add_meta_graph(meta, path, import_scope=import_scope, **saver_kwargs)
        saver = imported_saver(meta, scope)
    if saver is not None:
        with _running("restore op", path):
            saver.restore(sess, os.path.join(folder, constants.VARIABLES_DIRECTORY, constants.VARIABLES_FILENAME))
    if main_op := _main_op_name(meta):
        assets = os.path.join(folder, constants.ASSETS_DIRECTORY)
        try:
            paths = {
                prepend_name_scope(asset.tensor_info.name, scope): os.fsencode(os.path.join(assets, asset.filename))
                for asset in _assets(meta)
            }
        except DecodeError:
            raise damaged(path, "its list of assets is damaged") from None
        with _running("main op", path):
            sess.run(prepend_name_scope(main_op, scope), paths)
    return meta
