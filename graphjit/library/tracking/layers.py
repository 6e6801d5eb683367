"""The dependencies of layers, models and RNN cells, under the names that TensorFlow's have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from graphjit.library.keras.engine.input_layer import InputLayer
from graphjit.library.keras.engine.network import Network
from graphjit.library.keras.engine.sequential import Stack
from graphjit.library.tracking.base import attribute_references, links_of, references
from graphjit.library.variables import Variable
from graphjit.library.variables.parts import part_of

_WEIGHT_LISTS = ("_trainable_weights", "_non_trainable_weights")


def _weights(layer: Any) -> Iterator[tuple[str, Any]]:
    """Those from `add_weight`, by the name that it was given."""
    scope = getattr(getattr(layer, "_scope", None), "name", "")
    for weight in (weight for name in _WEIGHT_LISTS for weight in vars(layer).get(name, ())):
        if isinstance(weight, Variable) and part_of(weight) is None:
            yield weight._given_name.removeprefix(f"{scope}/"), weight


def _numbered_layers(model: Any) -> list[tuple[str, Any]]:
    """A second numbering counts only layers with weights, so that adding one without keeps checkpoints valid."""
    layers, is_connected = list(model.layers), not isinstance(model, Stack)
    if model.inputs and not is_connected:
        first = getattr(getattr(model.inputs[0], "_keras_call", None), "layer", None)
        is_connected = isinstance(first, InputLayer)
        layers[:0] = [first] * is_connected
    plain = [(f"layer-{number}", layer) for number, layer in enumerate(layers)]
    holders = (x for x in layers if (x.built or not isinstance(x, Network)) and x.weights)  # an unbuilt model raises
    weighted = [(f"layer_with_weights-{k}", layer) for k, layer in enumerate(holders)]
    # The first name goes into the keys. TensorFlow numbers a Sequential without an input before it has weights.
    return weighted + plain if is_connected else plain + weighted


def _attributes(layer: Any) -> Iterator[tuple[str, Any]]:
    own = (*_WEIGHT_LISTS, *(("states", "_states") if "cell" in vars(layer) else ()))
    return (item for item in attribute_references(layer) if item.name not in own and not item.name.startswith("_keras"))


def _cells(layer: Any) -> Iterator[tuple[str, Any]]:
    """The layers of `tf.layers` and `tf.nn.rnn_cell` do not track their attributes, but a wrapper has its cells."""
    if isinstance(cells := vars(layer).get("_cells"), list | tuple):
        yield from references((f"cell-{number}", cell) for number, cell in enumerate(cells))
    yield from references([("cell", vars(layer).get("_cell"))])


def _weights_of_cells(layer: Any) -> Iterator[Any]:
    for _, cell in _cells(layer):
        yield from (weight for _, weight in _weights(cell))
        yield from _weights_of_cells(cell)


def layer_dependencies(layer: Any) -> dict[str, Any]:
    if not layer._keras_style:
        cells = dict(_cells(layer))
        theirs = set(_weights_of_cells(layer))  # which a wrapper lists again
        return {name: x for name, x in _weights(layer) if x not in theirs} | links_of(layer).declared | cells
    named = dict(_weights(layer)) | links_of(layer).declared
    if isinstance(layer, Stack) or (isinstance(layer, Network) and layer._keras_topology is not None):
        named.update(_numbered_layers(layer))
    named.update(_attributes(layer))
    if {"forward_layer", "backward_layer"} <= named.keys():  # TensorFlow's assert_consumed wants just these objects
        named.pop("layer", None)
        named["_layers"] = [named["forward_layer"], named["backward_layer"]]
    return named
