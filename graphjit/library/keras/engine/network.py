"""Network: a layer made of layers, given by its inputs and outputs or by a subclass's `call`."""

from __future__ import annotations

import collections
import inspect
import itertools
from typing import Any

from graphjit.graph import TensorShape, is_tensor
from graphjit.library.keras import backend
from graphjit.library.keras.backend.state import graph_state
from graphjit.library.keras.engine import network_config, summary
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.calls import accepts, distinct, following, is_in_call
from graphjit.library.keras.engine.nodes import Node, are_keras_tensors, node_of, only
from graphjit.library.keras.engine.op_layers import AddLoss, AddMetric, create_keras_history
from graphjit.library.keras.engine.topology import Topology
from graphjit.util import nest


class Network(Layer):
    inputs: Any = None
    outputs: Any = None
    input_names: Any = None
    output_names: Any = None
    _keras_topology: Topology | None = None
    _keras_is_building = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """`Model(inputs, outputs, name=None)` for a graph of layers. A subclass gives at most a name."""
        kwargs = dict(zip(("inputs", "outputs", "name"), args)) | kwargs
        inputs, outputs = kwargs.pop("inputs", None), kwargs.pop("outputs", None)
        if outputs is not None and (others := sorted(kwargs.keys() - {"name", "trainable"})):
            raise TypeError(
                f"A functional model takes only a name and `trainable`, but got an unexpected argument {others}"
            )
        super().__init__(**kwargs)
        self.inputs, self.outputs = [], []
        if outputs is not None:
            self._init_graph_network(inputs, outputs)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, Layer) and not self._is_constructed():
            raise RuntimeError(f"{type(self).__name__}.__init__ forgot to call super().__init__() before making layers")
        super().__setattr__(name, value)

    def _init_graph_network(self, inputs: Any, outputs: Any, name: str | None = None) -> None:
        inputs, outputs, self._name = only(inputs), only(outputs), name or self.name
        create_keras_history(outputs)
        self._check_ends(nest.flatten(inputs), nest.flatten(outputs))
        self._keras_topology = topology = Topology(inputs, outputs)
        self.inputs, self.outputs, self.built = nest.flatten(inputs), nest.flatten(outputs), True
        later_calls, self._inbound_nodes = self._inbound_nodes[1:], []
        Node(self, [], [], [], inputs, outputs)
        self._inbound_nodes += later_calls
        self.input_names = [node.layer.name for node in topology.starts]
        self.output_names = []
        for stem in (node.layer.name for node in topology.ends):
            names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(1)))
            self.output_names.append(next(name for name in names if name not in self.output_names))

    def _check_ends(self, inputs: list[Any], outputs: list[Any]) -> None:
        kind = type(self).__name__
        for x in inputs:
            if node_of(x) is None:
                raise ValueError(f"Input tensors to a {kind} must come from `tf.keras.Input`, unlike {x!r}")
        if len(distinct(inputs)) != len(inputs):
            raise ValueError(f"The list of inputs passed to the model is redundant: {inputs} holds a tensor twice")
        for y in outputs:
            if node_of(y) is None:
                raise ValueError(f"Output tensors to a {kind} must follow from a `tf.keras.Input`, unlike {y!r}")
        sizes = [(x._keras_call.layer._batch_input_shape or [None])[0] for x in inputs]
        if len(set(map(str, sizes)) - {"None", "?"}) > 1:
            raise ValueError(f"The specified batch sizes of the Input Layers are incompatible: {sizes}")

    # Its layers

    _is_graph_network = property(lambda self: self._keras_topology is not None)
    _input_layers = property(lambda self: [node.layer for node in self._keras_topology.starts])
    _output_layers = property(lambda self: [node.layer for node in self._keras_topology.ends])
    _nested_inputs = property(lambda self: self._keras_topology.inputs)
    _nested_outputs = property(lambda self: self._keras_topology.outputs)

    @property
    def _nodes_by_depth(self) -> dict[int, list[Node]]:
        found = collections.defaultdict(list)
        for node, depth in self._keras_topology.depths.items() if self._keras_topology else ():
            found[depth].append(node)
        return found

    @property
    def _network_nodes(self) -> set[str]:
        nodes = self._keras_topology.nodes if self._keras_topology else ()
        return {f"{node.layer.name}_ib-{node.layer._inbound_nodes.index(node)}" for node in nodes}

    def _sublayers(self) -> list[Any]:
        return super()._sublayers() if self._keras_topology is None else self._keras_topology.layers

    @property
    def layers(self) -> list[Any]:
        return list(self._sublayers())

    def get_layer(self, name: str | None = None, index: int | None = None) -> Any:
        layers = self.layers
        if index is not None:
            if not -len(layers) <= index < len(layers):
                raise ValueError(f"No such layer: asked for index {index}, but the model only has {len(layers)} layers")
            return layers[index]
        if not name:
            raise ValueError("Provide either a layer name or a layer index")
        for layer in layers:
            if layer.name == name:
                return layer
        raise ValueError(f"No such layer: {name}")

    def get_config(self) -> dict[str, Any]:
        if self._keras_topology is None:
            raise NotImplementedError(f"{type(self).__name__} is a subclass of Model, so it must define get_config")
        return {"name": self.name} | network_config.describe(self._keras_topology)

    @classmethod
    def from_config(cls, config: Any, custom_objects: dict[str, Any] | None = None) -> Any:
        inputs, outputs, nodes = network_config.rebuild(config, custom_objects)
        model = cls(inputs=inputs, outputs=outputs, name=config.get("name"))
        model._take_in(nodes)
        return model

    def _take_in(self, nodes: list[Node]) -> None:
        assert self._keras_topology is not None
        for node in nodes:
            self._keras_topology.add(node)

    def summary(self, line_length: int | None = None, positions: Any = None, print_fn: Any = None) -> None:
        """Prints a table of the layers. `positions` are the columns' ends, in characters or as fractions."""
        if not self.built:
            raise ValueError(
                f"This model has not yet been built: call {self.name}, or give its first layer an input_shape"
            )
        summary.print_summary(self, line_length, positions, print_fn)

    # Weights, state, losses and metrics

    def _assert_weights_created(self) -> None:
        defines_build = "build" in vars(type(self)) and not type(self).__module__.startswith("graphjit.")
        if defines_build and not (self.built or self._keras_is_building):
            raise ValueError(f"Weights for model {self.name} have not yet been created: call it, or its build method")

    def _with_nested(self, trainable: bool, attribute: str) -> list[Any]:
        self._assert_weights_created()
        return self._gathered(attribute) + self._own_weights(trainable)

    @property
    def weights(self) -> list[Any]:
        return distinct(self._with_nested(True, "weights") + self._own_weights(False))

    @property
    def stateful(self) -> bool:  # type: ignore[override]
        return any(layer.stateful for layer in self._sublayers())

    @property
    def state_updates(self) -> list[Any]:
        return [update for layer in self._sublayers() if layer.stateful for update in layer.updates]

    def reset_states(self) -> None:
        for layer in self._sublayers():
            if layer.stateful and hasattr(layer, "reset_states"):
                layer.reset_states()

    def _extends_graph(self, value: Any) -> bool:
        """Whether the program is adding a tensor that must be computed anew each time that the model is called."""
        if self._keras_topology is None or is_in_call() or not is_tensor(value):
            return False
        create_keras_history(value)
        return are_keras_tensors(value)

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        for loss in nest.flatten(losses):
            if self._extends_graph(loss):
                self._take_in([AddLoss()(loss)._keras_call])
            else:
                super().add_loss(loss, inputs)

    def add_metric(self, value: Any, aggregation: str | None = None, name: str | None = None) -> None:
        if self._is_graph_network and not is_in_call() and hasattr(value, "_metric_obj"):
            raise ValueError(
                "Using the result of calling a `Metric` object when calling `add_metric` on a Functional Model is not "
                "supported. Pass the tensor itself"
            )
        if self._extends_graph(value):
            self._take_in([AddMetric(aggregation, name)(value)._keras_call])
        else:
            super().add_metric(value, aggregation, name)

    @property
    def _metrics_tensors(self) -> dict[str, Any]:
        """By name, the result of each metric from `add_metric`: that for the model's inputs, if there are several."""
        results = [entry for layer in self._family() for entry in layer._keras_metric_results]
        reached = set(following([(result, True) for _, result in results], self.inputs or []))
        return dict(results) | {name: result for name, result in results if result in reached}

    # Calling

    def _build_for(self, inputs: Any) -> None:
        self._keras_is_building = True
        try:
            super()._build_for(inputs)
        finally:
            self._keras_is_building = False

    def build(self, input_shape: Any) -> None:
        """Makes the layers' variables, by calling the model on placeholders."""
        if not (self.inputs or self._keras_is_building):
            if not isinstance(input_shape, tuple | list | dict | TensorShape):
                raise ValueError(f"The input shape is not one of the valid types, a tuple or a list: {input_shape!r}")
            self._try_out(input_shape)
        self.built = True

    def _try_out(self, input_shape: Any) -> None:
        parameters = list(inspect.signature(self.call).parameters.values())
        needed = [p.name for p in parameters[1:] if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
        if not parameters or set(needed) - {"training"}:
            raise ValueError(
                "You cannot build your model if it has positional or keyword arguments beside its inputs, as "
                f"{self.name} has. Call it on tensors instead"
            )
        with self._probing(input_shape) as inputs:
            try:
                self.call(inputs, **dict.fromkeys(needed, False))
            except TypeError as error:
                raise ValueError(
                    "You cannot build your model by calling `build` if your layers do not support float type inputs. "
                    f"Call it on tensors instead: {error}"
                ) from error

    def compute_output_shape(self, input_shape: Any) -> Any:
        if self._keras_topology is None:
            return super().compute_output_shape(input_shape)
        with self._probing(input_shape, [x.dtype for x in self.inputs]) as inputs:
            return nest.map_structure(lambda y: y.shape, self.call(inputs))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if not self._marks_own_masks:
            return None
        return nest.map_structure(lambda y: y._keras_mask, self.call(inputs, mask=mask))

    @property
    def _marks_own_masks(self) -> bool:  # type: ignore[override]
        return self._is_graph_network

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        outputs = super().__call__(inputs, *args, **kwargs)
        if not self.inputs and all(map(is_tensor, nest.flatten(inputs))) and not self._keras_is_probing:
            self._set_inputs([inputs, *args] if are_keras_tensors(args) else inputs, outputs)
        if (state := graph_state()).unchecked and id(self) in state.late_loads:
            backend.get_session()  # gives the new weights their values from the checkpoint
        return outputs

    def _set_inputs(self, inputs: Any, outputs: Any = None, training: Any = None) -> None:
        """Makes these the inputs of a model that has none. An array stands for a placeholder like it."""
        if self.inputs:
            raise ValueError(f"Model inputs are already set for {self.name}")
        inputs = only(nest.map_structure(_symbolic, inputs))
        if outputs is None:
            # The call comes back here, with its outputs.
            self(inputs, **({"training": training} if accepts(self.call, "training") else {}))
            return
        self.inputs, self.outputs, self.built = nest.flatten(inputs), nest.flatten(outputs), True
        is_named = isinstance(inputs, dict) and len(inputs) == len(self.inputs)
        self.input_names = sorted(inputs) if is_named else [f"input_{k + 1}" for k in range(len(self.inputs))]
        self.output_names = [f"output_{k + 1}" for k in range(len(self.outputs))]

    def _fed(self) -> list[tuple[str, Any]]:
        def is_fed(x: Any) -> bool:
            layer = x._keras_call.layer if self._is_graph_network else None
            return getattr(layer, "is_placeholder", None) or (layer is None and backend.is_placeholder(x))

        return [(name, x) for name, x in zip(self.input_names or (), self.inputs or ()) if is_fed(x)]

    _feed_inputs = property(lambda self: [x for _, x in self._fed()])
    _feed_input_names = property(lambda self: [name for name, _ in self._fed()])
    _feed_input_shapes = property(lambda self: [backend.int_shape(x) for _, x in self._fed()])

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        if self._keras_topology is None:
            raise NotImplementedError(f"{type(self).__name__} is a subclass of Model, so it must define call")
        given = self._in_order(inputs)
        for x, own_mask in zip(given, nest.flatten(mask)):
            if own_mask is not None:
                x._keras_mask = own_mask
        return self._keras_topology.repeat(given, training)

    def _in_order(self, values: Any) -> list[Any]:
        if isinstance(values, dict) and values.keys() >= set(self.input_names) and not isinstance(self.input, dict):
            return [values[name] for name in self.input_names]
        if len(flat := nest.flatten(values)) != len(self.inputs):
            raise ValueError(f"Model {self.name} has {len(self.inputs)} inputs, but was given {len(flat)}")
        return flat


def _symbolic(x: Any) -> Any:
    if is_tensor(x):
        return x
    return backend.placeholder((None, *(x.shape[1:] or [1])), dtype=None if x.dtype.kind == "f" else x.dtype)
