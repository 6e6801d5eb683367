"""Lists of ops and tensors, names, and the placeholders that stand in for detached tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from graphjit.graph import Graph, Operation, Tensor
from graphjit.ops import array

_Item = TypeVar("_Item")


def unique(items: Iterable[_Item]) -> list[_Item]:
    return list(dict.fromkeys(items))


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, Tensor | str)


def flatten_tree(tree: Any) -> list[Any]:
    items = tree.values() if isinstance(tree, Mapping) else tree
    return [leaf for item in items for leaf in flatten_tree(item)] if _is_collection(tree) else [tree]


def transform_tree(tree: Any, fn: Callable[[Any], Any]) -> Any:
    """The same nest, with `fn` of each leaf. A collection that is no dict, list or tuple becomes a tuple."""
    if isinstance(tree, Mapping):
        return type(tree)((key, transform_tree(value, fn)) for key, value in tree.items())  # type: ignore[call-arg]
    if not _is_collection(tree):
        return fn(tree)
    items = [transform_tree(item, fn) for item in tree]
    return type(tree)(*items) if hasattr(tree, "_fields") else items if isinstance(tree, list) else tuple(items)


def get_unique_graph(tops: Any, check_types: Any = None, none_if_empty: bool = False) -> Any:
    """The graph that all these ops or tensors are in."""
    if isinstance(tops, Graph):
        return tops
    graphs = set()
    for item in tops:
        if not isinstance(item, check_types or (Operation, Tensor)):
            raise TypeError(f"Expected {check_types or 'ops or tensors'}, got {item!r}")
        graphs.add(item.graph)
    if len(graphs) > 1 or not (graphs or none_if_empty):
        raise ValueError(f"The ops and tensors must be of one graph, but are of {len(graphs)}")
    return next(iter(graphs), None)


def check_graphs(*args: Any) -> None:
    if len({view.graph for view in args} - {None}) > 1:
        raise ValueError("The arguments are of different graphs")


def get_tensors(graph: Graph) -> list[Tensor]:
    return [tensor for op in graph.get_operations() for tensor in op.outputs]


def _listed(items: Any, kind: type, check_graph: bool, allow_graph: bool, ignore_others: bool) -> list[Any]:
    if isinstance(items, Graph):
        if not allow_graph:
            raise TypeError("allow_graph is False: cannot convert a tf.Graph.")
        return items.get_operations() if kind is Operation else get_tensors(items)
    items = list(items) if _is_collection(items) else [items]
    if check_graph:
        get_unique_graph(items, None if ignore_others else kind, none_if_empty=True)
    return [item for item in items if isinstance(item, kind)]


def make_list_of_op(
    ops: Any, check_graph: bool = True, allow_graph: bool = True, ignore_ts: bool = False
) -> list[Operation]:
    """For one op, several, or a graph."""
    return _listed(ops, Operation, check_graph, allow_graph, ignore_ts)


def make_list_of_t(
    ts: Any, check_graph: bool = True, allow_graph: bool = True, ignore_ops: bool = False
) -> list[Tensor]:
    """For one tensor, several, or a graph."""
    return _listed(ts, Tensor, check_graph, allow_graph, ignore_ops)


def get_generating_ops(ts: Any) -> list[Operation]:
    return [tensor.op for tensor in make_list_of_t(ts, allow_graph=False)]


def get_consuming_ops(ts: Any) -> list[Operation]:
    return unique(op for tensor in make_list_of_t(ts, allow_graph=False) for op in tensor.consumers())


class ControlOutputs:
    """For each op of a graph, the ops that have it as a control input."""

    def __init__(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"Expected a tf.Graph, got {graph!r}")
        self.graph = graph
        self.update()

    def update(self) -> ControlOutputs:
        self._waiting: dict[Operation, list[Operation]] = {}
        for op in self.graph.get_operations():
            for other in op.control_inputs:
                self._waiting.setdefault(other, []).append(op)
        return self

    def get_all(self) -> dict[Operation, list[Operation]]:
        return self._waiting

    def get(self, op: Operation) -> Any:
        return self._waiting.get(op, ())


def scope_finalize(scope: str) -> str:
    return scope if not scope or scope.endswith("/") else scope + "/"


def placeholder_name(t: Tensor | None = None, scope: str | None = None, prefix: str = "geph") -> str:
    if t is None:
        return scope_finalize(scope or "") + prefix
    folder, _, base = t.op.name.rpartition("/")
    own = base if base.startswith(f"{prefix}__") else f"{prefix}__{base}_{t.value_index}"
    return scope_finalize(folder if scope is None else scope) + own


def make_placeholder_from_tensor(t: Tensor, scope: str | None = None, prefix: str = "geph") -> Tensor:
    return array.placeholder(t.dtype, t.shape, placeholder_name(t, scope, prefix))


def make_placeholder_from_dtype_and_shape(
    dtype: Any, shape: Any = None, scope: str | None = None, prefix: str = "geph"
) -> Tensor:
    return array.placeholder(dtype, shape, placeholder_name(None, scope, prefix))


def find_corresponding(targets: Any, dst_graph: Graph, dst_scope: str = "", src_scope: str = "") -> Any:
    """The ops or tensors of `dst_graph` that have the targets' names, under `dst_scope` in place of `src_scope`."""

    def find(target: Any) -> Any:
        name = target.name.removeprefix(scope_finalize(src_scope))
        return dst_graph.as_graph_element(scope_finalize(dst_scope) + name)

    return transform_tree(targets, find)
