"""MetaGraphDef files: a graph with its collections and its Saver's ops.

Exporting changes none of its arguments. Importing adds everything or nothing, and its errors name the file.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from graphjit import errors
from graphjit.formats import protos
from graphjit.formats.attrs import op_def
from graphjit.formats.files import Path
from graphjit.formats.graph_def import write_graph_def
from graphjit.formats.messages import damaged, read_message, write_message
from graphjit.graph import Graph, GraphKeys, get_default_graph, registry, version
from graphjit.graph.scopes import strip_name_scope
from graphjit.library.graph_files.collection_defs import read_collection, write_collection
from graphjit.library.graph_files.context_defs import loops_without_gradients
from graphjit.library.graph_files.graph_import import as_own_message, import_graph_def
from graphjit.library.graph_files.nodes import colocated_names
from graphjit.util import as_str, logs

_UNBOUND = "$unbound_inputs_"  # marks an input from outside the exported scope
_SAVING_OPS = ("SaveV2", "Save", "SaveSlices", "RestoreV2", "Restore", "RestoreSlice")


def ops_used_by_graph_def(graph_def: Any) -> list[str]:
    """The op types of the graph and of the functions that it calls."""
    functions = {function.signature.name: function for function in graph_def.library.function}
    used, unseen = set(), [node.op for node in graph_def.node]
    while unseen:
        if (op_type := unseen.pop()) not in used:
            used.add(op_type)
            unseen += [node.op for node in functions[op_type].node_def] if op_type in functions else []
    return sorted(used - functions.keys())


def stripped_op_list_for_graph(graph_def: Any) -> Any:
    """The signatures of the op types that a graph uses."""
    definitions = map(registry.find, ops_used_by_graph_def(graph_def))
    return protos.OpList(op=[op_def(definition) for definition in definitions if definition is not None])


def _attrs_with_defaults(graph_def: Any) -> Iterator[tuple[Any, Any]]:
    """Each node, with each declaration of an attr of its type that has a default."""
    signatures = {signature.name: signature.attr for signature in stripped_op_list_for_graph(graph_def).op}
    for node in graph_def.node:
        yield from ((node, declared) for declared in signatures.get(node.op, ()) if declared.HasField("default_value"))


def _restore_default_attrs(graph_def: Any) -> None:
    """As in TensorFlow, a message that has been imported holds its stripped attrs again."""
    for node, declared in _attrs_with_defaults(graph_def):
        if declared.name not in node.attr:
            node.attr[declared.name].CopyFrom(declared.default_value)


def strip_graph_default_valued_attrs(meta_graph_def: Any) -> None:
    """Removes the attrs that have their defaults, so that older readers, which may not know them, take the graph."""
    for node, declared in _attrs_with_defaults(meta_graph_def.graph_def):
        if node.attr.get(declared.name) == declared.default_value:
            del node.attr[declared.name]
    meta_graph_def.meta_info_def.stripped_default_attrs = True


def _folder(name: str) -> str:
    return name.rpartition("/")[0] + "/"


def _other_savers(graph_def: Any, saver_def: Any) -> tuple[str, ...]:
    """The name scopes of the savers that are not `saver_def`'s."""
    own = () if saver_def is None else (_folder(saver_def.save_tensor_name), _folder(saver_def.restore_op_name))
    return tuple({_folder(node.name) for node in graph_def.node if node.op in _SAVING_OPS}.difference(own))


def _narrow(graph_def: Any, scope: str | None, keeps: Callable[[str], bool]) -> list[str]:
    """Leaves only the nodes that `keeps` accepts, named without `scope`. Gives their inputs from elsewhere."""
    unbound: dict[str, None] = {}
    kept = protos.GraphDef()
    kept.node.extend(node for node in graph_def.node if keeps(node.name))
    for node in kept.node:
        node.name = strip_name_scope(node.name, scope)
        for position, text in enumerate(node.input):
            mark, source = "^" * text.startswith("^"), text.removeprefix("^")
            inside = keeps(source)
            node.input[position] = mark + (strip_name_scope(source, scope) if inside else _UNBOUND + source)
            if not inside:
                unbound[node.input[position]] = None
        if others := colocated_names(node):
            groups = [f"loc:@{strip_name_scope(other, scope)}".encode() for other in others if keeps(other)]
            node.attr["_class"].list.s[:] = groups
    del graph_def.node[:]
    graph_def.node.extend(kept.node)
    return list(unbound)


def export_meta_graph(
    filename: Path | None = None,
    meta_info_def: Any = None,
    graph_def: Any = None,
    saver_def: Any = None,
    collection_list: Iterable[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
    unbound_inputs_col_name: str | None = "unbound_inputs",
) -> Any:
    """The MetaGraphDef of a graph, which is also written to `filename` if that is given.

    `export_scope` keeps only the ops in that name scope, and takes it off their names. A collection that cannot be
    written is left out, with a warning.
    """
    if save_debug_info:
        raise NotImplementedError("graphjit does not write the debug information of graphs")
    if not isinstance(graph, Graph | None):
        raise TypeError(f"graph must be a Graph, not a {type(graph).__name__}")
    graph = graph or get_default_graph()
    meta = protos.MetaGraphDef()
    for field, given in ("meta_info_def", meta_info_def), ("graph_def", graph_def), ("saver_def", saver_def):
        if given is not None:
            getattr(meta, field).CopyFrom(as_own_message(type(getattr(meta, field)), given))
    if graph_def is None:
        write_graph_def(graph, meta.graph_def, add_shapes=True)

    prefix = export_scope.rstrip("/") + "/" if export_scope else ""
    dropped = _other_savers(meta.graph_def, saver_def) if clear_extraneous_savers else ()

    def keeps(name: str) -> bool:
        return name.startswith(prefix) and not name.startswith(dropped)

    unbound = _narrow(meta.graph_def, export_scope, keeps) if prefix or dropped else []
    if clear_devices:
        _clear_devices(meta.graph_def)
    info = meta.meta_info_def
    info.tensorflow_version, info.tensorflow_git_version = version.VERSION, version.GIT_VERSION
    if not info.stripped_op_list.op:
        info.stripped_op_list.CopyFrom(stripped_op_list_for_graph(meta.graph_def))
    if strip_default_attrs:
        strip_graph_default_valued_attrs(meta)

    for key in graph.get_all_collection_keys() if collection_list is None else map(as_str, collection_list):
        items = graph.get_collection(key)
        if clear_extraneous_savers and key == GraphKeys.SAVERS:
            items = [saver for saver in items if saver.as_saver_def() == saver_def]
        try:
            if items:
                written = write_collection(key, items, export_scope, keeps)
                meta.collection_def[key].CopyFrom(written)
        except (AttributeError, TypeError, ValueError) as error:
            logs.warning("The collection '%s' is left out of the meta graph: %s", key, error)
    if unbound and unbound_inputs_col_name:
        meta.collection_def[unbound_inputs_col_name].bytes_list.value[:] = [name.encode() for name in unbound]
    if filename:
        write_message(meta, filename, as_text)
    return meta


def create_meta_graph_def(
    meta_info_def: Any = None, graph_def: Any = None, saver_def: Any = None,
    collection_list: Iterable[str] | None = None, graph: Graph | None = None, export_scope: str | None = None,
    exclude_nodes: Iterable[str] | None = None, clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
) -> Any:  # fmt: skip
    """`export_meta_graph`, without a file."""
    if exclude_nodes:
        raise NotImplementedError("create_meta_graph_def does not take exclude_nodes")
    return export_meta_graph(
        None, meta_info_def, graph_def, saver_def, collection_list, False, graph, export_scope, False,
        clear_extraneous_savers, strip_default_attrs,
    )  # fmt: skip


def _clear_devices(graph_def: Any) -> None:
    for node in graph_def.node:
        node.device = ""


def _variables_by_saved_name(graph: Graph, scope: str | None) -> dict[str, Any]:
    prefix = scope.rstrip("/") + "/" if scope else ""
    variables = graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
    return {item.name.removeprefix(prefix): item for item in variables if item.name.startswith(prefix)}


def export_scoped_meta_graph(
    filename: Path | None = None,
    graph_def: Any = None,
    graph: Graph | None = None,
    export_scope: str | None = None,
    as_text: bool = False,
    **options: Any,
) -> tuple[Any, dict[str, Any]]:
    """`export_meta_graph`'s message, and the variables by the names that they have in it."""
    meta = export_meta_graph(
        filename, None, graph_def, as_text=as_text, graph=graph, export_scope=export_scope, **options
    )
    return meta, _variables_by_saved_name(graph or get_default_graph(), export_scope)


def read_meta_graph_file(filename: Path) -> Any:
    return read_message(protos.MetaGraphDef, filename, required="graph_def")


def as_meta_graph(meta_graph_or_file: Any) -> tuple[Any, Path | None]:
    """The message, and the file that it came from, if any."""
    if isinstance(meta_graph_or_file, str | bytes | os.PathLike):
        return read_meta_graph_file(meta_graph_or_file), meta_graph_or_file
    return as_own_message(protos.MetaGraphDef, meta_graph_or_file), None


def _nodes_to_import(meta: Any, clear_devices: bool) -> Any:
    stopped = loops_without_gradients(meta)
    if not stopped and not clear_devices:
        return meta.graph_def
    graph_def = protos.GraphDef()
    graph_def.CopyFrom(meta.graph_def)
    if clear_devices:
        _clear_devices(graph_def)
    for node in graph_def.node:
        if node.name in stopped and node.op == "LoopCond":
            node.attr["_back_prop"].b = False  # as in the files that graphjit writes
    return graph_def


def add_meta_graph(
    meta: Any,
    source: Path | None,
    clear_devices: bool = False,
    graph: Graph | None = None,
    import_scope: str | None = None,
    input_map: Any = None,
    unbound_inputs_col_name: str | None = "unbound_inputs",
    restore_collections_predicate: Callable[[str], bool] = lambda key: True,
    return_elements: Any = None,
) -> tuple[str, list[Any] | None]:
    """Adds the ops and collections that were read from `source`. Gives their name scope, and the elements asked for."""
    from google.protobuf.message import DecodeError

    graph = graph or get_default_graph()
    if unbound_inputs_col_name and unbound_inputs_col_name in meta.collection_def:
        unbound = map(as_str, meta.collection_def[unbound_inputs_col_name].bytes_list.value)
        if missing := [name for name in unbound if name not in (input_map or {})]:
            raise ValueError(f"Graph contains unbound inputs: {', '.join(missing)}. Give them in input_map")
    where = "" if source is None else f"\n  in the file {os.fsdecode(source)}"
    try:
        graph_def = _nodes_to_import(meta, clear_devices)
        with graph.as_default(), graph.all_or_nothing():
            with graph.name_scope(import_scope or graph.get_name_scope() + "/" * bool(graph.get_name_scope())) as scope:
                signatures = meta.meta_info_def.stripped_op_list
                found = import_graph_def(graph_def, input_map, return_elements, scope, producer_op_list=signatures)
            scope = scope.removesuffix("/")
            made: dict[Any, Any] = {}
            for key in sorted(meta.collection_def):
                if key != unbound_inputs_col_name and restore_collections_predicate(key):
                    for item in read_collection(graph, key, meta.collection_def[key], scope, made):
                        graph.add_to_collection(key, item)
    except DecodeError:
        raise damaged(source or "of the meta graph", "an item of a collection is damaged") from None
    except errors.NotFoundError as error:
        raise errors.NotFoundError(None, None, error.message + where) from None
    except KeyError as error:
        raise KeyError(f"{error.args[0]}{where}".replace("\n ", ",")) from None
    except ValueError as error:
        raise ValueError(f"{error}{where}") from None
    if meta.meta_info_def.stripped_default_attrs:
        _restore_default_attrs(meta.graph_def)
    return scope, found


def import_scoped_meta_graph_with_return_elements(
    meta_graph_or_file: Any, clear_devices: bool = False, graph: Graph | None = None, *args: Any, **options: Any
) -> tuple[dict[str, Any], list[Any] | None]:
    """Takes the options of `add_meta_graph`. Gives the variables by the names in the file, and the elements."""
    scope, found = add_meta_graph(*as_meta_graph(meta_graph_or_file), clear_devices, graph, *args, **options)
    return _variables_by_saved_name(graph or get_default_graph(), scope), found


def import_scoped_meta_graph(meta_graph_or_file: Any, *args: Any, **options: Any) -> dict[str, Any]:
    return import_scoped_meta_graph_with_return_elements(meta_graph_or_file, *args, **options)[0]


def copy_scoped_meta_graph(
    from_scope: str, to_scope: str, from_graph: Graph | None = None, to_graph: Graph | None = None
) -> dict[str, Any]:
    """Copies the ops of one name scope into another. Gives the new variables."""
    if (from_graph or get_default_graph()) is (to_graph or get_default_graph()) and from_scope == to_scope:
        raise ValueError("Within one graph, from_scope and to_scope must differ")
    meta = export_meta_graph(graph=from_graph, export_scope=from_scope)
    return import_scoped_meta_graph(meta, graph=to_graph, import_scope=to_scope)
