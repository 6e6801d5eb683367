"""Copies of a model that have new layers, and so new weights."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any

from graphjit.library.keras import backend, optimizers
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.input_layer import Input, InputLayer
from graphjit.library.keras.engine.lookup import CustomObjectScope
from graphjit.library.keras.engine.nodes import Node, node_of, only
from graphjit.library.keras.metrics import clone_metrics
from graphjit.library.keras.models import Model, Sequential
from graphjit.util import nest

_LayerFunction = Callable[[Any], Any]


def share_weights(layer: Layer) -> Layer:
    return layer


def _clone_layer(layer: Any) -> Any:
    return type(layer).from_config(layer.get_config())


def clone_model(model: Any, input_tensors: Any = None, clone_function: _LayerFunction | None = None) -> Any:
    """The same graph of layers, on new Inputs or on the given tensors. `clone_function` makes each new layer."""
    clone = _clone_sequential_model if isinstance(model, Sequential) else _clone_functional_model
    return clone(model, input_tensors, _clone_layer if clone_function is None else clone_function)


def _check(model: Any, kind: type, layer_fn: Any) -> None:
    if not isinstance(model, kind):
        raise ValueError(f"Expected `model` argument to be a `{kind.__name__}` instance, but got {model!r}")
    if not callable(layer_fn):
        raise ValueError(f"Expected `layer_fn` argument to be a callable, but got {layer_fn!r}")


def _as_input(x: Any, name: str) -> Any:
    return Input(tensor=x, name=f"input_wrapper_for_{name}") if node_of(x) is None else x


def _clone_functional_model(model: Any, input_tensors: Any = None, layer_fn: _LayerFunction = _clone_layer) -> Model:
    _check(model, Model, layer_fn)
    if isinstance(model, Sequential) or not model._is_graph_network:
        kind = "`Sequential` instance" if isinstance(model, Sequential) else "subclass model"
        raise ValueError(f"Expected `model` argument to be a functional `Model` instance, but got a {kind} instead")
    if input_tensors is None:
        inputs = [_clone_layer(layer).output for layer in model._input_layers]
    else:
        inputs = list(map(_as_input, model._in_order(input_tensors), model.input_names))
    new_layer, nodes = functools.cache(layer_fn), list[Node]()

    def call_new(layer: Layer, *args: Any, **kwargs: Any) -> Any:
        outputs = new_layer(layer)(*args, **kwargs)
        nodes.append(nest.flatten(outputs)[0]._keras_call)
        return outputs

    outputs = model._keras_topology.repeat(inputs, stand_in=lambda layer: functools.partial(call_new, layer))
    clone = Model(nest.pack_sequence_as(model._nested_inputs, inputs), outputs, name=model.name)
    clone._take_in(nodes)
    return clone


def _clone_sequential_model(model: Any, input_tensors: Any = None, layer_fn: _LayerFunction = _clone_layer) -> Any:
    _check(model, Sequential, layer_fn)
    if input_tensors is None:
        start = [_clone_layer(layer) for layer in model._layers if isinstance(layer, InputLayer)]
    elif len(given := nest.flatten(input_tensors)) != 1:
        raise ValueError(f"To clone a `Sequential` model, give at most one tensor as its input, not {len(given)}")
    elif not isinstance((start := [_as_input(given[0], given[0].op.name)])[0]._keras_call.layer, InputLayer):
        raise ValueError("Cannot clone a `Sequential` model on the output of a layer. Use the functional API instead")
    new_layer = functools.cache(layer_fn)
    return Sequential([*start, *map(new_layer, model._keras_chain)], model.name)


def _unbuilt_twin(model: Any) -> Any:
    """A subclassed model cannot be made again from a config, so its attributes are copied, with new layers."""
    if model._own_weights(True) + model._own_weights(False) and "build" not in vars(type(model)):
        raise ValueError(f"Model {model.name} cannot be cloned, since its constructor makes variables")

    @functools.cache
    def new_layer(layer: Any) -> Any:
        is_subclassed = isinstance(layer, Model) and not (layer._is_graph_network or isinstance(layer, Sequential))
        return _unbuilt_twin(layer) if is_subclassed else _clone_layer(layer)

    def renewed(value: Any) -> Any:
        if not any(isinstance(leaf, Layer) for leaf in nest.flatten(value)):
            return copy.copy(value) if type(value) in (list, dict) else value
        return nest.map_structure(lambda leaf: new_layer(leaf) if isinstance(leaf, Layer) else leaf, value)

    twin = object.__new__(type(model))
    Model.__init__(twin, name=model.name, trainable=model.trainable, dtype=model.dtype)
    for name, value in vars(model).items():
        if not (name.startswith("_keras") or name in vars(twin) or hasattr(Model, name)):
            vars(twin)[name] = renewed(value)
    return twin


def in_place_subclassed_model_state_restoration(model: Model) -> None:
    """Does nothing, since `clone_and_build_model` leaves the original as it was."""


def clone_and_build_model(
    model: Any, input_tensors: Any = None, target_tensors: Any = None, custom_objects: Any = None,
    compile_clone: bool = True, in_place_reset: bool = False, optimizer_iterations: Any = None,
    optimizer_config: dict[str, Any] | None = None,
) -> Any:  # fmt: skip
    """A clone in the default graph, compiled as the model is. A subclassed model needs `in_place_reset`."""
    if compile_clone and not model.optimizer:
        raise ValueError("compile_clone is True, but the original model has not been compiled")
    with CustomObjectScope(custom_objects or {}):
        if isinstance(model, Sequential) and isinstance(input_tensors, dict) and not model._is_graph_network:
            clone = clone_model(model)  # its first layer takes a dict of features
        elif model._is_graph_network or isinstance(model, Sequential):
            clone = clone_model(model, input_tensors)
        elif in_place_reset:
            clone = _unbuilt_twin(model)
        else:
            raise ValueError("This model is a subclassed model, which is cloned only if `in_place_reset` is True")
        if not clone.inputs and input_tensors is not None:
            clone._set_inputs(only(list(input_tensors)) if isinstance(input_tensors, tuple) else input_tensors)
        elif not clone.inputs and getattr(model, "_build_input_shape", None):
            dtype = model.inputs[0].dtype if model.inputs else None
            clone._set_inputs(backend.placeholder(model._build_input_shape, dtype=dtype))
        if compile_clone:
            clone.compile(
                _new_optimizer(model.optimizer, optimizer_iterations, optimizer_config), model.loss,
                clone_metrics(model._compile_metrics), model.loss_weights, model.sample_weight_mode,
                clone_metrics(model._compile_weighted_metrics), target_tensors,
            )  # fmt: skip
    return clone


def _new_optimizer(original: Any, iterations: Any, config: dict[str, Any] | None) -> Any:
    if isinstance(original, optimizers.TFOptimizer):
        return optimizers.TFOptimizer(original.optimizer, iterations)
    optimizer = type(original).from_config(config or original.get_config())
    if iterations is not None:
        optimizer.iterations = iterations
    return optimizer
