"""A graph of layers as the plain values of `Model.get_config`, and back.

A tensor is written as [its layer's name, which of that layer's calls in the model made it, which output it is].
"""

from __future__ import annotations

import collections
import copy
import json
from collections.abc import Callable, Mapping
from typing import Any

from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.nodes import Node, only
from graphjit.library.keras.engine.topology import Topology
from graphjit.util import logs, nest


def _is_model(layer: Any) -> bool:
    """Keras counts a model's own inputs and outputs as its first call."""
    return hasattr(layer, "_keras_topology")


def _plain_arguments(node: Node) -> dict[str, Any]:
    arguments = node.arguments or {}
    try:
        json.dumps(arguments)
    except TypeError:
        logs.warning(
            "The config leaves out the arguments that layer %s was called with: %s", node.layer.name, arguments
        )
        return {}
    return arguments


def describe(topology: Topology) -> dict[str, Any]:
    calls = collections.defaultdict(list)
    for node in topology.nodes:
        calls[node.layer].append(node)
    for layer, nodes in calls.items():
        order = {node: position for position, node in enumerate(layer._inbound_nodes)}
        nodes.sort(key=lambda node: order.get(node, -1))

    def references(structure: Any, sources: list[Any], positions: list[int], *more: Any) -> Any:
        if outside := [node.layer.name for node in sources if node not in topology.depths]:
            raise ValueError(
                f"The model has no config, since a loss or a metric needs {outside[0]}, which is not in it"
            )
        flat = [
            [node.layer.name, calls[node.layer].index(node) + _is_model(node.layer), position, *more]
            for node, position in zip(sources, positions)
        ]
        return nest.pack_sequence_as(structure, flat) if nest.is_nested(structure) else flat

    def inbound(node: Node) -> Any:
        return references(node.input_tensors, node.sources, nest.flatten(node.tensor_indices), _plain_arguments(node))

    def ends(structure: Any, nodes: list[Node]) -> Any:
        pairs = zip(nest.flatten(structure), nodes)
        positions = [[id(y) for y in nest.flatten(node.output_tensors)].index(id(x)) for x, node in pairs]
        return references(structure, nodes, positions)

    layers = [
        {"name": layer.name}
        | configs.serialize(layer)
        | {"inbound_nodes": [inbound(n) for n in calls[layer] if n.sources]}
        for layer in topology.layers
    ]
    inputs, outputs = ends(topology.inputs, topology.starts), ends(topology.outputs, topology.ends)
    return configs.copied({"layers": layers, "input_layers": inputs, "output_layers": outputs})


def _each_reference(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _each_reference(function, item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        raise ValueError(f"Improperly formatted model config: {value!r} does not stand for a tensor")
    if len(value) in (3, 4) and isinstance(value[0], str):
        return function(value)
    return type(value)(_each_reference(function, item) for item in value)


def _references(value: Any) -> list[Any]:
    found: list[Any] = []
    _each_reference(found.append, value)
    return found


def rebuild(config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None) -> tuple[Any, Any, list[Node]]:
    """Makes the layers and calls them. Gives the inputs, the outputs, and the node of each call."""
    layers = {entry["name"]: configs.deserialize(entry, custom_objects) for entry in config["layers"]}
    waiting = {entry["name"]: collections.deque(entry["inbound_nodes"]) for entry in config["layers"]}
    made = {name: [] if _is_model(layer) else list(layer._inbound_nodes) for name, layer in layers.items()}
    wanted = _references([[list(calls) for calls in waiting.values()], config["output_layers"]])
    # Later versions of Keras count from zero for a model that has no inputs of its own.
    from_one = {name for name, layer in layers.items() if _is_model(layer)} - {
        each[0] for each in wanted if not each[1]
    }

    def node_at(reference: Any) -> Node | None:
        if (name := reference[0]) not in layers:
            raise ValueError(f"The model's config refers to a layer {name} that it does not have")
        index = reference[1] - (name in from_one)
        return made[name][index] if 0 <= index < len(made[name]) else None

    def tensor_at(reference: Any) -> Any:
        outputs = [] if (node := node_at(reference)) is None else nest.flatten(node.output_tensors)
        if not 0 <= reference[2] < len(outputs):
            raise ValueError(f"The model's config refers to an output that layer {reference[0]} does not have")
        return outputs[reference[2]]

    nodes: list[Node] = []
    while any(waiting.values()):
        count = len(nodes)
        for name, calls in waiting.items():
            while calls and all(map(node_at, references := _references(calls[0]))):
                arguments = copy.deepcopy(references[0][3]) if references[0][3:] else {}
                inputs = only(_each_reference(tensor_at, calls.popleft()))
                with configs.naming_layer(name):
                    layers[name](inputs, **arguments)
                made[name].append(layers[name]._inbound_nodes[-1])
                nodes.append(made[name][-1])
        if len(nodes) == count:
            stuck = next(name for name, calls in waiting.items() if calls)
            raise ValueError(f"The model's config gives layer {stuck} an input that nothing computes")
    positions = {layer: position for position, layer in enumerate(layers.values())}
    nodes.sort(key=lambda node: positions[node.layer])
    inputs, outputs = (_each_reference(tensor_at, config[key]) for key in ("input_layers", "output_layers"))
    return inputs, outputs, nodes
