"""`build`, which every op wrapper calls: from Python values and attrs to a checked op in the right graph.

Inputs are converted in their declared order, and the first to have a type attr decides it. That fixes the names and
the number of the constants made, on which graph-seeded random ops depend.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit import errors
from graphjit.graph import attr
from graphjit.graph.conversion import convert_n_to_tensor, convert_to_tensor
from graphjit.graph.defaults import graph_stack
from graphjit.graph.dtypes import INDEX, DType
from graphjit.graph.graph import graph_of
from graphjit.graph.operation import Tensor, user_frame
from graphjit.graph.registry import Argument, OpDef, lookup


def build(op_type: str, /, *inputs: Any, name: str | None = None, **attrs: Any) -> Any:
    """Adds an op, given one value (or list) per declared input. An attr of None takes its default.

    Returns the Tensor for one output, a list for a list output, a named tuple for several, or the Operation for none.
    """
    definition = lookup(op_type)
    if len(inputs) != len(definition.input_args):
        raise TypeError(f"{op_type} takes {len(definition.input_args)} inputs, but got {len(inputs)}")
    graph = graph_of(inputs)
    full_name = graph.claim_name(op_type if name is None else name)
    flat: list[Tensor] = []
    scopes, default_graphs = graph.scopes, graph_stack.items
    # Both scopes are opened by hand: context managers would add a third to the cost of an op.
    outer, scopes.name = scopes.name, full_name
    default_graphs.append(graph)
    try:
        values = definition.convert_attrs(attrs) if attrs else {}
        for argument, value in zip(definition.input_args, inputs):
            ready = isinstance(value, Tensor) and not argument.is_list
            tensors = [value] if ready else _convert(definition, argument, value, values)
            definition.bind(argument, tensors, values)
            flat += tensors
        definition.fill_defaults(values)
    except (TypeError, ValueError) as error:
        cls = TypeError if isinstance(error, TypeError) else ValueError
        raise cls(errors.describe(error, full_name, op_type, user_frame()[:2])) from error.__cause__
    finally:
        default_graphs.pop()
        scopes.name = outer
    for tensor in flat:
        graph.check_owns(tensor)
    op = graph.add_op(definition, full_name, flat, values)
    declared = definition.output_args
    if len(declared) == 1:
        return list(op.outputs) if declared[0].is_list else op.outputs[0]
    return definition.output_tuple(*definition.group_outputs(op.outputs, values)) if declared else op


def _own_dtype(value: Any) -> DType | None:
    """The dtype of a tensor, a variable or the like, which conversion cannot change."""
    dtype = getattr(value, "dtype", None)
    return dtype.base_dtype if isinstance(dtype, DType) else None


def widened_sizes(value: Any) -> Any:
    """Scripts compute sizes as `labels.max() + 1`, which was an int64 before NumPy 2, and is now a uint8."""
    if isinstance(value, list | tuple) and any(isinstance(item, np.integer) for item in value):
        return [widened_sizes(item) for item in value]
    return int(value) if isinstance(value, np.integer) and value.itemsize < 4 else value


def _convert(definition: OpDef, argument: Argument, value: Any, attrs: dict[str, Any]) -> list[Tensor]:
    """Converts one argument. Values with a dtype of their own keep it, for `bind` to judge."""
    name, as_ref = argument.name, argument.is_ref
    dtype = argument.dtype or attrs.get(argument.type_attr)
    preferred = definition.attr_kinds[argument.type_attr].default if argument.type_attr else None
    if preferred is attr.REQUIRED:
        preferred = None
    try:
        if not argument.is_list:
            value = widened_sizes(value) if preferred in INDEX or dtype in INDEX or name == "shape" else value
            return [convert_to_tensor(value, _own_dtype(value) or dtype, name, preferred, as_ref=as_ref)]
        if not isinstance(value, list | tuple):
            raise TypeError(f"expected a list, got {value!r}")
        if argument.types_attr:
            return convert_n_to_tensor(value, name=name, as_ref=as_ref)
        dtype = dtype or next(filter(None, map(_own_dtype, value)), None)
        return [
            convert_to_tensor(item, _own_dtype(item) or dtype, f"{name}_{index}", preferred, as_ref=as_ref)
            for index, item in enumerate(value)
        ]
    except (TypeError, ValueError) as error:
        cls = TypeError if argument.is_list or isinstance(error, TypeError) else ValueError
        raise cls(f"Cannot convert input '{name}': {error}") from None
