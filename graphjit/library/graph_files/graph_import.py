"""`import_graph_def`: adds the nodes of a GraphDef to the default graph, all of them or none."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from graphjit import errors
from graphjit.formats import protos
from graphjit.formats.functions import Library, StoredFunction, library_of, nodes_in_use, read_library
from graphjit.graph import Graph, Tensor, TensorLike, convert_to_tensor, graph_of, version
from graphjit.graph.operation import user_frame
from graphjit.library.graph_files.importer import Importer, Origin
from graphjit.library.graph_files.nodes import CONTROL, Edge, Node, parse_edge, read_nodes, spell
from graphjit.library.graph_files.versions import is_known
from graphjit.util import as_str


def as_own_message(message_class: Any, message: Any) -> Any:
    """`message` as an instance of our class. TensorBoard's classes, for one, have the same fields."""
    if isinstance(message, message_class):
        return message
    name = message_class.DESCRIPTOR.name
    if isinstance(message, type) or getattr(getattr(message, "DESCRIPTOR", None), "name", None) != name:
        raise TypeError(f"Expected a {name} message, got a {type(message).__name__}")
    return message_class.FromString(message.SerializeToString())


def _check_supported(graph_def: Any, functions: Mapping[str, StoredFunction]) -> None:
    versions, ours = graph_def.versions, version.GRAPH_DEF_VERSION
    if versions.min_consumer > ours or ours in versions.bad_consumers:
        raise ValueError(f"The graph says that it cannot be read by GraphDef version {ours}, that of TensorFlow 1.14")
    if versions.producer < version.GRAPH_DEF_VERSION_MIN_PRODUCER:
        raise ValueError(f"GraphDef producer version {versions.producer} below min producer 0: no release wrote it")
    missing: dict[str, str] = {}
    for node in nodes_in_use(graph_def.node, {name: function.definition for name, function in functions.items()}):
        if node.op not in functions and not is_known(node.op):
            missing.setdefault(node.op, node.name)
    if missing:
        listing = "".join(f"\n  {op_type!r}, as in node '{missing[op_type]}'" for op_type in sorted(missing))
        raise errors.NotFoundError(None, None, f"Op type not registered. The graph needs, and graphjit lacks:{listing}")


def _full_names(graph: Graph, nodes: Mapping[str, Node], scope: str) -> dict[str, str]:
    """Each node's name in the graph: with a suffix if an op or a scope has that name already."""
    taken: set[str] = set()
    for op in graph.get_operations():
        name = op.name
        while name and name.startswith(scope) and name not in taken:
            taken.add(name)
            name = name.rpartition("/")[0]
    names = {}
    for name in nodes:
        free, count = name, 0
        while scope + free in taken or (count and free in nodes):
            count += 1
            free = f"{name}_{count}"
        names[name] = scope + free
    return names


def _defaults(op_list: Any) -> dict[tuple[str, str], Any]:
    return {
        (op_def.name, declared.name): declared.default_value
        for op_def in (() if op_list is None else op_list.op)
        for declared in op_def.attr
        if declared.HasField("default_value")
    }


@contextlib.contextmanager
def _restoring(library: Library) -> Iterator[None]:
    functions = library.functions
    try:
        yield
    except BaseException:
        library.functions = functions
        raise


def _requested(importer: Importer, text: str) -> Any:
    if ":" not in text:
        if text not in importer.ops:
            raise ValueError(f"Requested return node '{text}' not found in graph def")
        return importer.ops[text]
    edge = parse_edge(text)
    if edge not in importer.mapped and not importer.has(edge):
        raise ValueError(f"Requested return tensor '{text}' not found in graph def")
    return importer.element(edge)


def _read_input_map(graph: Graph, input_map: Mapping[Any, Any], scope: str) -> dict[Edge, Any]:
    mapped: dict[Edge, Any] = {}
    for key, value in input_map.items():
        edge = parse_edge(as_str(key))
        if edge[1] == CONTROL:
            mapped[edge] = graph._as_operation(value)
        elif isinstance(value, Tensor):
            mapped[edge] = value
        elif not scope and not isinstance(value, TensorLike):
            raise ValueError("import_graph_def needs a non-empty `name` if `input_map` has values that are not tensors")
        else:
            with graph.name_scope("_inputs" if scope else None):
                mapped[edge] = convert_to_tensor(value)
    return mapped


def import_graph_def(
    graph_def: Any,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Any = None,
    name: str | None = None,
    op_dict: Any = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    """Adds the nodes under the name scope `name` ("import" by default), and gives the ops and tensors asked for.

    `input_map` puts tensors of the graph in the place of the file's. `producer_op_list` holds the op signatures of the
    TensorFlow that wrote the file, so that attrs newer than 1.14 can be dropped where they have their defaults.
    """
    graph_def = as_own_message(protos.GraphDef, graph_def)
    input_map = {} if input_map is None else input_map
    if not isinstance(input_map, Mapping) or not all(isinstance(key, str | bytes) for key in input_map):
        raise TypeError("input_map must be a dictionary mapping strings to Tensor objects.")
    wanted = [] if return_elements is None else list(return_elements)
    if not all(isinstance(item, str | bytes) for item in wanted):
        raise TypeError("return_elements must be a list of strings.")
    graph = graph_of(input_map.values())
    library = library_of(graph)
    functions = read_library(graph_def, library.functions)
    _check_supported(graph_def, functions)
    origin = Origin(graph_def.versions.producer, _defaults(producer_op_list))
    with (
        graph.as_default(),
        graph.all_or_nothing(),
        _restoring(library),
        graph.name_scope("import" if name is None else name) as scope,
        graph.scopes.setting(dependencies=(), frame=user_frame()),
    ):
        library.add(functions)
        mapped, nodes = _read_input_map(graph, input_map, scope), read_nodes(graph_def.node, parse_edge)
        importer = Importer(graph, nodes, mapped, origin, functions)
        origin.ops = importer.ops
        importer.run(_full_names(graph, nodes, scope))
        used = {edge for node in nodes.values() for edge in node.inputs} if mapped else set()
        if unknown := [spell(edge) for edge in mapped if edge not in used and not importer.has(edge)]:
            raise ValueError(f"Attempted to map inputs that were not found in graph_def: [{', '.join(unknown)}]")
        found = [_requested(importer, as_str(text)) for text in wanted]
    return None if return_elements is None else found
