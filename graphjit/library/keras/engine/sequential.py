"""Sequential: a model whose layers follow one another. It is built at once if the first knows its input's shape."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.calls import accepts
from graphjit.library.keras.engine.input_layer import Input, InputLayer
from graphjit.library.keras.engine.network import Model


class Sequential(Model):
    def __init__(self, layers: Any = None, name: str | None = None) -> None:
        super().__init__(name=name)
        self._chain: list[Any] = []
        for layer in layers or ():
            self.add(layer)

    @property
    def layers(self) -> list[Any]:
        return list(self._chain)

    def get_config(self) -> dict[str, Any]:
        layers = [configs.serialize(layer) for layer in self._chain]
        if layers and self._batch_input_shape is not None:
            layers[0]["config"].setdefault("batch_input_shape", self._batch_input_shape)
        return {"name": self.name, "layers": layers}

    @classmethod
    def from_config(cls, config: Any, custom_objects: dict[str, Any] | None = None) -> Sequential:
        """`config` may also be the list of layers alone."""
        config = config if isinstance(config, dict) else {"layers": config}
        return cls([configs.deserialize(layer, custom_objects) for layer in config["layers"]], config.get("name"))

    def add(self, layer: Any) -> None:
        if isinstance(start := getattr(getattr(layer, "_keras_call", None), "layer", layer), InputLayer):
            if self._chain or self.inputs:
                raise ValueError("An input can only be the first thing in a Sequential model")
            self._batch_input_shape, self._dtype = start._batch_input_shape, start.dtype
            self._connect(start.output, start.output)
            return
        if not isinstance(layer, Layer):
            raise TypeError(f"A Sequential model is made of layers, not of {layer!r}")
        if not (self._chain or self.inputs) and (shape := getattr(layer, "_batch_input_shape", None)):
            self.add(Input(batch_shape=shape, dtype=layer.dtype, name=f"{layer.name}_input"))
        self._chain.append(layer)
        if self.inputs:
            self._connect(self.inputs[0], layer(self.outputs[0]))

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        x = inputs[0] if self.inputs and isinstance(inputs, list | tuple) and len(inputs) == 1 else inputs
        if mask is not None and not isinstance(x, list | tuple | dict):
            x._keras_mask = mask
        for layer in self._chain:
            x = layer(x, training=training) if training is not None and accepts(layer.call, "training") else layer(x)
        return x
