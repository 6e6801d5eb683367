"""The graph in which a Python function is called once, to learn its ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from graphjit.graph import DType, Graph, OpDef, Operation, Tensor, build, get_default_graph, resource

_VARIABLES = ("VariableV2", "VarHandleOp")


class TracingGraph(Graph):
    """A tensor from outside becomes a further parameter. `captures` leads from the one to the other.

    As in TensorFlow, it does not have the outer graph's seed, with which each call would draw the same numbers.
    """

    building_function = True
    outer: Graph

    def __init__(self, name: str, reads_resources: bool = True) -> None:
        super().__init__()
        self.name, self.outer, self._reads_resources = name, get_default_graph(), reads_resources
        self.captures: dict[Tensor, Tensor] = {}
        self.variables: list[Any] = []
        # What the function adds to a collection is a tensor of this graph, so it must not reach the outer one.
        self._collections = {key: self.outer.get_collection(key) for key in self.outer.collections}

    def parameter(self, dtype: DType, shape: Any, name: str | None) -> Tensor:
        with self.as_default(), self.name_scope(None), self.control_dependencies(None):
            return build("Placeholder", dtype=dtype.base_dtype, shape=shape, name=name)

    def check_owns(self, element: Any) -> None:
        """Any graph's tensor can be captured. Whether it is in reach is found out where the function is called."""

    def capture(self, tensor: Tensor) -> Tensor:
        if tensor.graph is not self and tensor not in self.captures:
            self.captures[tensor] = self.parameter(tensor.dtype, tensor.shape, "captured")
        return self.captures.get(tensor, tensor)

    def add_op(self, definition: OpDef, name: str, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Operation:
        if definition.name in _VARIABLES:
            raise ValueError(f"Variable '{name}' cannot be made inside a function, except by get_variable")
        if any(x.is_ref for x in definition.input_args) and any(x.graph is not self and x.dtype.is_ref for x in inputs):
            if definition.writes_state:
                raise TypeError(f"'{name}' cannot update a variable from outside its function; use a resource variable")
            return self.create_op(definition.name.removeprefix("Ref"), inputs, name=f"{name}/", attrs=attrs)
        op = super().add_op(definition, name, [self.capture(x) for x in inputs], attrs)
        if any(x.dtype is resource and x.graph is not self for x in inputs):  # only the handle itself has the shape
            captured, op.inputs = op.inputs, tuple(inputs)
            self._infer_shapes(op)
            op.inputs = captured
        return op

    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
        if control_inputs is None:
            return super().control_dependencies(None)
        ops = [self._as_operation(item) for item in control_inputs]
        if outside := [op.name for op in ops if op.graph is not self and not op.outputs]:
            raise ValueError(f"A function cannot wait for '{outside[0]}', which was made outside it")
        return super().control_dependencies([op if op.graph is self else self.capture(op.outputs[0]) for op in ops])

    def get_variable(self, getter: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """A custom getter, which makes the variable in the outer graph."""
        with self.outer.as_default(), self.outer.name_scope(None):
            variable = getter(*args, **kwargs)
            self.variables.append(variable)
            return variable.value() if self._reads_resources and getattr(variable, "_is_resource", False) else variable


def _open_graph() -> TracingGraph | None:
    graph = get_default_graph()
    return graph if isinstance(graph, TracingGraph) else None


def get_extra_vars() -> list[Any]:
    """The variables that the function being traced has got from `get_variable`."""
    return graph.variables if (graph := _open_graph()) else []


def get_extra_inputs() -> list[Tensor]:
    """The outer tensors that the function being traced has used so far."""
    return list(graph.captures) if (graph := _open_graph()) else []


def get_extra_args() -> list[Tensor]:
    """The parameters that stand for `get_extra_inputs()`."""
    return list(graph.captures.values()) if (graph := _open_graph()) else []
