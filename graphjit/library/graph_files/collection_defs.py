"""A graph's collections as CollectionDef messages.

A collection holds numbers, strings, ops and tensors, or objects with a message of their own, such as variables.
"""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphjit.formats import protos
from graphjit.graph import Graph, GraphKeys
from graphjit.graph.scopes import prepend_name_scope, strip_name_scope
from graphjit.library.variables import Variable
from graphjit.util import as_bytes

# TensorFlow's records of objects that graphjit does not rebuild. They pass through as bytes, which hold node names.
OPAQUE = (GraphKeys.COND_CONTEXT, GraphKeys.WHILE_CONTEXT)


class _Codec(NamedTuple):
    proto_type: Any  # a class, or its name in `protos`, which defers loading it
    to_proto: Any
    from_proto: Any


_CODECS: dict[str, _Codec] = {}


def register_proto_function(
    collection_name: str,
    proto_type: Any = None,
    to_proto: Callable[..., Any] | None = None,
    from_proto: Callable[..., Any] | None = None,
) -> None:
    """Has a collection written by `to_proto(item, export_scope=)` and read by `from_proto(message, import_scope=)`."""
    if not all(function is None or callable(function) for function in (to_proto, from_proto)):
        raise TypeError("to_proto and from_proto must be callable")
    if collection_name in _CODECS:
        raise KeyError(f"The collection '{collection_name}' has its functions already")
    _CODECS[collection_name] = _Codec(proto_type, to_proto, from_proto)


def _write_itself(item: Any, export_scope: str | None = None) -> Any:
    return item.to_proto(export_scope=export_scope)


# The training library exports graphs, so these two import it only when they are called.
def _read_saver(message: Any, import_scope: str | None = None) -> Any:
    from graphjit.library.train.saver import Saver

    return Saver.from_proto(message, import_scope=import_scope)


def _read_queue_runner(message: Any, import_scope: str | None = None) -> Any:
    from graphjit.library.train.queue_runner import QueueRunner

    return QueueRunner.from_proto(message, import_scope=import_scope)


def write_collection(key: str, items: Sequence[Any], scope: str | None, keeps: Callable[[str], bool]) -> Any:
    """The message for a collection. Of ops and tensors it lists those whose names `keeps` accepts.

    Raises AttributeError, TypeError or ValueError if an item cannot be written.
    """
    message, first = protos.CollectionDef(), items[0]
    if key in _CODECS and _CODECS[key].to_proto:
        written = [_CODECS[key].to_proto(item, export_scope=scope) for item in items]
        message.bytes_list.value.extend([item.SerializeToString() for item in written if item is not None])
    elif isinstance(first, str | bytes):
        message.bytes_list.value.extend([] if scope and key in OPAQUE else map(as_bytes, items))
    elif isinstance(first, numbers.Integral):
        message.int64_list.value.extend(items)
    elif isinstance(first, numbers.Real):
        message.float_list.value.extend(items)
    elif hasattr(first, "type_url"):
        for item in items:
            message.any_list.value.add(type_url=item.type_url, value=item.value)
    else:
        message.node_list.value.extend([strip_name_scope(item.name, scope) for item in items if keeps(item.name)])
    return message


def read_collection(graph: Graph, key: str, message: Any, scope: str, made: dict[Any, Any]) -> list[Any]:
    """The items of a collection. `made` lets a variable in several collections be one object."""
    kind = message.WhichOneof("kind")
    if kind is None:
        return []
    values, codec = list(getattr(message, kind).value), _CODECS.get(key)
    if kind == "node_list":
        return [graph.as_graph_element(prepend_name_scope(name, scope)) for name in values]
    if kind != "bytes_list":
        return values
    if codec is None or codec.from_proto is None:
        if not scope:
            return values
        # Under a scope, TensorFlow takes strings for names.
        return [] if key in OPAQUE else [prepend_name_scope(x.decode(errors="surrogateescape"), scope) for x in values]
    proto_type = getattr(protos, codec.proto_type) if isinstance(codec.proto_type, str) else codec.proto_type
    for data in values:
        if (proto_type, data) not in made:
            made[proto_type, data] = codec.from_proto(proto_type.FromString(data), import_scope=scope)
    return [made[proto_type, data] for data in values]


for _key in (
    GraphKeys.GLOBAL_VARIABLES,
    GraphKeys.TRAINABLE_VARIABLES,
    GraphKeys.MOVING_AVERAGE_VARIABLES,
    GraphKeys.LOCAL_VARIABLES,
    GraphKeys.MODEL_VARIABLES,
    GraphKeys.METRIC_VARIABLES,
    GraphKeys.GLOBAL_STEP,
):
    register_proto_function(_key, "VariableDef", _write_itself, Variable.from_proto)
register_proto_function(GraphKeys.SAVERS, "SaverDef", _write_itself, _read_saver)
register_proto_function(GraphKeys.QUEUE_RUNNERS, "QueueRunnerDef", _write_itself, _read_queue_runner)
