"""The base class of all layers: objects that make their variables on the first call, and use them on every call.

A Keras layer ignores variable scopes: its variables are resource variables, named by the name scope of its first call.
Its losses and updates join no collection. Layers and variables among its attributes count as its own.
`tf.layers.Layer` overrides each of these rules.
"""

from __future__ import annotations

import contextlib
import inspect
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from graphjit.graph import TensorShape, as_dtype, as_shape, graph_of, is_tensor, name_scope
from graphjit.library.keras import backend, constraints, initializers, regularizers
from graphjit.library.keras.backend.state import graph_state, track_variable
from graphjit.library.keras.engine import configs, naming
from graphjit.library.keras.engine.calls import (
    accepts,
    apart_from_inputs,
    as_inputs,
    distinct,
    in_call,
    is_in_call,
    mask_of,
)
from graphjit.library.keras.engine.nodes import Call, Connected, are_keras_tensors, record_call
from graphjit.library.keras.engine.side_results import SideResults
from graphjit.library.keras.engine.specs import check_inputs
from graphjit.library.module import Module
from graphjit.library.variables import Variable, VariableAggregation, VariableSynchronization
from graphjit.library.variables.variable import UpdatedVariable, is_trainable
from graphjit.ops import array, math
from graphjit.util import nest

_KEYWORDS = {"activity_regularizer", "batch_input_shape", "batch_size", "input_dim", "input_shape", "weights"}


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _is_weight(value: Any) -> bool:
    """The result of an assignment is a variable too, but no new one."""
    return isinstance(value, Variable) and not isinstance(value, UpdatedVariable)


def _track_variables(values: Iterable[Any]) -> None:
    """Keras' session also initialises the variables that a layer makes without `add_weight`."""
    for value in values:
        if _is_weight(value) and not vars(value).get("_keras_is_tracked"):
            track_variable(value)


def _placeholders(shapes: Any, dtypes: Iterator[Any]) -> Any:
    if isinstance(shapes, dict):
        return {key: _placeholders(shapes[key], dtypes) for key in sorted(shapes)}
    if isinstance(shapes, list | tuple) and shapes and isinstance(shapes[0], list | tuple | dict | TensorShape):
        return nest.sequence_like(shapes, [_placeholders(shape, dtypes) for shape in shapes])
    return backend.placeholder(shapes, dtype=next(dtypes))


def _adopt_ops(inputs: Any) -> None:
    """Makes layers of the plain ops between Keras tensors and these inputs."""
    if not is_in_call() and graph_state().has_inputs and not are_keras_tensors(inputs):
        from graphjit.library.keras.engine.op_layers import create_keras_history  # which are themselves layers

        create_keras_history(inputs)


class Layer(Connected, SideResults, Module):
    """A subclass makes its variables in `build`, with `add_weight`, and its ops in `call`."""

    supports_masking = stateful = _dynamic = False
    _batch_input_shape: tuple[Any, ...] | None = None
    _keras_style = True  # False in the layers of `tf.layers`
    _TF_MODULE_IGNORED_PROPERTIES = frozenset({"_keras_calls", "_keras_initial_weights", "_keras_metrics"})
    _marks_own_masks = False  # whether `call` gives outputs that have their masks, so that `compute_mask` is not needed
    _keras_is_probing = False
    _scope_name = property(lambda self: self.name)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        configs.register(cls)

    def __init__(
        self, trainable: bool = True, name: Any = None, dtype: Any = None, dynamic: bool = False, **kwargs: Any
    ) -> None:
        if unknown := sorted(kwargs.keys() - _KEYWORDS):
            raise TypeError(f"{type(self).__name__} has no argument named {unknown[0]!r}")
        self._trainable, self.built, self._dynamic = trainable, False, dynamic
        self.activity_regularizer = regularizers.get(kwargs.get("activity_regularizer"))
        self.input_spec: Any = None
        if kwargs.get("input_dim") is not None:
            kwargs.setdefault("input_shape", (kwargs["input_dim"],))
        if kwargs.get("batch_input_shape") is not None:
            self._batch_input_shape = tuple(kwargs["batch_input_shape"])
        elif kwargs.get("input_shape") is not None:
            self._batch_input_shape = (kwargs.get("batch_size"), *kwargs["input_shape"])
        # Programs' subclasses use these four private names, so they are TensorFlow's.
        self._name = self._choose_name(name)
        self._dtype = None if dtype is None else as_dtype(dtype).base_dtype.name
        self._trainable_weights: list[Any] = []
        self._non_trainable_weights: list[Any] = []
        # The search for nested layers and variables skips attributes that start with `_keras_`.
        self._keras_initial_weights = kwargs.get("weights")
        self._keras_calls: list[Call] = []
        self._keras_losses, self._keras_updates, self._keras_metrics, self._keras_metric_results = [], [], {}, []

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if not name.startswith("_keras_"):
            _track_variables(_leaves(value))

    def _choose_name(self, given: Any) -> str:
        return given or naming.unique_name(naming.snake_case(type(self).__name__))

    @property
    def name(self) -> str:
        return self._name

    @property
    def dtype(self) -> str | None:
        """The name of the variables' default dtype. If none was given, it is that of the first input."""
        return self._dtype

    @property
    def dynamic(self) -> bool:
        return self._dynamic or any(layer.dynamic for layer in self._sublayers())

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments as plain values. A subclass adds its own."""
        config = configs.entries(self, "name", "trainable", "dtype")
        return config if self._batch_input_shape is None else config | {"batch_input_shape": self._batch_input_shape}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config)

    # Nested layers and weights

    def _held(self, kind: type) -> list[Any]:
        values = [value for name, value in vars(self).items() if not name.startswith("_keras_")]
        return distinct(leaf for leaf in _leaves(values) if isinstance(leaf, kind) and leaf is not self)

    def _is_constructed(self) -> bool:
        """Programs' RNN cells often skip the base class's constructor."""
        return "_keras_calls" in vars(self)

    def _sublayers(self) -> list[Any]:
        return [layer for layer in self._held(Layer) if layer._is_constructed()]

    @property
    def _layers(self) -> list[Any]:
        return vars(self)["_layers"] if "_layers" in vars(self) else self._sublayers()

    @_layers.setter
    def _layers(self, layers: list[Any]) -> None:
        """Subclasses often keep their layers under this name."""
        vars(self)["_layers"] = layers

    def _gathered(self, attribute: str) -> list[Any]:
        holders = [*self._sublayers(), *self._other_holders()]
        return [item for holder in holders for item in getattr(holder, attribute)]

    def _other_holders(self) -> list[Any]:
        """The attributes that have weights without being layers, such as templates."""
        found = [x for x in self._held(object) if hasattr(type(x), "trainable_weights") and not isinstance(x, Layer)]
        return [x for x in found if hasattr(type(x), "non_trainable_weights") and hasattr(type(x), "weights")]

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
        return [v for v in self._held(Variable) if _is_weight(v) and declared.get(id(v), v.trainable) == trainable]

    def _with_nested(self, trainable: bool, attribute: str) -> list[Any]:
        return self._own_weights(trainable) + self._gathered(attribute)

    @property
    def trainable_weights(self) -> list[Any]:
        return distinct(self._with_nested(True, "trainable_weights")) if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Any]:
        frozen = [] if self.trainable else self._with_nested(True, "trainable_weights")
        return distinct(frozen + self._with_nested(False, "non_trainable_weights"))

    @property
    def weights(self) -> list[Any]:
        return self.trainable_weights + self.non_trainable_weights

    variables = property(lambda self: self.weights)
    trainable_variables = property(lambda self: self.trainable_weights)
    non_trainable_variables = property(lambda self: self.non_trainable_weights)

    def count_params(self) -> int:
        if not self.built:
            raise ValueError(f"Layer {self.name} has no parameters to count until it is built")
        return sum(weight.shape.num_elements() for weight in self.weights)

    def _configure_weight(self, role: str, initializer: Any, regularizer: Any, constraint: Any) -> None:
        """Sets the attributes `<role>_initializer`, `_regularizer` and `_constraint`, from objects or their names."""
        setattr(self, f"{role}_initializer", initializers.get(initializer))
        setattr(self, f"{role}_regularizer", regularizers.get(regularizer))
        setattr(self, f"{role}_constraint", constraints.get(constraint))

    def _add_configured(self, name: str, shape: Any, role: str | None = None, **overrides: Any) -> Any:
        """A weight with what `_configure_weight` set for its role, which by default is its name."""
        options = {what: getattr(self, f"{role or name}_{what}") for what in configs.WEIGHT_OPTIONS}
        return self.add_weight(name, shape, **options | overrides)

    def add_weight(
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
        # As in TensorFlow 1.14, a layer that is not trainable still adds to the graph's trainable variables.
        variable = Variable(
            lambda: make(sizes, dtype=dtype), trainable, collections, name=name, dtype=dtype,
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

    def add_variable(self, *args: Any, **kwargs: Any) -> Any:
        return self.add_weight(*args, **kwargs)

    def get_weights(self) -> list[np.ndarray]:
        return backend.batch_get_value(self.weights)

    def set_weights(self, weights: Any) -> None:
        expected, given = [tuple(v.shape.as_list()) for v in self.weights], [np.shape(w) for w in weights]
        if expected != given:
            raise ValueError(f"Layer {self.name} has weights of the shapes {expected}, but was given {given}")
        backend.batch_set_value(zip(self.weights, weights))

    # Calling

    def build(self, input_shape: Any) -> None:
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return inputs

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask if self.supports_masking else None

    def compute_output_shape(self, input_shape: Any) -> Any:
        """Found by calling the layer on placeholders."""
        with self._probing(input_shape) as inputs:
            return nest.map_structure(lambda y: y.shape, self(inputs))

    @contextlib.contextmanager
    def _probing(self, shapes: Any, dtypes: Iterable[Any] = ()) -> Iterator[Any]:
        """Gives placeholders to call the layer on. The losses, updates and metrics that need them are dropped."""
        inputs = _placeholders(shapes, itertools.chain(dtypes, itertools.repeat(self.dtype)))
        before = {layer: vars(layer).get("_keras_is_probing", False) for layer in self._family()}
        for layer in before:
            layer._keras_is_probing = True
        try:
            yield inputs
        finally:
            for layer, was_probing in before.items():
                layer._keras_is_probing = was_probing
            self._forget_what_follows(inputs)

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if not self._is_constructed():
            raise RuntimeError(f"{type(self).__name__}.__init__ must call super().__init__()")
        if self._dynamic:
            raise NotImplementedError("A dynamic layer needs eager execution, which graphjit does not have")
        with graph_of([x for x in nest.flatten(inputs) if is_tensor(x)]).as_default():
            inputs = as_inputs(inputs)
            with name_scope(self.name):
                outputs = self._build_and_call(inputs, args, kwargs)
            self._set_initial_weights()
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)

    def _build_for(self, inputs: Any) -> None:
        flat = nest.flatten(inputs)
        if self._dtype is None and flat and is_tensor(flat[0]):
            self._dtype = flat[0].dtype.base_dtype.name
        shaped = all(hasattr(x, "shape") for x in flat)
        self.build(nest.map_structure(lambda x: x.shape, inputs) if shaped else None)
        _track_variables(self._held(Variable))
        self.built = True

    def _regularize_activity(self, outputs: Any) -> None:
        """Adds the regularizer's loss for each output, per example."""
        if self.activity_regularizer:
            with name_scope("ActivityRegularizer"):
                for output in nest.flatten(outputs):
                    loss = self.activity_regularizer(output)
                    if loss is not None:
                        self.add_loss(loss / math.cast(array.shape(output)[0], loss.dtype), inputs=True)

    def _build_and_call(self, inputs: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The steps of a call, once the caller has opened the layer's scope."""
        _adopt_ops([inputs, args])
        self._check_inputs(inputs)
        mask, extra = kwargs.get("mask"), {}
        by_position = dict(zip(list(inspect.signature(self.call).parameters)[1:], args)) if args else {}
        if mask is None and any(mask_of(x) is not None for x in nest.flatten(inputs)):
            mask = nest.map_structure(mask_of, inputs)
            if accepts(self.call, "mask") and "mask" not in by_position:
                extra["mask"] = mask
        with in_call():
            if not self.built:
                self._build_for(inputs)
            outputs = self.call(inputs, *args, **kwargs | extra)
            if outputs is None:
                raise ValueError(f"The call method of layer {self.name} returned None; it should return a Tensor")
            if self._keras_style or are_keras_tensors(inputs):
                outputs = apart_from_inputs(outputs, inputs)
            self._regularize_activity(outputs)
            self._mark_masks(inputs, outputs, mask)
        if are_keras_tensors(inputs):
            arguments = {name: value for name, value in kwargs.items() if name != "mask"}
            if are_keras_tensors(args):
                record_call(self, [inputs, *args], outputs, arguments).is_spread = True
            else:
                record_call(self, inputs, outputs, by_position | arguments)
        elif not self._keras_is_probing:
            self._keras_calls.append(Call(inputs, outputs))
        return outputs

    def _check_inputs(self, inputs: Any) -> None:
        check_inputs(self.input_spec, inputs, self.name)

    def _set_initial_weights(self) -> None:
        if self._keras_initial_weights is not None:
            self.set_weights(self._keras_initial_weights)
            self._keras_initial_weights = None

    def _mark_masks(self, inputs: Any, outputs: Any, mask: Any) -> None:
        flat = nest.flatten(outputs)
        is_done = self._marks_own_masks or all(mask_of(y) is not None for y in flat)
        masks = [] if is_done else nest.flatten(self.compute_mask(inputs, mask))
        for y, own_mask in zip(flat, masks + [None] * len(flat)):
            if hasattr(y, "__dict__"):  # also what stands for a tensor, such as a distribution
                vars(y)["_keras_mask"] = mask_of(y) if own_mask is None else own_mask
