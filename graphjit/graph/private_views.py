"""TensorFlow's private attributes of graphs, ops and tensors, which libraries read. Each is a view of a public one."""

from __future__ import annotations

import operator
from typing import Any


def view(path: str) -> Any:
    return property(operator.attrgetter(path))


class TensorViews:
    _op, _dtype, _value_index, _name = view("op"), view("dtype"), view("value_index"), view("name")

    def _as_tf_output(self) -> Any:
        return self


class OperationViews:
    _graph, _inputs, _control_inputs = view("graph"), view("inputs"), view("control_inputs")
    _node_def, _op_def, _traceback = view("node_def"), view("op_def"), view("traceback")
    _control_flow_context = view("control_flow_context")


class GraphViews:
    building_function: bool

    _c_graph = property(lambda self: self)
    _graph_key = property(lambda self: f"grap-key-{self._number}/")  # TensorFlow's spelling
    _nodes_by_name, _seed = view("_ops"), view("seed")
    _name_stack, _container = view("scopes.name"), view("scopes.container")
    _control_flow_context = view("scopes.control_flow_context")
    _gradient_override_map = view("scopes.gradient_overrides")
    _colocation_stack, _device_function_stack = view("scopes.colocation"), view("scopes.devices")

    @property
    def _building_function(self) -> bool:
        return self.building_function

    @_building_function.setter
    def _building_function(self, value: bool) -> None:
        self.building_function = value
