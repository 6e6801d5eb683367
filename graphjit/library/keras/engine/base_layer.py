"""The base class of Keras layers.

Unlike a layer of `tf.layers`, it ignores variable scopes: its variables are resource variables, named by the name
scope of its first call. Its losses and updates join no collection. Layers and variables among its attributes count as
its own. Each output remembers the call that made it, from which a Model finds its layers.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from graphjit.graph import Tensor, TensorShape, as_dtype, as_shape, convert_to_tensor, graph_of, is_tensor, name_scope
from graphjit.library.keras import activations, backend, constraints, initializers, regularizers
from graphjit.library.keras.backend.state import track_variable
from graphjit.library.keras.engine import configs
from graphjit.library.layers import base
from graphjit.library.layers.base import following
from graphjit.library.layers.specs import check_inputs
from graphjit.library.variables import Variable, VariableAggregation, VariableSynchronization
from graphjit.library.variables.variable import is_trainable
from graphjit.ops import array
from graphjit.util import nest

_LOOKUPS = {
    "activation": activations.get, "initializer": initializers.get, "regularizer": regularizers.get,
    "constraint": constraints.get,
}  # fmt: skip


def resolved(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments, with each activation, initializer, regularizer and constraint as an object, not a name."""
    lookups = {name: _LOOKUPS.get(name.rpartition("_")[2]) for name in arguments}
    return {name: get(value) if (get := lookups[name]) else value for name, value in arguments.items()}


def distinct(items: Iterable[Any]) -> list[Any]:
    return list({id(item): item for item in items}.values())


def mask_of(x: Any) -> Any:
    return getattr(x, "_keras_mask", None)


def accepts(function: Callable[..., Any], name: str) -> bool:
    return name in inspect.signature(function).parameters


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


@dataclasses.dataclass(eq=False)
class Call:
    layer: Layer
    inputs: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: Any


class Layer(base.Layer):
    """A subclass makes its variables in `build`, with `add_weight`, and its ops in `call`."""

    supports_masking = stateful = False
    _batch_input_shape: tuple[Any, ...] | None = None
    _keras_arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        configs.register(cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        layer = super().__new__(cls)
        layer._keras_arguments = args, kwargs
        return layer

    def __init__(
        self, trainable: bool = True, name: Any = None, dtype: Any = None, dynamic: bool = False, **kwargs: Any
    ) -> None:
        if dynamic:
            raise NotImplementedError("A dynamic layer needs eager execution, which graphjit does not have")
        self._keras_initial_weights = kwargs.pop("weights", None)
        if (size := kwargs.pop("input_dim", None)) is not None:
            kwargs.setdefault("input_shape", (size,))
        super().__init__(trainable, name, dtype, **resolved(kwargs))
        if not name:  # Keras counts from zero, and leaves the zero out
            stem, _, count = self._name.rpartition("_")
            self._name = stem if count == "1" else f"{stem}_{int(count) - 1}"
        if kwargs.get("batch_input_shape") is not None:
            self._batch_input_shape = tuple(kwargs["batch_input_shape"])
        elif kwargs.get("input_shape") is not None:
            self._batch_input_shape = (kwargs.get("batch_size"), *kwargs["input_shape"])
        self._keras_calls: list[Call] = []
        self._keras_losses: list[tuple[Any, bool]] = []  # each with whether it depends on inputs
        self._keras_updates: list[tuple[Any, bool]] = []

    def _settings(self) -> dict[str, Any]:
        """The present values of the constructor's arguments."""
        settings = {"name": self.name, "trainable": self.trainable, "dtype": self.dtype}
        if self._batch_input_shape is not None:
            settings["batch_input_shape"] = self._batch_input_shape
        return settings | {name: getattr(self, name) for name in self._setting_names()}

    def _setting_names(self) -> list[str]:
        return [name for name in configs.setting_names(type(self)) if name != "dynamic" and hasattr(self, name)]

    def get_config(self) -> dict[str, Any]:
        return {name: configs.plain(name, value) for name, value in self._settings().items()}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: dict[str, Any] | None = None) -> Any:
        return cls(**configs.revived(config, custom_objects) if configs.is_built_in(cls) else config)

    # What it holds

    def _held(self, kind: type) -> list[Any]:
        values = [value for name, value in vars(self).items() if not name.startswith("_keras_")]
        return distinct(leaf for leaf in _leaves(values) if isinstance(leaf, kind) and leaf is not self)

    def _sublayers(self) -> list[Any]:
        return self._held(base.Layer)

    def _gathered(self, attribute: str) -> list[Any]:
        return [item for layer in self._sublayers() for item in getattr(layer, attribute)]

    @property
    def trainable(self) -> bool:
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        if "_trainable" in vars(self):
            for layer in self._sublayers():
                layer.trainable = value
        self._trainable = value

    def _own_weights(self, trainable: bool) -> list[Any]:
        declared = {id(v): False for v in self._non_trainable_weights} | {id(v): True for v in self._trainable_weights}
        return [v for v in self._held(Variable) if declared.get(id(v), v.trainable) == trainable]

    def _with_nested(self, trainable: bool, attribute: str) -> list[Any]:
        return self._own_weights(trainable) + self._gathered(attribute)

    @property
    def trainable_weights(self) -> list[Any]:
        return distinct(self._with_nested(True, "trainable_weights")) if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Any]:
        frozen = [] if self.trainable else self._with_nested(True, "trainable_weights")
        return distinct(frozen + self._with_nested(False, "non_trainable_weights"))

    def _add_configured(self, name: str, shape: Any) -> Any:
        """A weight whose initializer, regularizer and constraint are attributes that start with its name."""
        options = {what: getattr(self, f"{name}_{what}") for what in ("initializer", "regularizer", "constraint")}
        return self.add_weight(name, shape, **options)

    def add_weight(  # type: ignore[override]
        self, name: str | None = None, shape: Any = None, dtype: Any = None, initializer: Any = None,
        regularizer: Any = None, trainable: bool | None = None, constraint: Any = None, partitioner: Any = None,
        use_resource: bool | None = None, synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE, collections: Any = None,
    ) -> Any:  # fmt: skip
        if partitioner is not None:
            raise NotImplementedError("The variables of a Keras layer cannot be partitioned")
        dtype = as_dtype(dtype or self.dtype or backend.floatx()).base_dtype
        self._dtype = self._dtype or dtype.name
        sizes = as_shape(() if shape is None else shape).as_list()
        default = "glorot_uniform" if dtype.is_floating else "zeros"
        make = initializers.get(default if initializer is None else initializer)
        make = make() if isinstance(make, type) else make
        trainable = is_trainable(trainable, synchronization)
        variable = Variable(
            lambda: make(sizes, dtype=dtype), trainable and self.trainable, collections, name=name, dtype=dtype,
            constraint=constraints.get(constraint), use_resource=use_resource is None or use_resource,
            synchronization=synchronization, aggregation=aggregation,
        )  # fmt: skip
        (self._trainable_weights if trainable else self._non_trainable_weights).append(track_variable(variable))
        if (penalty := regularizers.get(regularizer)) is not None:

            def loss() -> Any:
                with variable.graph.as_default(), name_scope(f"{variable.op.name}/Regularizer"):
                    return penalty(variable)

            self.add_loss(loss)
        return variable

    def get_weights(self) -> list[np.ndarray]:
        return backend.batch_get_value(self.weights)

    def set_weights(self, weights: Any) -> None:
        expected, given = [tuple(v.shape.as_list()) for v in self.weights], [np.shape(w) for w in weights]
        if expected != given:
            raise ValueError(f"Layer {self.name} has weights of the shapes {expected}, but was given {given}")
        backend.batch_set_value(zip(self.weights, weights))

    # Losses and updates

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        """A function is called each time that `losses` is read."""
        self._keras_losses += [(loss, inputs is not None) for loss in nest.flatten(losses) if loss is not None]

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        for given in nest.flatten(updates):
            update = given() if callable(given) else given
            self._keras_updates.append((getattr(update, "op", update), inputs is not None))

    def _family(self, only_trainable: bool = False) -> list[Layer]:
        if only_trainable and not (self.trainable or self.stateful):
            return []
        nested = [layer._family(only_trainable) for layer in self._sublayers() if isinstance(layer, Layer)]
        return distinct([self, *(layer for family in nested for layer in family)])

    def _loss_entries(self) -> list[tuple[Any, bool]]:
        entries = [e for layer in self._family() for e in sorted(layer._keras_losses, key=lambda e: callable(e[0]))]
        made = [(loss() if callable(loss) else loss, conditional) for loss, conditional in entries]
        return [(convert_to_tensor(loss), conditional) for loss, conditional in made if loss is not None]

    def _update_entries(self) -> list[tuple[Any, bool]]:
        return [entry for layer in self._family(only_trainable=True) for entry in layer._keras_updates]

    def _relevant(self, entries: list[tuple[Any, bool]]) -> list[Any]:
        return [item for item, _ in entries]

    @property
    def losses(self) -> list[Any]:
        return self._relevant(self._loss_entries())

    @property
    def updates(self) -> list[Any]:
        return self._relevant(self._update_entries())

    def get_losses_for(self, inputs: Any) -> list[Any]:
        return following(self._loss_entries(), inputs)

    def get_updates_for(self, inputs: Any) -> list[Any]:
        return following(self._update_entries(), inputs)

    # Calling

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask if self.supports_masking else None

    def compute_output_shape(self, input_shape: Any) -> Any:
        """Found by calling the layer on placeholders."""
        outputs = self(self._placeholders(input_shape))
        self._keras_calls.pop()
        return nest.map_structure(lambda y: y.shape, outputs)

    def _placeholders(self, shapes: Any) -> Any:
        if isinstance(shapes, list) and shapes and isinstance(shapes[0], list | tuple | TensorShape):
            return [self._placeholders(shape) for shape in shapes]
        return backend.placeholder(shapes, dtype=self.dtype)

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if "_keras_calls" not in vars(self):
            raise RuntimeError(f"{type(self).__name__}.__init__ must call super().__init__()")
        with graph_of([x for x in nest.flatten(inputs) if is_tensor(x)]).as_default():
            inputs = nest.map_structure(base._as_input, inputs)
            flat = nest.flatten(inputs)
            mask = nest.map_structure(mask_of, inputs) if any(mask_of(x) is not None for x in flat) else None
            by_position = list(inspect.signature(self.call).parameters)[: 1 + len(args)]
            extra = {}
            if kwargs.get("mask") is not None:
                mask = kwargs["mask"]
            elif mask is not None and accepts(self.call, "mask") and "mask" not in by_position:
                extra["mask"] = mask
            with name_scope(self.name):
                check_inputs(self.input_spec, inputs, self.name)
                if not self.built:
                    self._build_for(inputs)
                outputs = self.call(inputs, *args, **kwargs | extra)
                if outputs is None:
                    raise ValueError(f"The call method of layer {self.name} returned None")
                # An output remembers one call, so an input cannot be an output as well.
                if any(y is x and is_tensor(y) for y in nest.flatten(outputs) for x in flat):
                    outputs = nest.map_structure(lambda y: _copy_if_among(y, flat), outputs)
                self._regularize_activity(outputs)
                self._remember(Call(self, inputs, args, kwargs, outputs), mask)
            if self._keras_initial_weights is not None:
                self.set_weights(self._keras_initial_weights)
                self._keras_initial_weights = None
        return outputs

    def _remember(self, call: Call, mask: Any = None) -> None:
        self._keras_calls.append(call)
        outputs = nest.flatten(call.outputs)
        masks = nest.flatten(self.compute_mask(call.inputs, mask))
        for y, own_mask in zip(outputs, masks + [None] * len(outputs)):
            if isinstance(y, Tensor):
                vars(y).update(_keras_call=call, _keras_mask=mask_of(y) if own_mask is None else own_mask)

    def _call_at(self, index: int) -> Call:
        if not self._keras_calls:
            raise AttributeError(f"Layer {self.name} has no input or output, since it has never been called")
        return self._keras_calls[index]

    def get_input_at(self, node_index: int) -> Any:
        return self._call_at(node_index).inputs

    def get_output_at(self, node_index: int) -> Any:
        return self._call_at(node_index).outputs

    input = property(lambda self: self.get_input_at(0))
    output = property(lambda self: self.get_output_at(0))
    input_shape = property(lambda self: nest.map_structure(backend.int_shape, self.input))
    output_shape = property(lambda self: nest.map_structure(backend.int_shape, self.output))


def _copy_if_among(y: Any, inputs: list[Any]) -> Any:
    return array.identity(y) if is_tensor(y) and any(y is x for x in inputs) else y


class InputLayer(Layer):
    """The start of a model: a new placeholder, or the given tensor."""

    def __init__(
        self, input_shape: Any = None, batch_size: int | None = None, dtype: Any = None, input_tensor: Any = None,
        sparse: bool = False, name: str | None = None, batch_input_shape: Any = None,
    ) -> None:  # fmt: skip
        if input_shape is not None and batch_input_shape is not None:
            raise ValueError("Give the shape of an input either with the batch size or without it, not both")
        dtype = dtype or (backend.floatx() if input_tensor is None else input_tensor.dtype)
        sizes = (input_shape,) if isinstance(input_shape, int) else input_shape
        super().__init__(
            name=name or f"input_{backend.get_uid('input')}", dtype=dtype, input_shape=sizes, batch_size=batch_size,
            batch_input_shape=batch_input_shape,
        )  # fmt: skip
        if input_tensor is None:
            input_tensor = backend.placeholder(self._batch_input_shape, None, dtype, sparse, self.name)
        self.built, self.sparse = True, sparse
        self._remember(Call(self, input_tensor, (), {}, input_tensor))

    def _settings(self) -> dict[str, Any]:
        shape = self._batch_input_shape or backend.int_shape(self.output)
        return {"batch_input_shape": shape, "dtype": self.dtype, "sparse": self.sparse, "name": self.name}


def Input(
    shape: Any = None, batch_size: int | None = None, name: str | None = None, dtype: Any = None, sparse: bool = False,
    tensor: Any = None, batch_shape: Any = None,
) -> Any:  # fmt: skip
    """The output of a new InputLayer. `shape` leaves out the batch size."""
    if shape is None and batch_shape is None and tensor is None:
        raise ValueError("An Input needs a shape or a tensor")
    return InputLayer(shape, batch_size, dtype, tensor, sparse, name, batch_shape).output
