"""Layers that apply another layer: to each step of a sequence, or in both directions."""

from __future__ import annotations

import copy
from typing import Any

from graphjit.graph import as_dtype, as_shape, name_scope
from graphjit.library.keras import backend
from graphjit.library.keras.backend.tensors import sizes_of
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.calls import accepts, mask_of
from graphjit.library.keras.layers.cells import is_tf_cell
from graphjit.library.keras.layers.recurrent import TakesStates
from graphjit.ops import array, math
from graphjit.util import nest

_MERGES = {
    "concat": lambda a, b: array.concat([a, b], -1), "sum": math.add, "mul": math.multiply,
    "ave": lambda a, b: (a + b) / 2, None: lambda a, b: [a, b],
}  # fmt: skip


def _build(layer: Layer, input_shape: Any, dtype: Any) -> None:
    if not layer.built:
        layer._dtype = layer.dtype or (dtype if dtype and as_dtype(dtype).is_floating else None)
        layer.build(input_shape)
        layer.built = True


def _unbuilt_copy(layer: Any, **changes: Any) -> Any:
    """A new layer from the config of this one, with the changes. What is not a layer is shared."""
    if is_tf_cell(layer):  # a wrapper among these has no config
        return copy.deepcopy(layer)
    if not isinstance(layer, Layer):
        return layer
    cls, config = type(layer), layer.get_config()
    if configs.is_built_in(next(base for base in cls.__mro__ if "get_config" in vars(base))):
        # The objects themselves replace their names, since a program's own functions cannot be found by name.
        held = {name: getattr(layer, name) for name in config if configs.holds_objects(name)}
        config |= nest.map_structure(_unbuilt_copy, held)
    cell = getattr(layer, "cell", None)
    known = {type(each).__name__: type(each) for each in (layer, cell, *getattr(cell, "cells", ()))}
    return configs.deserialize({"class_name": cls.__name__, "config": config | changes}, known)


class Wrapper(Layer):
    def __init__(self, layer: Any, **kwargs: Any) -> None:
        if not isinstance(layer, Layer):
            raise ValueError(
                f"Please initialize `{type(self).__name__}` layer with a `Layer` instance. It got {layer!r}"
            )
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Any = None) -> None:
        if input_shape is not None:
            _build(self.layer, input_shape, self.dtype)
        self.built = True

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "layer")

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: dict[str, Any] | None = None) -> Any:
        return cls(**configs.revived(config, custom_objects))


class TimeDistributed(Wrapper):
    """Applies the layer to every step of [batch, time, ...]."""

    def build(self, input_shape: Any = None) -> None:
        if (shape := as_shape(input_shape)).rank is not None and shape.rank < 3:
            raise ValueError(
                f"`TimeDistributed` Layer should be passed an `input_shape ` of 3 axes or more, not {shape}"
            )
        if not hasattr(self.layer, "layers"):  # a model builds its layers as it calls them
            _build(self.layer, shape[:1].concatenate(shape[2:]), self.dtype)
        self.built = True

    def _goes_step_by_step(self) -> bool:
        """Joining time to the batch would change what a layer of the program's own computes over its batch."""
        nearest = next(cls for cls in type(self.layer).__mro__ if configs.is_built_in(cls))
        return nearest.__name__ == "Layer" or self.layer.stateful  # that of Keras or of `tf.layers`

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        options = {"training": training} if accepts(self.layer.call, "training") else {}
        if inputs.shape[0].value and self._goes_step_by_step():
            outputs = backend.rnn(lambda x, _: (self.layer.call(x, **options), []), inputs, [])[1]
            outputs._keras_mask = mask
        else:
            outputs = self._all_at_once(inputs, mask, options)
        if self.layer.activity_regularizer:  # unlike that of other layers, it is not divided by the batch size
            self.add_loss(self.layer.activity_regularizer(outputs), inputs=True)
        return outputs

    def _all_at_once(self, inputs: Any, mask: Any, options: dict[str, Any]) -> Any:
        batch, time, *sizes = sizes_of(inputs)
        if mask is not None and mask.shape.rank > 2 and accepts(self.layer.call, "mask"):
            options["mask"] = array.reshape(mask, [-1, *sizes_of(mask)[2:]])
        x = array.reshape(inputs, [-1, *sizes])
        if not self.layer.built:
            self.layer._build_for(x)
        self.layer._check_inputs(x)
        y = self.layer.call(x, **options)
        is_declared = getattr(self.layer, "_output_shape", None) is not None
        example = self.layer.compute_output_shape(x.shape)[1:].as_list() if is_declared else [None]
        outputs: Any = array.reshape(y, [batch, time, *(sizes_of(y)[1:] if None in example else example)])
        is_marked = mask_of(y) is not None or self.layer._marks_own_masks
        inner = mask_of(y) if is_marked else self.layer.compute_mask(x, options.get("mask"))
        outputs._keras_mask = self._outer_mask(inputs, inner, mask)
        return outputs

    @property
    def _marks_own_masks(self) -> bool:  # type: ignore[override]
        return type(self).compute_mask is TimeDistributed.compute_mask

    @staticmethod
    def _outer_mask(inputs: Any, inner: Any, given: Any) -> Any:
        if inner is not None:
            return array.reshape(inner, [*sizes_of(inputs)[:2], *sizes_of(inner)[1:]])
        return None if given is None else math.reduce_any(given, list(range(2, len(given.shape))))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        steps = array.reshape(inputs, [-1, *sizes_of(inputs)[2:]])
        own = None if mask is None or mask.shape.rank == 2 else array.reshape(mask, [-1, *sizes_of(mask)[2:]])
        return self._outer_mask(inputs, self.layer.compute_mask(steps, own), mask)


class Bidirectional(TakesStates, Wrapper):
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
            raise ValueError("The forward and backward layers should have different `go_backwards` value.")
        for setting in "stateful", "return_sequences", "return_state":
            if getattr(self.forward_layer, setting) != getattr(self.backward_layer, setting):
                raise ValueError(
                    f"Forward layer and backward layer are expected to have the same value for attribute {setting}"
                )
        self._keras_backward_copy = _unbuilt_copy(backward_layer)  # as it was given, for the config
        for direction, each in (("forward", self.forward_layer), ("backward", self.backward_layer)):
            each._name, each.zero_output_for_mask = f"{direction}_{each.name}", layer.return_sequences
        self.merge_mode, self.stateful = merge_mode, layer.stateful
        self.return_sequences, self.return_state = layer.return_sequences, layer.return_state

    def get_config(self) -> dict[str, Any]:
        config, backward = super().get_config() | {"merge_mode": self.merge_mode}, self._keras_backward_copy
        return config if backward is None else config | {"backward_layer": configs.serialize(backward)}

    def _sublayers(self) -> list[Any]:
        return [self.forward_layer, self.backward_layer]

    def build(self, input_shape: Any = None) -> None:
        for layer in self._sublayers():
            with name_scope(layer.name):
                _build(layer, input_shape, self.dtype)
        self.built = True

    def reset_states(self) -> None:
        for layer in self._sublayers():
            layer.reset_states()

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        kept = nest.flatten(mask)[0] if self.return_sequences else None
        masks = [kept] * (1 if self.merge_mode else 2) + [None] * 2 * len(self.forward_layer.states) * self.return_state
        return masks if len(masks) > 1 else kept

    def call(
        self, inputs: Any, training: Any = None, mask: Any = None, initial_state: Any = None, constants: Any = None
    ) -> Any:
        inputs, states, constants = self._split(inputs, initial_state, constants)
        if len(states) % 2:
            raise ValueError(f"Layer {self.name} needs the states of both directions, but was given {len(states)}")
        halves = states[: len(states) // 2], states[len(states) // 2 :]
        results = []
        for layer, half in zip(self._sublayers(), halves):
            offered = {"training": training, "mask": mask}
            options = {name: value for name, value in offered.items() if accepts(layer.call, name)}
            result = layer(inputs, half, constants, **options)
            results.append(result if self.return_state else [result])
        (ahead, *ahead_states), (back, *back_states) = results
        if self.return_sequences:
            back = array.reverse(back, [0 if self.forward_layer.time_major else 1])
        merged = _MERGES[self.merge_mode](ahead, back)
        return [*nest.flatten(merged), *ahead_states, *back_states] if self.return_state else merged
