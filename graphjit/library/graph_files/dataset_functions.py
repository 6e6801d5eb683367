"""Turns the FunctionDefs that an imported dataset names into the functions that datasets apply."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from graphjit.graph import UNKNOWN, DType, OpDef, Tensor, dtypes, get_default_graph, variant

if TYPE_CHECKING:
    from graphjit.library.graph_files.rewrites import Function


def _gives_dataset(op_type: str, name: str) -> bool:
    """Whether the op reads the dataset that this function of its own gives. To any other, a dataset is an element."""
    is_window = name == "reduce_func" and "Window" in op_type
    return name == "dataset_factory" or is_window or "FlatMap" in op_type or "Interleave" in op_type


def _trace(function: Function, captured: list[Tensor], gives_dataset: bool) -> tuple[Any, list[Tensor]]:
    """The dataset's function, and the outer tensors whose values it takes."""
    from graphjit.ops.data import functions

    wanted = function.parameter_dtypes()
    graph = functions.FunctionGraph(get_default_graph(), function.function.name.lstrip("_") or "function")
    own = [graph.parameter(dtype, UNKNOWN, "arg") for dtype in wanted[: max(len(wanted) - len(captured), 0)]]
    with graph.as_default():
        results = function.inline([*own, *map(graph.capture, captured)], shares_state=True).results
    if not results:
        raise ValueError(f"function '{function.function.name}' has no results")
    gives_dataset &= len(results) == 1 and results[0].dtype is variant
    traced = functions.Function(graph.name, [*own, *graph.captures.values()], results[0] if gives_dataset else results)
    return traced, list(graph.captures)


def _element_dtypes(dataset: Tensor) -> list[DType] | None:
    source = dataset.op
    while source.type == "Identity":
        source = source.inputs[0].op
    found = source.attrs.get("output_types", source.attrs.get("Toutput_types"))
    return None if found is None else list(found)


def _check_fits(op_type: str, name: str, traced: Any, taken: int, inputs: list[Tensor], attrs: dict[str, Any]) -> None:
    """Raises ValueError if the function does not take and give what the op will hand it and expect of it."""
    given = [x.dtype for x in traced.parameters[: len(traced.parameters) - taken]]
    element = [] if name == "dataset_factory" else _element_dtypes(inputs[0])
    wanted = None if element is None else [*attrs.get("Tstate", ()), *element]
    if name in ("dataset_factory", "f", "key_func", "predicate") and wanted not in (given, None):
        raise ValueError(f"its function '{name}' takes {given}, but would be given {wanted}")
    results = [variant] if traced.dataset is not None else [x.dtype.base_dtype for x in traced.outputs]
    if _gives_dataset(op_type, name):
        wanted = [variant]
    elif name == "predicate":
        wanted = [dtypes.bool]
    elif name == "f":
        wanted = [*(attrs["Tstate"] if "Scan" in op_type else ()), *attrs["output_types"]]
    else:
        return
    if results != wanted:
        raise ValueError(f"its function '{name}' gives {results}, but must give {wanted}")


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
            attrs[name], taken = _trace(
                attrs[name], [] if own is None else groups[own], _gives_dataset(definition.name, name)
            )
            _check_fits(definition.name, name, attrs[name], len(taken), inputs, attrs)
            if own is not None:
                groups[own] = taken
                del attrs[own.types_attr]
                definition.bind(own, taken, attrs)
            elif taken:
                raise ValueError(f"its function '{name}' needs '{taken[0].name}', which it has no way to take")
    return [x for argument, group in groups.items() for x in (group if argument.is_list else [group])]
