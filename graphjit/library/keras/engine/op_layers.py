"""The layers that a model makes itself: for plain ops between its layers, and for `add_loss` and `add_metric`."""

from __future__ import annotations

from typing import Any

from google.protobuf import json_format

from graphjit.formats import protos
from graphjit.formats.attrs import read_attr
from graphjit.graph import Operation, Tensor, constant_value, convert_to_tensor, registry
from graphjit.library.keras import backend
from graphjit.library.keras.backend.state import graph_state
from graphjit.library.keras.engine import code
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.calls import mask_of
from graphjit.library.keras.engine.nodes import node_of, only, record_call
from graphjit.util import nest

_PREFIX = "tf_op_layer_"
_CALLS_PYTHON = ("PyFunc", "PyFuncStateless", "EagerPyFunc")


def _value_of(x: Any) -> Any:
    known = constant_value(x) if isinstance(x, Tensor) else x
    return backend.get_value(x) if known is None else known


class TensorFlowOpLayer(Layer):
    """One op. `constants` has, by position, those of its inputs that do not follow from the model's."""

    _keras_op: Operation | None = None  # unless the layer comes from a config

    def __init__(
        self, node_def: Any, constants: dict[Any, Any] | None = None, name: str | None = None, trainable: bool = True,
        dtype: Any = None,
    ) -> None:  # fmt: skip
        if isinstance(node_def, dict):
            node_def = json_format.ParseDict(node_def, protos.NodeDef())
        elif isinstance(node_def, bytes):
            node_def = protos.NodeDef.FromString(node_def)
        super().__init__(trainable, _PREFIX + (name or node_def.name).removeprefix(_PREFIX), dtype)
        self.node_def, self.built = node_def, True
        self._keras_constants = {int(position): value for position, value in (constants or {}).items()}

    constants = property(lambda self: self._keras_constants)

    def _attrs(self) -> dict[str, Any]:
        stored = self.node_def.attr.items()
        return {name: read_attr(value) for name, value in stored if name[:1] != "_" or name == "_gradient_op_type"}

    def _input_dtypes(self) -> list[Any]:
        definition = registry.lookup(self.node_def.op)
        attrs = definition.convert_attrs(self._attrs())
        definition.fill_defaults(attrs)
        return [dtype.base_dtype for argument in definition.input_args for dtype in argument.dtypes(attrs)]

    def call(self, inputs: Any) -> Any:
        if self.node_def.op in ("Enter", "Switch", "Merge"):
            raise NotImplementedError("To call this model again, put its tf.cond or loop into a Lambda layer")
        operands, original = nest.flatten(inputs), self._keras_op
        dtypes = self._input_dtypes() if original is None else [x.dtype.base_dtype for x in original.inputs]
        graph = operands[0].graph
        for position, value in sorted(self.constants.items()):
            if isinstance(value, Tensor) and value.graph is not graph:
                value = _value_of(value)
            operands.insert(
                position, value if isinstance(value, Tensor) else convert_to_tensor(value, dtypes[position])
            )
        attrs = original.attrs if original is not None and original.graph is graph else self._attrs()
        op = graph.create_op(self.node_def.op, operands, name=self.node_def.name, attrs=attrs)
        return only(list(op.outputs))

    def get_config(self) -> dict[str, Any]:
        constants = {position: _value_of(value) for position, value in self.constants.items()}
        return super().get_config() | {"node_def": json_format.MessageToDict(self.node_def), "constants": constants}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> TensorFlowOpLayer:
        layer = cls(**config)
        # Every op that touches a file or the Session's resources takes a name or a handle.
        is_arithmetic = all(dtype.name not in ("string", "resource", "variant") for dtype in layer._input_dtypes())
        if layer.node_def.op in _CALLS_PYTHON or not is_arithmetic:
            code.check_allowed(f"Layer {layer.name} is a {layer.node_def.op} op, which can reach outside the model")
        return layer


class AddLoss(Layer):
    """Adds its input to the model's losses."""

    def __init__(self, unconditional: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.unconditional = unconditional

    def call(self, inputs: Any) -> Any:
        self.add_loss(inputs, inputs=None if self.unconditional else inputs)
        return inputs

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"unconditional": self.unconditional}


class AddMetric(Layer):
    """Adds its input to the model's metrics."""

    def __init__(self, aggregation: str | None = None, metric_name: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.aggregation, self.metric_name = aggregation, metric_name

    def call(self, inputs: Any) -> Any:
        self.add_metric(inputs, self.aggregation, self.metric_name)
        return inputs

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"aggregation": self.aggregation, "metric_name": self.metric_name}


def create_keras_history(tensors: Any) -> list[Layer]:
    """Makes Keras tensors of those that follow from one, with a new layer for each op on the way. Gives the layers."""
    made: list[Layer] = []
    pending = [(x.op, False) for x in reversed(nest.flatten(tensors)) if isinstance(x, Tensor) and node_of(x) is None]
    while pending:
        op, is_explored = pending.pop()
        if is_explored:
            made += _as_layer(op)
        elif op not in (seen := graph_state(op.graph).searched_ops):
            seen.add(op)
            pending += [(op, True), *((x.op, False) for x in reversed(op.inputs) if node_of(x) is None)]
    return made


def _as_layer(op: Operation) -> list[Layer]:
    inputs = [x for x in op.inputs if node_of(x) is not None]
    if not inputs:
        return []
    constants = {position: x for position, x in enumerate(op.inputs) if node_of(x) is None}
    layer = TensorFlowOpLayer(op.node_def, constants, op.name)
    layer._keras_op = op
    taken = {y: (node_of(y), vars(y)["_keras_history"]) for y in op.outputs if node_of(y) is not None}
    record_call(layer, inputs, list(op.outputs))
    for y, (node, history) in taken.items():  # a layer may have returned only some of its op's outputs
        vars(y).update(_keras_call=node, _keras_history=history)
    for y in op.outputs:
        vars(y)["_keras_mask"] = mask_of(y)
    return [layer]
