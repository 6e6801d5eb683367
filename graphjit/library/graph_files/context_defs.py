"""TensorFlow's records of a meta graph's branches and loops. All but one of their facts can be told from the ops."""

from __future__ import annotations

from typing import Any

from graphjit.formats import protos
from graphjit.graph import GraphKeys


def _records(meta: Any, key: str, message_class: Any) -> list[Any]:
    found = meta.collection_def.get(key)
    return [] if found is None else [message_class.FromString(data) for data in found.bytes_list.value]


def loops_without_gradients(meta: Any) -> set[str]:
    """The names of the LoopCond nodes of the loops that were made with `back_prop=False`. Raises DecodeError."""
    pending = _records(meta, GraphKeys.WHILE_CONTEXT, protos.WhileContextDef)
    pending += _records(meta, GraphKeys.COND_CONTEXT, protos.CondContextDef)
    names = set()
    while pending:
        context = pending.pop()
        if isinstance(context, protos.WhileContextDef) and not context.back_prop:
            names.add(context.pivot_name.partition(":")[0])
        pending += [getattr(inner, kind) for inner in context.nested_contexts if (kind := inner.WhichOneof("ctxt"))]
    return names
