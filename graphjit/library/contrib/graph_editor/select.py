"""Picks ops and tensors by name, by a test, or by walking along the graph's edges."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from graphjit.graph import Graph, Operation, Tensor
from graphjit.library.contrib.graph_editor.util import (
    ControlOutputs,
    flatten_tree,
    get_consuming_ops,
    get_generating_ops,
    make_list_of_op,
    make_list_of_t,
    unique,
)

_Neighbours = Callable[[Operation], Iterable[Operation]]


def can_be_regex(obj: Any) -> bool:
    return isinstance(obj, str | re.Pattern)


def make_regex(obj: Any) -> re.Pattern[str]:
    if not can_be_regex(obj):
        raise ValueError(f"Expected a string or a regex, got {obj!r}")
    return re.compile(obj)


def filter_ts(ops: Any, positive_filter: Any) -> list[Tensor]:
    """The inputs and outputs of `ops` that pass a test. True passes all."""
    ops = make_list_of_op(ops)
    tensors = unique([*(x for op in ops for x in op.inputs), *(x for op in ops for x in op.outputs)])
    return tensors if positive_filter is True else list(filter(positive_filter, tensors))


def filter_ops(ops: Any, positive_filter: Any) -> list[Operation]:
    return [op for op in make_list_of_op(ops) if positive_filter is True or positive_filter(op)]


def filter_ts_from_regex(ops: Any, regex: Any) -> list[Tensor]:
    pattern = make_regex(regex)
    return filter_ts(ops, lambda tensor: pattern.search(tensor.name))


def filter_ops_from_regex(ops: Any, regex: Any) -> list[Operation]:
    pattern = make_regex(regex)
    return filter_ops(ops, lambda op: pattern.search(op.name))


def get_name_scope_ops(ops: Any, scope: str) -> list[Operation]:
    return filter_ops_from_regex(ops, f"^{scope.removesuffix('/')}(/.*)?$")


def check_cios(control_inputs: bool = False, control_outputs: Any = None, control_ios: Any = None) -> tuple[bool, Any]:
    """Whether to follow control inputs, and the ControlOutputs to follow, if any. `control_ios` stands for both."""
    if control_ios is not None and control_outputs is not None:
        raise ValueError("control_outputs should be None when using control_ios.")
    outputs = control_outputs if control_ios is None else control_ios
    if not isinstance(outputs, ControlOutputs | None):
        raise TypeError(f"Expected a ControlOutputs, got {outputs!r}")
    return control_inputs or control_ios is not None, outputs and outputs.update()


def _earlier(control_inputs: bool, stops: Any = ()) -> _Neighbours:
    return lambda op: [*(x.op for x in op.inputs if x not in stops), *(op.control_inputs if control_inputs else ())]


def _later(control_outputs: ControlOutputs | None, stops: Any = ()) -> _Neighbours:
    def neighbours(op: Operation) -> Iterator[Operation]:
        yield from (user for x in op.outputs if x not in stops for user in x.consumers())
        yield from control_outputs.get(op) if control_outputs else ()

    return neighbours


def _reach(seeds: list[Operation], neighbours: _Neighbours) -> list[Operation]:
    order, found = unique(seeds), set(seeds)
    for op in order:
        new = unique(other for other in neighbours(op) if other not in found)
        found.update(new)
        order += new
    return order


def get_ops_ios(
    ops: Any, control_inputs: bool = False, control_outputs: Any = None, control_ios: Any = None
) -> list[Operation]:
    """The ops that are one edge away."""
    inputs, outputs = check_cios(control_inputs, control_outputs, control_ios)
    return unique(
        other for op in make_list_of_op(ops) for side in (_earlier(inputs), _later(outputs)) for other in side(op)
    )


def compute_boundary_ts(ops: Any) -> tuple[list[Tensor], list[Tensor], list[Tensor]]:
    """The tensors that enter `ops`, those that are not used only among them, and those that are made and used there."""
    ops = make_list_of_op(ops)
    members, used = set(ops), unique(x for op in ops for x in op.inputs)
    leaving = [x for op in ops for x in op.outputs if not (x.consumers() and members.issuperset(x.consumers()))]
    return [x for x in used if x.op not in members], leaving, [x for x in used if x.op in members]


def get_within_boundary_ops(
    ops: Any, seed_ops: Any, boundary_ops: Any = (), inclusive: bool = True, control_inputs: bool = False,
    control_outputs: Any = None, control_ios: Any = None,
) -> list[Operation]:  # fmt: skip
    """Those of `ops` that are joined to the seeds by edges in either direction, without passing a boundary op."""
    inputs, outputs = check_cios(control_inputs, control_outputs, control_ios)
    seeds, boundary = make_list_of_op(seed_ops, allow_graph=False), set(make_list_of_op(boundary_ops))
    if not boundary.isdisjoint(seeds):
        raise ValueError("Boundary is intersecting with the seeds.")
    found = set(_reach(seeds, lambda op: () if op in boundary else [*_earlier(inputs)(op), *_later(outputs)(op)]))
    return [op for op in make_list_of_op(ops) if op in found and (inclusive or op not in boundary)]


def _walk(
    seed_ops: Any, of_tensors: Callable[[Any], list[Operation]], neighbours: _Neighbours, inclusive: bool,
    within_ops: Any, within_ops_fn: Any,
) -> list[Operation]:  # fmt: skip
    given = flatten_tree(seed_ops)
    seeds = of_tensors(given) if given and isinstance(given[0], Tensor) else make_list_of_op(given)
    allowed = None if within_ops is None else set(make_list_of_op(within_ops, allow_graph=False))
    seeds = unique(op for op in seeds if not allowed or op in allowed)

    def admits(op: Operation) -> bool:
        return (allowed is None or op in allowed) and (within_ops_fn is None or within_ops_fn(op))

    return _reach(seeds, lambda op: filter(admits, neighbours(op)))[0 if inclusive else len(seeds) :]


def get_forward_walk_ops(
    seed_ops: Any, inclusive: bool = True, within_ops: Any = None, within_ops_fn: Any = None, stop_at_ts: Any = (),
    control_outputs: Any = None,
) -> list[Operation]:  # fmt: skip
    """The ops that depend on the seeds. A tensor as a seed stands for its consumers."""
    neighbours = _later(check_cios(False, control_outputs)[1], set(make_list_of_t(stop_at_ts)))
    return _walk(seed_ops, get_consuming_ops, neighbours, inclusive, within_ops, within_ops_fn)


def get_backward_walk_ops(
    seed_ops: Any, inclusive: bool = True, within_ops: Any = None, within_ops_fn: Any = None, stop_at_ts: Any = (),
    control_inputs: bool = False,
) -> list[Operation]:  # fmt: skip
    """The ops that the seeds depend on. A tensor as a seed stands for its op."""
    neighbours = _earlier(control_inputs, set(make_list_of_t(stop_at_ts)))
    return _walk(seed_ops, get_generating_ops, neighbours, inclusive, within_ops, within_ops_fn)


def _of_both_walks(combine: Callable[[list[Operation], list[Operation]], list[Operation]]) -> Any:
    def walk(
        forward_seed_ops: Any, backward_seed_ops: Any, forward_inclusive: bool = True, backward_inclusive: bool = True,
        within_ops: Any = None, within_ops_fn: Any = None, control_inputs: bool = False, control_outputs: Any = None,
        control_ios: Any = None,
    ) -> list[Operation]:  # fmt: skip
        inputs, outputs = check_cios(control_inputs, control_outputs, control_ios)
        return combine(
            get_forward_walk_ops(forward_seed_ops, forward_inclusive, within_ops, within_ops_fn, (), outputs),
            get_backward_walk_ops(backward_seed_ops, backward_inclusive, within_ops, within_ops_fn, (), inputs),
        )

    return walk


get_walks_intersection_ops = _of_both_walks(lambda later, earlier: list(filter(set(earlier).__contains__, later)))
get_walks_union_ops = _of_both_walks(lambda later, earlier: unique([*later, *earlier]))


def _select(
    kind: str, args: tuple[Any, ...], graph: Graph | None = None, positive_filter: Any = None,
    restrict_ops_regex: bool = False, restrict_ts_regex: bool = False,
) -> list[Any]:  # fmt: skip
    """A pattern that starts with "(?#ops)" or "(?#ts)" picks only that kind, and a restricted kind needs the mark."""
    is_ops, found = kind == "ops", list[Any]()
    for arg in args:
        if not can_be_regex(arg):
            found += make_list_of_op(arg, ignore_ts=True) if is_ops else make_list_of_t(arg, ignore_ops=True)
            continue
        if not isinstance(graph, Graph):
            raise ValueError(f"A regex needs the keyword argument 'graph' to be a graph, not {graph!r}")
        mark = re.match(r"\(\?#(ops|ts)\)", make_regex(arg).pattern)
        if mark[1] == kind if mark else not (restrict_ops_regex if is_ops else restrict_ts_regex):
            found += filter_ops_from_regex(graph, arg) if is_ops else filter_ts_from_regex(graph, arg)
    return unique(filter(positive_filter or (lambda item: True), found))


def select_ops(*args: Any, **kwargs: Any) -> list[Operation]:
    """The ops among the arguments, and those of `graph=` whose names match one. `positive_filter=` must pass them."""
    return _select("ops", args, **kwargs)


def select_ts(*args: Any, **kwargs: Any) -> list[Tensor]:
    return _select("ts", args, **kwargs)


def select_ops_and_ts(*args: Any, **kwargs: Any) -> tuple[list[Operation], list[Tensor]]:
    return select_ops(*args, **kwargs), select_ts(*args, restrict_ts_regex=True, **kwargs)
