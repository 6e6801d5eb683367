"""Layers that apply another layer: to each step of a sequence, or in both directions."""

from __future__ import annotations

from typing import Any

from graphjit.graph import as_shape, name_scope
from graphjit.keras.backend.tensors import sizes_of
from graphjit.keras.engine.base_layer import Layer, accepts
from graphjit.ops import array, math
from graphjit.util import nest

_MERGES = {
    "concat": lambda a, b: array.concat([a, b], -1), "sum": math.add, "mul": math.multiply,
    "ave": lambda a, b: (a + b) / 2, None: lambda a, b: [a, b],
}  # fmt: skip


def _build(layer: Layer, input_shape: Any, dtype: Any) -> None:
    if not layer.built:
        layer._dtype = layer.dtype or dtype
        layer.build(input_shape)
        layer.built = True


def _unbuilt_copy(layer: Any, **changes: Any) -> Any:
    if not isinstance(layer, Layer):
        return layer
    config = {name: nest.map_structure(_unbuilt_copy, value) for name, value in layer.get_config().items()}
    return type(layer).from_config(config | changes)


class Wrapper(Layer):
    def __init__(self, layer: Any, **kwargs: Any) -> None:
        if not isinstance(layer, Layer):
            raise ValueError(f"{type(self).__name__} wraps a Keras layer, not {layer!r}")
        super().__init__(**kwargs)
        self.layer = layer


class TimeDistributed(Wrapper):
    """Applies the layer to every step of [batch, time, ...]."""

    def build(self, input_shape: Any) -> None:
        shape = as_shape(input_shape).with_rank_at_least(3)
        if not hasattr(self.layer, "layers"):  # a model builds its layers as it calls them
            _build(self.layer, shape[:1].concatenate(shape[2:]), self.dtype)
        self.built = True

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        batch, time, *sizes = sizes_of(inputs)
        options = {"training": training} if training is not None and accepts(self.layer.call, "training") else {}
        if mask is not None and mask.shape.rank > 2 and accepts(self.layer.call, "mask"):
            options["mask"] = array.reshape(mask, [-1, *sizes_of(mask)[2:]])
        y = self.layer(array.reshape(inputs, [-1, *sizes]), **options)
        outputs: Any = array.reshape(y, [batch, time, *sizes_of(y)[1:]])
        inner = y._keras_mask
        if inner is not None:
            outputs._keras_mask = array.reshape(inner, [batch, time, *sizes_of(inner)[1:]])
        elif mask is not None:
            outputs._keras_mask = math.reduce_any(mask, list(range(2, len(mask.shape))))
        return outputs


class Bidirectional(Wrapper):
    """Runs a recurrent layer's copy in each direction, and merges their outputs. The forward states come first."""

    def __init__(
        self, layer: Any, merge_mode: str | None = "concat", weights: Any = None, backward_layer: Any = None,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        if merge_mode not in _MERGES:
            raise ValueError(f"merge_mode must be one of {list(_MERGES)}, not {merge_mode!r}")
        super().__init__(layer, weights=weights, **kwargs)
        self.forward_layer = _unbuilt_copy(layer)
        self.backward_layer = backward_layer or _unbuilt_copy(layer, go_backwards=not layer.go_backwards)
        if self.forward_layer.go_backwards == self.backward_layer.go_backwards:
            raise ValueError("The two layers must differ in go_backwards")
        for direction, each in (("forward", self.forward_layer), ("backward", self.backward_layer)):
            each._name, each.zero_output_for_mask = f"{direction}_{each.name}", layer.return_sequences
        self.merge_mode, self.stateful = merge_mode, layer.stateful
        self.return_sequences, self.return_state = layer.return_sequences, layer.return_state

    def _sublayers(self) -> list[Any]:
        return [self.forward_layer, self.backward_layer]

    def build(self, input_shape: Any) -> None:
        for layer in self._sublayers():
            with name_scope(layer.name):
                _build(layer, input_shape, self.dtype)
        self.built = True

    def reset_states(self) -> None:
        for layer in self._sublayers():
            layer.reset_states()

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return [self.forward_layer.compute_mask(inputs, mask)] * (1 if self.merge_mode else 2)

    def call(
        self, inputs: Any, training: Any = None, mask: Any = None, initial_state: Any = None, constants: Any = None
    ) -> Any:
        if isinstance(inputs, list):
            inputs, initial_state = inputs[0], inputs[1:] or initial_state
        states = [] if initial_state is None else nest.flatten(initial_state)
        halves = states[: len(states) // 2] or None, states[len(states) // 2 :] or None
        (ahead, *ahead_states), (back, *back_states) = (
            nest.flatten(layer(inputs, half, training=training, mask=mask, constants=constants))
            for layer, half in zip(self._sublayers(), halves)
        )
        if self.return_sequences:
            back = array.reverse(back, [0 if self.forward_layer.time_major else 1])
        merged = _MERGES[self.merge_mode](ahead, back)
        return [*nest.flatten(merged), *ahead_states, *back_states] if self.return_state else merged
