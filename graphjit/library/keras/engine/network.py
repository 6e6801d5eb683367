"""Model: a layer made of layers, given by its inputs and outputs or by a subclass's `call`. It has no `fit`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from graphjit.graph import Tensor
from graphjit.library.keras import backend
from graphjit.library.keras.engine.base_layer import Layer, distinct
from graphjit.library.keras.engine.calls import Call, following
from graphjit.library.keras.engine.topology import Topology
from graphjit.util import nest

_TRAIN = "call the model on tensors, and minimize a loss with one of tf.train's optimizers"
_SAVE = "use tf.train.Saver, or get_weights and set_weights"


def _left_out(name: str, advice: str) -> Callable[..., NoReturn]:
    def method(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"graphjit leaves out Keras' Model.{name}: {advice}")

    return method


def _single(items: Any) -> Any:
    return items[0] if isinstance(items, list | tuple) and len(items) == 1 else items


class Model(Layer):
    inputs: Any = None
    outputs: Any = None
    _keras_topology: Topology | None = None
    _keras_is_building = False

    def __init__(self, inputs: Any = None, outputs: Any = None, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        if inputs is None and outputs is None:
            return
        if not all(isinstance(x, Tensor) for x in nest.flatten([inputs, outputs])):
            raise ValueError(f"A Model's inputs and outputs must be tensors, not {inputs!r} and {outputs!r}")
        self._connect(_single(inputs), _single(outputs))
        self._keras_topology = Topology(self.inputs, self.output)

    def _connect(self, inputs: Any, outputs: Any) -> None:
        self.inputs, self.outputs, self.built = nest.flatten(inputs), nest.flatten(outputs), True
        self._keras_calls[:1] = [Call(self, inputs, (), {}, outputs)]

    def _sublayers(self) -> list[Any]:
        return distinct([*(self._keras_topology.layers if self._keras_topology else ()), *super()._sublayers()])

    @property
    def layers(self) -> list[Any]:
        return self._sublayers()

    def get_layer(self, name: str | None = None, index: int | None = None) -> Any:
        for position, layer in enumerate(self.layers):
            if layer.name == name if index is None else index in (position, position - len(self.layers)):
                return layer
        raise ValueError(f"No such layer: {name if index is None else index}")

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError("Of the models, only a Sequential has a config; build another with the same code")

    def _with_nested(self, trainable: bool, attribute: str) -> list[Any]:
        return self._gathered(attribute) + self._own_weights(trainable)

    @property
    def weights(self) -> list[Any]:
        return distinct(self._gathered("weights") + self._own_weights(True) + self._own_weights(False))

    def _relevant(self, entries: list[tuple[Any, bool]]) -> list[Any]:
        """Leaves out what comes from calls of its layers in other models."""
        inputs = [x for call in self._keras_calls for x in nest.flatten(call.inputs) if isinstance(x, Tensor)]
        reached = set(following(entries, inputs))
        return [item for item, conditional in entries if not (conditional and inputs) or item in reached]

    def reset_states(self) -> None:
        for layer in self.layers:
            if hasattr(layer, "reset_states") and (layer.stateful or isinstance(layer, Model)):
                layer.reset_states()

    # Calling

    def _build_for(self, inputs: Any) -> None:
        self._keras_is_building = True
        super()._build_for(inputs)
        self._keras_is_building = False

    def build(self, input_shape: Any) -> None:
        """Makes the layers' variables, by calling the model on placeholders."""
        if not (self.built or self._keras_is_building):
            self.call(self._placeholders(input_shape))
        self.built = True

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if self._keras_topology is None:
            raise NotImplementedError(f"{type(self).__name__} is a subclass of Model, so it must define call")
        given = self._in_order(inputs)
        for x, own_mask in zip(given, nest.flatten(mask)):
            if own_mask is not None:
                x._keras_mask = own_mask
        return self._keras_topology.repeat(given, training)

    def _in_order(self, values: Any) -> list[Any]:
        if isinstance(values, dict) and not isinstance(self.input, dict):
            return [values[x._keras_call.layer.name] for x in self.inputs]
        if len(flat := nest.flatten(values)) != len(self.inputs):
            raise ValueError(f"Model {self.name} has {len(self.inputs)} inputs, but was given {len(flat)}")
        return flat

    def predict(self, x: Any, batch_size: int | None = None, verbose: int = 0, steps: int | None = None) -> Any:
        """The outputs for arrays, computed `batch_size` rows at a time in Keras' session."""
        if steps is not None:
            raise NotImplementedError("Model.predict takes arrays only; for a dataset, call the model on its tensors")
        arrays = self._arrays(x)
        size = batch_size or self.inputs[0].shape[0].value or 32
        starts = range(0, max(len(arrays[0]), 1), size)
        batches = [self._run([array[start : start + size] for array in arrays]) for start in starts]
        return _single([np.concatenate(parts) for parts in zip(*batches)])

    def predict_on_batch(self, x: Any) -> Any:
        return _single(self._run(self._arrays(x)))

    def _arrays(self, x: Any) -> list[np.ndarray]:
        if isinstance(x, list) and not (x and isinstance(x[0], np.ndarray)) and len(self.inputs or [0]) == 1:
            x = np.asarray(x)
        x = [np.asarray(part) for part in x] if isinstance(x, list | tuple) else x
        if self.inputs is None:

            def like(array: np.ndarray) -> Any:
                dtype = None if array.dtype.kind == "f" else array.dtype
                return backend.placeholder((None, *array.shape[1:]), dtype=dtype)

            inputs = nest.map_structure(like, _single(x))
            self.inputs, self.outputs = nest.flatten(inputs), nest.flatten(self(inputs))
        pairs = zip(map(np.asarray, self._in_order(x)), self.inputs)
        return [array[:, None] if array.ndim == 1 and fed.shape.rank == 2 else array for array, fed in pairs]

    def _run(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        carried = [op for layer in self._family() if layer.stateful for op in layer.get_updates_for(self.inputs)]
        return backend.get_session(self.inputs).run([self.outputs, carried], dict(zip(self.inputs, arrays)))[0]

    def summary(self, line_length: int | None = None, positions: Any = None, print_fn: Any = None) -> None:
        """Prints a table of the layers. `positions` are the columns' ends, in characters or as fractions."""
        if not self.built:
            raise ValueError(f"Model {self.name} is not built yet: call it, or give its first layer an input_shape")
        width, show = line_length or 65, print_fn or print
        ends = [int(end * width if end <= 1 else end) for end in positions or (0.45, 0.85, 1)]

        def row(*fields: Any) -> str:
            line = ""
            for field, end in zip(fields, ends):
                line = f"{line[:-1]} {field}" if line else str(field)
                line = line[:end].ljust(end)
            return line

        lines = [f'Model: "{self.name}"', "_" * width, row("Layer (type)", "Output Shape", "Param #"), "=" * width]
        for layer in self.layers:
            count = sum(weight.shape.num_elements() for weight in layer.weights)
            title = f"{layer.name} ({type(layer).__name__})"
            lines += [row(title, getattr(layer, "output_shape", "?"), count), "_" * width]
        total, trainable = self.count_params(), sum(weight.shape.num_elements() for weight in self.trainable_weights)
        lines[-1:] = ["=" * width, f"Total params: {total:,}", f"Trainable params: {trainable:,}"]
        for line in [*lines, f"Non-trainable params: {total - trainable:,}", "_" * width]:
            show(line)

    compile, fit, fit_generator, train_on_batch = (
        _left_out(name, _TRAIN) for name in ("compile", "fit", "fit_generator", "train_on_batch")
    )
    evaluate, evaluate_generator, test_on_batch = (
        _left_out(name, _TRAIN) for name in ("evaluate", "evaluate_generator", "test_on_batch")
    )
    save, save_weights, load_weights, to_json = (
        _left_out(name, _SAVE) for name in ("save", "save_weights", "load_weights", "to_json")
    )
