"""The base class of layers: objects that make their variables on the first call, and use them on every call.

A layer takes a variable scope when it first needs one, and keeps it. Its variables come from `get_variable` there, so
sharing, custom getters and the scope's defaults all apply. Its ops go under that scope's name scope.
"""

from __future__ import annotations

import collections
import contextlib
import inspect
import re
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from graphjit.graph import (
    Graph,
    GraphKeys,
    TensorShape,
    add_to_collection,
    as_dtype,
    convert_to_tensor,
    get_default_graph,
    graph_of,
    init_scope,
    is_tensor,
    name_scope,
)
from graphjit.library.layers.arguments import initializer_named
from graphjit.library.layers.specs import check_inputs
from graphjit.library.variables import (
    VariableAggregation,
    VariableScope,
    VariableSynchronization,
    get_variable,
    variable_scope,
)
from graphjit.library.variables.variable import is_trainable
from graphjit.ops import array, math
from graphjit.util import nest

_SHAPE_HINTS = {"input_shape", "batch_input_shape", "batch_size"}  # the first call gives the shape in any case
_names_given: weakref.WeakKeyDictionary[Graph, collections.Counter[str]] = weakref.WeakKeyDictionary()


def snake_case(class_name: str) -> str:
    """Conv2DTranspose gives conv2d_transpose, and BasicLSTMCell gives basic_lstm_cell."""
    name = re.sub(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])", "_", class_name).lower()
    return "private" + name if name.startswith("_") else name


def _as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


def _as_input(value: Any) -> Any:
    return convert_to_tensor(value) if isinstance(value, np.ndarray | float | int) else value


def following(entries: list[tuple[Any, bool]], inputs: Any) -> list[Any]:
    """Of (item, whether it depends on inputs): those that follow from `inputs`, or for None the unconditional ones.

    Control inputs count, since only they tie the read of a resource variable to its update.
    """
    if inputs is None:
        return [item for item, conditional in entries if not conditional]
    tensors = nest.flatten(inputs)
    followers = collections.defaultdict(list)
    for op in graph_of(tensors).get_operations() if entries and tensors else ():
        for source in (*(x.op for x in op.inputs), *op.control_inputs):
            followers[source].append(op)
    reached: set[Any] = set()
    pending = [consumer for x in tensors for consumer in x.consumers()]
    while pending:
        reached.add(op := pending.pop())
        pending += followers.pop(op, ())
    return [item for item, conditional in entries if conditional and getattr(item, "op", item) in reached]


class Layer:
    """A subclass makes its variables in `build`, with `add_weight`, and its ops in `call`."""

    def __init__(self, trainable: bool = True, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        scope, self._reuse = kwargs.pop("_scope", None), kwargs.pop("_reuse", None)
        self.activity_regularizer = kwargs.pop("activity_regularizer", None)
        if unknown := sorted(kwargs.keys() - _SHAPE_HINTS):
            raise TypeError(f"{type(self).__name__} has no argument named {unknown[0]!r}")
        self.trainable, self.built = trainable, False
        self.input_spec: Any = None
        # Subclasses are known to reach for these private names.
        self._dtype = None if dtype is None else as_dtype(dtype).base_dtype.name
        self._name = self._base_name = name.name if isinstance(name, VariableScope) else name
        self._trainable_weights: list[Any] = []
        self._non_trainable_weights: list[Any] = []
        self._scope: VariableScope | None = None
        self.__losses: list[tuple[Any, bool]] = []
        self.__weight_losses: list[tuple[Any, bool]] = []
        self.__updates: list[tuple[Any, bool]] = []
        self.__updates_collected = 0
        self.__graph: Graph | None = None
        if not name:
            self._base_name = snake_case(type(self).__name__)
            counts = _names_given.setdefault(get_default_graph(), collections.Counter())
            counts[self._base_name] += 1
            self._name = f"{self._base_name}_{counts[self._base_name]}"
        if scope:
            self._set_scope(scope)

    def build(self, input_shape: Any) -> None:
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return inputs

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        raise NotImplementedError(f"{type(self).__name__} does not define compute_output_shape")

    @property
    def name(self) -> str:
        return self._name

    @property
    def dtype(self) -> str | None:
        """The name of the variables' default dtype. If none was given, it is that of the first input."""
        return self._dtype

    @property
    def graph(self) -> Graph | None:
        return self.__graph

    @property
    def scope_name(self) -> str:
        if self._scope is None:
            raise ValueError(f"Layer {self.name} has no scope until it is first called")
        return self._scope.name

    # Variables

    @property
    def trainable_weights(self) -> list[Any]:
        return list(self._trainable_weights) if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Any]:
        return ([] if self.trainable else self._trainable_weights) + self._non_trainable_weights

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

    def add_weight(
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Callable[[Any], Any] | None = None,
        trainable: bool | None = None,
        constraint: Callable[[Any], Any] | None = None,
        use_resource: bool | None = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
        partitioner: Any = None,
        **options: Any,
    ) -> Any:
        """A variable of this layer: a new one, or the one of that name if the scope reuses."""

        home = f"{scope}/" if (scope := get_default_graph().get_name_scope()) else ""

        def regularize(variable: Any) -> Any:
            with name_scope(f"{home}{name}/Regularizer/"):  # towers find their penalties by name scope
                loss = regularizer and regularizer(variable)
            if loss is not None:
                self.__weight_losses.append((loss, False))
            return loss

        trainable = is_trainable(trainable, synchronization)
        with self._opened_scope(), init_scope():
            variable = get_variable(
                name, () if shape is None else shape, as_dtype(dtype or self.dtype or "float32"),
                initializer_named(initializer), regularizer and regularize, trainable and self.trainable,
                partitioner=partitioner, use_resource=use_resource, constraint=constraint,
                synchronization=synchronization, aggregation=aggregation, **options,
            )  # fmt: skip
        weights = self._trainable_weights if trainable else self._non_trainable_weights
        if not any(variable is weight for weight in weights):
            weights.append(variable)
        return variable

    def add_variable(self, *args: Any, **kwargs: Any) -> Any:
        return self.add_weight(*args, **kwargs)

    # Losses and updates

    @property
    def losses(self) -> list[Any]:
        return [loss for loss, _ in self.__losses + self.__weight_losses]

    @property
    def updates(self) -> list[Any]:
        return [update for update, _ in self.__updates] if self.trainable else []

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        """Adds tensors, or functions that make them, to `losses` and to the graph's regularization losses."""
        for given in _as_list(losses):
            loss = given() if callable(given) else given
            if loss is not None:
                loss = convert_to_tensor(loss)
                self.__losses.append((loss, inputs is not None))
                add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        """Adds ops, or functions that make them, to `updates`. A call puts those into the graph's UPDATE_OPS."""
        for given in _as_list(updates):
            update = given() if callable(given) else given
            self.__updates.append((getattr(update, "op", update), inputs is not None))

    def get_losses_for(self, inputs: Any) -> list[Any]:
        return following(self.__losses + self.__weight_losses, inputs)

    def get_updates_for(self, inputs: Any) -> list[Any]:
        return following(self.__updates, inputs) if self.trainable else []

    # Calling

    def _set_scope(self, scope: Any = None) -> VariableScope:
        if self._scope is None:
            # A layer that reuses goes by its plain name; any other finds a name that is still free.
            with variable_scope(self._base_name if scope is None and self._reuse else scope, self._base_name) as taken:
                self._scope = taken
        return self._scope

    @contextlib.contextmanager
    def _opened_scope(self, wanted: Any = None) -> Iterator[VariableScope]:
        reuse = self.built or self._reuse
        with (
            variable_scope(self._set_scope(wanted), reuse=reuse, auxiliary_name_scope=False) as scope,
            name_scope(scope.original_name_scope),
        ):
            yield scope

    def __call__(self, inputs: Any, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        graph = graph_of([x for x in nest.flatten(inputs) if is_tensor(x)])
        if self.__graph not in (None, graph):
            raise ValueError(f"Layer {self.name} was first called in another graph than that of its inputs")
        self.__graph = graph
        with graph.as_default():
            inputs = nest.map_structure(_as_input, inputs)
            with self._opened_scope(scope) as opened:
                check_inputs(self.input_spec, inputs, self.name)
                if not self.built:
                    self._build_for(inputs)
                if "scope" in inspect.signature(self.call).parameters:
                    kwargs["scope"] = opened
                outputs = self.call(inputs, *args, **kwargs)
                if outputs is None:
                    raise ValueError(f"The call method of layer {self.name} returned None")
                self._regularize_activity(outputs)
            for update in self.updates[self.__updates_collected :]:
                add_to_collection(GraphKeys.UPDATE_OPS, update)
                self.__updates_collected += 1
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)

    def _build_for(self, inputs: Any) -> None:
        flat = nest.flatten(inputs)
        if self._dtype is None and flat and is_tensor(flat[0]):
            self._dtype = flat[0].dtype.base_dtype.name
        shaped = all(hasattr(x, "shape") for x in flat)
        self.build(nest.map_structure(lambda x: x.shape, inputs) if shaped else None)
        self.built = True

    def _regularize_activity(self, outputs: Any) -> None:
        """Adds the regularizer's loss for each output, per example."""
        if self.activity_regularizer:
            with name_scope("ActivityRegularizer"):
                for output in nest.flatten(outputs):
                    loss = self.activity_regularizer(output)
                    if loss is not None:
                        self.add_loss(loss / math.cast(array.shape(output)[0], loss.dtype), inputs=True)


def as_function(layer_class: type[Layer], shares_variables: bool = True) -> Callable[..., Any]:
    """The function that makes a layer and calls it once. It takes `inputs`, the class's arguments, and `reuse`."""
    keyword = inspect.Parameter.POSITIONAL_OR_KEYWORD
    own = [p for p in inspect.signature(layer_class).parameters.values() if p.kind is keyword]
    reuse = [inspect.Parameter("reuse", keyword, default=None)] * shares_variables
    signature = inspect.Signature([inspect.Parameter("inputs", keyword), *own, *reuse])

    def function(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs).arguments
        inputs = arguments.pop("inputs")
        if shares_variables:  # the name is then the scope's, exactly
            arguments.update(_scope=arguments.get("name"), _reuse=arguments.pop("reuse", None))
        with graph_of([inputs]).as_default():
            return layer_class(**arguments)(inputs)

    function.__name__ = function.__qualname__ = snake_case(layer_class.__name__)
    function.__doc__, function.__signature__ = layer_class.__doc__, signature  # type: ignore[attr-defined]
    return function
