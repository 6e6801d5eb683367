"""The calls of layers that lead from a model's inputs to its outputs, which can be made again from other inputs."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from typing import Any

from graphjit.graph import is_tensor
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.calls import accepts, distinct
from graphjit.library.keras.engine.nodes import Node
from graphjit.util import nest


def _search(ends: Iterable[Node], enters: Callable[[Node], bool]) -> tuple[list[Node], list[Node]]:
    """The nodes behind `ends`: in the order in which they are met, and with each after its sources."""
    met: dict[Node, None] = {}
    finished = []
    pending: list[tuple[Any, bool]] = [(node, False) for node in reversed(list(ends))]
    while pending:
        node, is_explored = pending.pop()
        if is_explored:
            finished.append(node)
        elif node not in met and enters(node):
            met[node] = None
            pending += [(node, True), *((source, False) for source in reversed(node.sources))]
    return list(met), finished


class Topology:
    """`layers` are in Keras' order, on which files of weights depend: the farthest from the outputs come first."""

    def __init__(self, inputs: Any, outputs: Any) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.starts: list[Node] = [x._keras_call for x in nest.flatten(inputs)]
        self.ends: list[Node] = [y._keras_call for y in nest.flatten(outputs)]
        met, finished = _search(self.ends, lambda node: True)
        for node in met:
            if not node.sources and node not in self.starts:
                needed = nest.flatten(node.output_tensors)[0]
                raise ValueError(f"Graph disconnected: cannot obtain value for {needed} at layer {node.layer.name}")
        self.depths: dict[Node, int] = {}  # each node's longest way to an output
        layer_depths: dict[Layer, int] = {}
        for node in reversed(finished):
            depth = max(self.depths.get(node, 0), layer_depths.get(node.layer, 0))
            self.depths[node] = layer_depths[node.layer] = depth
            for source in node.sources:
                self.depths[source] = max(self.depths.get(source, 0), depth + 1)
        unused = [node for node in self.starts if node not in self.depths]
        self.depths |= dict.fromkeys(unused, 0)
        self.nodes = sorted(self.depths, key=lambda node: -self.depths[node])  # each after its sources
        layers = distinct(node.layer for node in unused + met)
        self.layers: list[Layer] = sorted(layers, key=lambda layer: -layer_depths.get(layer, 0))
        self._check_layers()

    def _check_layers(self) -> None:
        for name, count in collections.Counter(layer.name for layer in self.layers).items():
            if count > 1:
                raise ValueError(
                    f'The name "{name}" is used {count} times in the model. All layer names should be unique.'
                )

    def add(self, end: Node) -> None:
        """Adds a call that no output needs, such as that of a loss, with the calls that lead to it.

        As in TensorFlow, that brings no new inputs or weights into the model.
        """

        def enters(node: Node) -> bool:
            is_harmless = node is end or node.layer in self.layers or (node.sources and not node.layer.weights)
            return node not in self.depths and bool(is_harmless)

        for node in _search([end], enters)[1]:
            self.depths[node] = min([0, *(self.depths.get(source, 0) for source in node.sources)]) - 1
            self.nodes.append(node)
            self.layers += [node.layer] * (node.layer not in self.layers)

    def repeat(self, inputs: list[Any], training: Any = None, stand_in: Callable[[Layer], Any] | None = None) -> Any:
        """The outputs for other inputs. `stand_in` gives what is called in a layer's place."""
        values = {id(old): new for old, new in zip(nest.flatten(self.inputs), inputs)}

        def now(x: Any) -> Any:
            return values.get(id(x), x)

        for node in self.nodes:
            if node in self.starts or not all(id(x) in values for x in nest.flatten(node.input_tensors)):
                continue
            x = nest.map_structure(now, node.input_tensors)
            arguments = {name: _mapped(now, value) for name, value in (node.arguments or {}).items()}
            if training is not None and accepts(node.layer.call, "training"):
                arguments.setdefault("training", training)
            layer = node.layer if stand_in is None else stand_in(node.layer)
            outputs = layer(*x, **arguments) if node.is_spread else layer(x, **arguments)
            values.update(zip(map(id, nest.flatten(node.output_tensors)), nest.flatten(outputs)))
        return nest.map_structure(now, self.outputs)


def _mapped(function: Callable[[Any], Any], value: Any) -> Any:
    return nest.map_structure(function, value) if any(map(is_tensor, nest.flatten(value))) else value
