"""Turns the FunctionDefs that an imported dataset names into the functions that datasets apply."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from graphjit.graph import UNKNOWN, OpDef, Tensor, get_default_graph, variant

if TYPE_CHECKING:
    from graphjit.library.graph_files.rewrites import Function


def _trace(function: Function, captured: list[Tensor]) -> tuple[Any, list[Tensor]]:
    """The dataset's function, and the outer tensors whose values it takes."""
    from graphjit.ops.data import functions

    dtypes = function.parameter_dtypes()
    graph = functions.FunctionGraph(get_default_graph(), function.function.name.lstrip("_") or "function")
    own = [graph.parameter(dtype, UNKNOWN, "arg") for dtype in dtypes[: max(len(dtypes) - len(captured), 0)]]
    with graph.as_default():
        results = function.inline([*own, *map(graph.capture, captured)], shares_state=True).results
    gives_dataset = len(results) == 1 and results[0].dtype is variant
    traced = functions.Function(graph.name, [*own, *graph.captures.values()], results[0] if gives_dataset else results)
    return traced, list(graph.captures)


def attach_functions(definition: OpDef, inputs: list[Tensor], attrs: dict[str, Any]) -> list[Tensor]:
    """Replaces the functions among `attrs`, and gives the op's inputs.

    They differ from the node's, since a function here takes only values from outside, and copies handles and datasets.
    """
    definition.bind_flat(inputs, attrs)
    groups = dict(zip(definition.input_args, definition.group(inputs, attrs)))
    captures = [argument for argument in groups if argument.name.endswith(("other_arguments", "other_args"))]
    for name, kind in definition.attr_kinds.items():
        if kind.kind == "object" and attrs[name] is not None:
            own = next((x for x in captures if len(captures) == 1 or x.name.startswith(name)), None)
            attrs[name], taken = _trace(attrs[name], [] if own is None else groups[own])
            if own is not None:
                groups[own] = taken
                del attrs[own.types_attr]
                definition.bind(own, taken, attrs)
            elif taken:
                raise ValueError(f"its function '{name}' needs '{taken[0].name}', which it has no way to take")
    return [x for argument, group in groups.items() for x in (group if argument.is_list else [group])]
