"""The graph of layers: a node for each call of a layer on Keras tensors.

A Keras tensor is an `Input`, or the output of such a call. It remembers its node, from which a Model finds its layers.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphjit.library.keras import backend
from graphjit.library.keras.engine.calls import mask_of
from graphjit.util import nest


class KerasHistory(NamedTuple):
    layer: Any
    node_index: int
    tensor_index: int


def node_of(x: Any) -> Node | None:
    return getattr(x, "_keras_call", None)


def are_keras_tensors(values: Any) -> bool:
    flat = nest.flatten(values)
    return bool(flat) and all(node_of(x) is not None for x in flat)


def only(items: Any) -> Any:
    """The item of a list of one, and anything else as it is."""
    return items[0] if isinstance(items, list) and len(items) == 1 else items


class Call:
    """What went into a layer, and what came out."""

    def __init__(self, input_tensors: Any, output_tensors: Any) -> None:
        self.input_tensors, self.output_tensors = input_tensors, output_tensors

    def __deepcopy__(self, memo: dict[int, Any]) -> Call:
        return self  # like its tensors, it belongs to a graph

    input_shapes = property(lambda self: nest.map_structure(backend.int_shape, self.input_tensors))
    output_shapes = property(lambda self: nest.map_structure(backend.int_shape, self.output_tensors))


class Node(Call):
    """One call of a layer. `inbound_layers`, `node_indices` and `tensor_indices` have the structure of its inputs."""

    def __init__(
        self, outbound_layer: Any, inbound_layers: Any, node_indices: Any, tensor_indices: Any, input_tensors: Any,
        output_tensors: Any, arguments: dict[str, Any] | None = None,
    ) -> None:  # fmt: skip
        if isinstance(outbound_layer, list | tuple | dict):
            raise ValueError("`outbound_layer` should be a layer instance, not a list, a tuple or a dict")
        super().__init__(input_tensors, output_tensors)
        self.layer = self.outbound_layer = outbound_layer
        self.inbound_layers, self.node_indices, self.tensor_indices = inbound_layers, node_indices, tensor_indices
        self.arguments = arguments
        # A later call may take over a tensor, as a model does with its last layer's, so the sources are fixed now.
        self.sources: list[Node] = [x._keras_call for _, _, _, x in self.iterate_inbound() if node_of(x)]
        self.is_spread = False  # whether the inputs were separate arguments of `call`
        for layer in nest.flatten(inbound_layers):
            if layer is not None:
                layer._outbound_nodes.append(self)
        outbound_layer._inbound_nodes.append(self)

    def iterate_inbound(self) -> Iterator[tuple[Any, int, int, Any]]:
        """For each input: the layer that made it, the index of that call, its index among the outputs, and itself."""
        parts = self.inbound_layers, self.node_indices, self.tensor_indices, self.input_tensors
        return zip(*map(nest.flatten, parts))

    def get_config(self) -> dict[str, Any]:
        return {
            "outbound_layer": self.layer.name,
            "inbound_layers": nest.map_structure(lambda layer: layer and layer.name, self.inbound_layers),
            "node_indices": self.node_indices,
            "tensor_indices": self.tensor_indices,
        }

    def mark_outputs(self) -> None:
        for position, y in enumerate(nest.flatten(self.output_tensors)):
            if hasattr(y, "__dict__"):
                history = KerasHistory(self.layer, len(self.layer._inbound_nodes) - 1, position)
                vars(y).update(_keras_call=self, _keras_history=history)


def record_call(layer: Any, inputs: Any, outputs: Any, arguments: dict[str, Any] | None = None) -> Node:
    """`inputs` are Keras tensors, and `outputs` become such."""
    origins = [x._keras_history for x in nest.flatten(inputs)]
    layers, nodes, positions = (nest.pack_sequence_as(inputs, list(column)) for column in zip(*origins))
    node = Node(layer, layers, nodes, positions, inputs, outputs, arguments)
    node.mark_outputs()
    return node


def get_source_inputs(tensor: Any, layer: Any = None, node_index: int | None = None) -> Any:
    """The Inputs that a Keras tensor is computed from. Any other tensor is given back."""
    if node_of(tensor) is None:
        return tensor
    found, seen, pending = [], set(), [node_of(tensor)]
    while pending:
        if (node := pending.pop()) is not None and node not in seen:
            seen.add(node)
            found += [] if node.sources else nest.flatten(node.input_tensors)
            pending += reversed(node.sources)
    return found


class Connected:
    """What a layer tells about its nodes, or if it has none, about its calls on plain tensors."""

    name: Any
    _keras_calls: list[Call]

    @property
    def _inbound_nodes(self) -> list[Node]:
        return vars(self).setdefault("_keras_nodes", [])

    @_inbound_nodes.setter
    def _inbound_nodes(self, nodes: list[Node]) -> None:
        self._keras_nodes = nodes

    @property
    def _outbound_nodes(self) -> list[Node]:
        return vars(self).setdefault("_keras_consumers", [])

    @_outbound_nodes.setter
    def _outbound_nodes(self, nodes: list[Node]) -> None:
        self._keras_consumers = nodes

    inbound_nodes = property(lambda self: self._inbound_nodes)
    outbound_nodes = property(lambda self: self._outbound_nodes)

    def _known_calls(self) -> Sequence[Call]:
        return self._inbound_nodes or self._keras_calls

    def _node_at(self, index: int) -> Call:
        if not (count := len(self._known_calls())):
            raise RuntimeError(f"Layer {self.name} has never been called, so it has no input or output")
        if index >= count:
            raise ValueError(f"Asked for node {index} of layer {self.name}, but it has only {count} inbound nodes")
        return self._known_calls()[index]

    def _first_node(self) -> Call:
        if not self._known_calls():
            raise AttributeError(f"Layer {self.name} has no inbound nodes: it has never been called")
        return self._known_calls()[0]

    def _only_shape(self, side: str) -> Any:
        first = getattr(self._first_node(), f"{side}_shapes")
        if any(getattr(node, f"{side}_shapes") != first for node in self._inbound_nodes):
            problem = f"has multiple inbound nodes, with different {side} shapes"
            raise AttributeError(f"Layer {self.name} {problem}. Use get_{side}_shape_at(node_index)")
        return first

    def get_input_at(self, node_index: int) -> Any:
        return only(self._node_at(node_index).input_tensors)

    def get_output_at(self, node_index: int) -> Any:
        return only(self._node_at(node_index).output_tensors)

    def get_input_shape_at(self, node_index: int) -> Any:
        return only(self._node_at(node_index).input_shapes)

    def get_output_shape_at(self, node_index: int) -> Any:
        return only(self._node_at(node_index).output_shapes)

    def get_input_mask_at(self, node_index: int) -> Any:
        return nest.map_structure(mask_of, self.get_input_at(node_index))

    def get_output_mask_at(self, node_index: int) -> Any:
        return nest.map_structure(mask_of, self.get_output_at(node_index))

    input = property(lambda self: only(self._first_node().input_tensors))
    output = property(lambda self: only(self._first_node().output_tensors))
    input_shape = property(lambda self: self._only_shape("input"))
    output_shape = property(lambda self: self._only_shape("output"))
    input_mask = property(lambda self: nest.map_structure(mask_of, self.input))
    output_mask = property(lambda self: nest.map_structure(mask_of, self.output))
