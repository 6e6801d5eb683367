"""Moves the edges of a graph. To reroute from `a` and `b` is to have the consumers of `b` take `a`."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Operation, Tensor
from graphjit.library.contrib.graph_editor import util
from graphjit.library.contrib.graph_editor.select import check_cios
from graphjit.library.contrib.graph_editor.subgraph import SubGraphView, make_view
from graphjit.ops import array

_Views = tuple[SubGraphView, SubGraphView]


def _move(ts0: Any, ts1: Any, both_ways: bool, can_modify: Any = None, cannot_modify: Any = None) -> int:
    firsts, seconds = util.make_list_of_t(ts0), util.make_list_of_t(ts1)
    if len(firsts) != len(seconds):
        raise ValueError(f"ts0 and ts1 have different sizes: {len(firsts)} != {len(seconds)}")
    replacements: dict[Tensor, Tensor] = {}
    for first, second in zip(firsts, seconds):
        if first.dtype.base_dtype is not second.dtype.base_dtype or not first.shape.is_compatible_with(second.shape):
            raise ValueError(f"{first!r} and {second!r} are not compatible")
        first.graph.check_owns(second)
        if first is not second:
            replacements |= {second: first, first: second} if both_ways else {second: first}
    allowed = None if can_modify is None else set(util.make_list_of_op(can_modify))
    barred = set(util.make_list_of_op(() if cannot_modify is None else cannot_modify))
    ops = [op for op in util.get_consuming_ops(replacements) if op not in barred and (allowed is None or op in allowed)]
    edges = [(op, position, x) for op in ops for position, x in enumerate(op.inputs) if x in replacements]
    for op, position, x in edges:
        op._update_input(position, replacements[x])
    return len(edges)


def reroute_ts(ts0: Any, ts1: Any, can_modify: Any = None, cannot_modify: Any = None) -> int:
    """Gives the number of inputs that have changed."""
    return _move(ts0, ts1, False, can_modify, cannot_modify)


def swap_ts(ts0: Any, ts1: Any, can_modify: Any = None, cannot_modify: Any = None) -> int:
    return _move(ts0, ts1, True, can_modify, cannot_modify)


def _take_inputs(view: SubGraphView, inputs: list[Tensor]) -> None:
    replaced = dict(zip(view.inputs, inputs))
    view.outputs = [replaced[x] if view.is_passthrough(x) and x in replaced else x for x in view.outputs]
    view.inputs, view.passthroughs = list(inputs), [replaced.get(x, x) for x in view.passthroughs]


def _move_inputs(sgv0: Any, sgv1: Any, both_ways: bool) -> _Views:
    first, second = make_view(sgv0), make_view(sgv1)
    inputs, passed = (first.inputs, second.inputs), util.get_consuming_ops(first.passthroughs + second.passthroughs)
    _move(*inputs, both_ways, can_modify=first.ops + second.ops + passed)
    _take_inputs(second, inputs[0])
    if both_ways:
        _take_inputs(first, inputs[1])
    return first, second


def _move_outputs(sgv0: Any, sgv1: Any, both_ways: bool) -> _Views:
    first, second = make_view(sgv0), make_view(sgv1)
    _move(first.outputs, second.outputs, both_ways, cannot_modify=first.ops + second.ops)
    return first, second


def reroute_inputs(sgv0: Any, sgv1: Any) -> _Views:
    return _move_inputs(sgv0, sgv1, False)


def swap_inputs(sgv0: Any, sgv1: Any) -> _Views:
    return _move_inputs(sgv0, sgv1, True)


def reroute_outputs(sgv0: Any, sgv1: Any) -> _Views:
    return _move_outputs(sgv0, sgv1, False)


def swap_outputs(sgv0: Any, sgv1: Any) -> _Views:
    return _move_outputs(sgv0, sgv1, True)


def reroute_ios(sgv0: Any, sgv1: Any) -> _Views:
    return reroute_inputs(*reroute_outputs(sgv0, sgv1))


def swap_ios(sgv0: Any, sgv1: Any) -> _Views:
    return swap_inputs(*swap_outputs(sgv0, sgv1))


def _control_ops(op: Operation, cops: Any, must_be_there: bool) -> list[Operation]:
    if not isinstance(op, Operation):
        raise TypeError(f"Expected a tf.Operation, got {op!r}")
    ops = util.make_list_of_op(cops, allow_graph=False)
    if wrong := [other for other in ops if (other in op.control_inputs) != must_be_there]:
        raise ValueError(f"{wrong[0].name} is {'not' if must_be_there else 'already'} a control_input of {op.name}")
    return ops


def add_control_inputs(op: Operation, cops: Any) -> None:
    op._add_control_inputs(_control_ops(op, cops, must_be_there=False))


def remove_control_inputs(op: Operation, cops: Any) -> None:
    removed = _control_ops(op, cops, must_be_there=True)
    op.control_inputs = [other for other in op.control_inputs if other not in removed]


def detach_control_inputs(sgv: Any) -> None:
    members = set(make_view(sgv).ops)
    for op in members:
        op.control_inputs = [other for other in op.control_inputs if other in members]


def detach_control_outputs(sgv: Any, control_outputs: util.ControlOutputs) -> None:
    members, waiting = set(make_view(sgv).ops), check_cios(False, control_outputs)[1]
    for op in {other for member in members for other in waiting.get(member)} - members:
        op.control_inputs = [other for other in op.control_inputs if other not in members]


def detach_inputs(sgv: Any, control_inputs: bool = False) -> tuple[SubGraphView, list[Tensor]]:
    """Has the view take new placeholders, which it gives too."""
    view = make_view(sgv)
    with view.graph.as_default():
        placeholders = [array.placeholder(x.dtype, name=util.placeholder_name(x)) for x in view.inputs]
    reroute_inputs(placeholders, view)
    if control_inputs:
        detach_control_inputs(view)
    return view, placeholders


def detach_outputs(sgv: Any, control_outputs: Any = None) -> tuple[SubGraphView, list[Tensor]]:
    """Has the view's consumers take new placeholders, which it gives too."""
    view = make_view(sgv)
    view = view.remap_outputs([x for x in view.outputs if x.consumers()])
    with view.graph.as_default():
        placeholders = [util.make_placeholder_from_tensor(x) for x in view.outputs]
    reroute_ts(placeholders, view.outputs, cannot_modify=view.ops)
    if control_outputs is not None:
        detach_control_outputs(view, control_outputs)
    return view, placeholders


def detach(sgv: Any, control_inputs: bool = False, control_outputs: Any = None, control_ios: Any = None) -> Any:
    view, (inputs, outputs) = make_view(sgv), check_cios(control_inputs, control_outputs, control_ios)
    return view, detach_inputs(view, inputs)[1], detach_outputs(view, outputs)[1]


def connect(sgv0: Any, sgv1: Any, disconnect_first: bool = False) -> _Views:
    """Makes the outputs of the first view the inputs of the second."""
    first, second = make_view(sgv0), make_view(sgv1)
    if disconnect_first:
        detach_outputs(first)
    reroute_ts(first.outputs, second.inputs, can_modify=second.ops + util.get_consuming_ops(second.passthroughs))
    _take_inputs(second, first.outputs)
    return first, second


def bypass(sgv: Any) -> tuple[SubGraphView, list[Tensor]]:
    """Has the view's consumers take its inputs, and detaches it."""
    view = make_view(sgv)
    inputs = list(view.inputs)
    placeholders = detach_inputs(view)[1]
    reroute_ts(inputs, view.outputs)
    return view, placeholders
