"""`tf.train.import_meta_graph`: a saved graph, and the Saver that restores its variables."""

from __future__ import annotations

from typing import Any

from graphjit.graph import get_default_graph
from graphjit.library.graph_files.meta_graph import add_meta_graph, as_meta_graph
from graphjit.library.train.saveables import _all_saveable_objects
from graphjit.library.train.saver import Saver


def imported_saver(meta: Any, scope: str) -> Saver | None:
    """The Saver of a meta graph that was added to the default graph under `scope`."""
    if not meta.HasField("saver_def"):
        return Saver() if _all_saveable_objects(scope or None) else None
    return Saver.from_proto(meta.saver_def, scope)


def import_meta_graph(
    meta_graph_or_file: Any, clear_devices: bool = False, import_scope: str | None = None, **kwargs: Any
) -> Saver | None:
    """Adds a MetaGraphDef's ops and collections to the default graph. Gives None if there are no variables to restore.

    `kwargs` may hold `input_map`, `graph` and `restore_collections_predicate`.
    """
    meta, source = as_meta_graph(meta_graph_or_file)
    with (kwargs.pop("graph", None) or get_default_graph()).as_default():
        scope, _ = add_meta_graph(meta, source, clear_devices, import_scope=import_scope, **kwargs)
        return imported_saver(meta, scope)
