"""The network of a Sequential model, whose layers follow one another.

It is a graph of layers if the first knows its input's shape. Otherwise it is built when it is first called.
"""

from __future__ import annotations

from typing import Any

from graphjit.graph import as_shape, is_tensor
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.calls import accepts, distinct
from graphjit.library.keras.engine.input_layer import Input, InputLayer
from graphjit.library.keras.engine.network import Network
from graphjit.library.keras.engine.nodes import node_of, only
from graphjit.util import nest

_ONE_OUTPUT = "All layers in a Sequential model should have a single output tensor; use the functional API for others"


def _first_layer(layer: Any) -> Any:
    """The layer that would know the input's shape."""
    while isinstance(layer, Network) and (layer._is_graph_network or isinstance(layer, Stack)) and layer._layers:
        layer = layer._layers[0]
    return layer


class Stack(Network):
    supports_masking = _marks_own_masks = True
    _build_input_shape: Any = None

    def __init__(self, layers: Any = None, name: str | None = None) -> None:
        super().__init__(name=name)
        self._keras_chain: list[Any] = []
        for layer in layers or ():
            self.add(layer)

    def _sublayers(self) -> list[Any]:
        return super()._sublayers() if self._is_graph_network else distinct(self._keras_chain + super()._sublayers())

    @property
    def layers(self) -> list[Any]:
        layers = self._sublayers() if self._is_graph_network else self._keras_chain
        return [layer for layer in layers if not isinstance(layer, InputLayer)]

    def get_config(self) -> dict[str, Any]:
        layers = [configs.serialize(layer) for layer in self._keras_chain]
        if self._is_graph_network and layers and _first_layer(self._keras_chain[0])._batch_input_shape is None:
            if isinstance(self._keras_chain[0], Network) or self._keras_chain[0].dtype != self._layers[0].dtype:
                layers.insert(0, configs.serialize(self._layers[0]))
            else:
                layers[0]["config"]["batch_input_shape"] = self._layers[0]._batch_input_shape
        config = {"name": self.name, "layers": configs.copied(layers)}
        return config | {"build_input_shape": self._build_input_shape} if self._build_input_shape else config

    @classmethod
    def from_config(cls, config: Any, custom_objects: dict[str, Any] | None = None) -> Any:
        """`config` may also be the list of layers alone, as Keras wrote it before 2.2.3."""
        config = config if isinstance(config, dict) else {"layers": config}
        model = cls(name=config.get("name"))
        for entry in config["layers"]:
            layer = configs.deserialize(entry, custom_objects)
            with configs.naming_layer(layer.name):
                model.add(layer)
        if not model.inputs and config.get("build_input_shape"):
            model.build(config["build_input_shape"])
        return model

    def add(self, layer: Any) -> None:
        if (node := node_of(layer)) is not None and isinstance(node.layer, InputLayer):
            layer = node.layer
        if not isinstance(layer, Layer):
            raise TypeError(f"The added layer must be an instance of class Layer, unlike {layer!r}")
        is_first = not (self._keras_chain or self.inputs)
        if isinstance(layer, InputLayer):
            if not is_first:
                raise ValueError("An input can only be the first thing in a Sequential model")
            self._init_graph_network(layer.output, layer.output)
            return
        if is_first and (shape := (first := _first_layer(layer))._batch_input_shape):
            self.add(Input(batch_shape=shape, dtype=first.dtype, name=f"{layer.name}_input"))
        if self.outputs:
            if len(outputs := nest.flatten(layer(self.outputs[0]))) != 1:
                raise (ValueError if is_first else TypeError)(_ONE_OUTPUT)
            self._end_with(outputs)
        self._keras_chain.append(layer)
        self.built = bool(self.outputs)

    def _end_with(self, outputs: list[Any]) -> None:
        if self._is_graph_network:
            self._init_graph_network(self.inputs, outputs)
        else:
            self.outputs = outputs

    def pop(self) -> None:
        """Removes the last layer."""
        if not self._keras_chain:
            raise TypeError("There are no layers in the model")
        self._keras_chain.pop()
        if self._keras_topology is not None and self._keras_chain:
            self._keras_chain[-1]._outbound_nodes = []
            self._end_with(nest.flatten(self._keras_topology.ends[0].input_tensors))
        else:
            self.inputs = self.outputs = self._keras_topology = None
            self._inbound_nodes, self.built = [], False

    def build(self, input_shape: Any = None) -> None:
        if not (self._is_graph_network or self._keras_is_building):
            if input_shape is None:
                raise ValueError(f"You must provide an `input_shape` argument to build {self.name}")
            self._build_input_shape = tuple(as_shape(input_shape).as_list())
            super().build(self._build_input_shape)
        self.built = True

    def _set_inputs(self, inputs: Any, outputs: Any = None, training: Any = None) -> None:
        super()._set_inputs(inputs, outputs, training)
        if is_tensor(x := only(inputs)) and x.shape.rank and self._build_input_shape is None:
            self._build_input_shape = (None, *x.shape.as_list()[1:])

    def compute_output_shape(self, input_shape: Any) -> Any:
        for layer in self._keras_chain:
            input_shape = layer.compute_output_shape(input_shape)
        return input_shape

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if self._is_graph_network:
            return super().call(inputs, training, mask)
        x = inputs
        if mask is not None and not nest.is_nested(x):
            x._keras_mask = mask
        for layer in self._keras_chain:
            x = layer(x, training=training) if training is not None and accepts(layer.call, "training") else layer(x)
        return x
