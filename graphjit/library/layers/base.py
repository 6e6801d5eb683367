"""`tf.layers.Layer`: a Keras layer that works with variable scopes and the graph's collections.

It takes a variable scope when it first needs one, and keeps it. Its variables come from `get_variable` there, so
sharing, custom getters and the scope's defaults all apply. Its ops go under that scope's name scope. Its losses and
updates also join the graph's collections. Layers and variables among its attributes do not count as its own.
"""

from __future__ import annotations

import contextlib
import copy
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any

from graphjit.graph import (
    Graph,
    GraphKeys,
    TensorLike,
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
from graphjit.library.keras import initializers
from graphjit.library.keras.backend.state import track_variable
from graphjit.library.keras.engine import base_layer, naming
from graphjit.library.keras.engine.calls import as_inputs
from graphjit.library.variables import (
    PartitionedVariable,
    Variable,
    VariableAggregation,
    VariableScope,
    VariableSynchronization,
    get_variable,
    variable_scope,
)
from graphjit.library.variables.variable import is_trainable
from graphjit.util import nest

_style = types.SimpleNamespace(is_keras=False)


def set_keras_style() -> None:
    """Layers and RNN cells made from now on follow Keras' rules, and so can be parts of Keras models."""
    _style.is_keras = True


@contextlib.contextmanager
def keras_style_scope() -> Iterator[None]:
    before, _style.is_keras = _style.is_keras, True
    try:
        yield
    finally:
        _style.is_keras = before


class Layer(base_layer.Layer):
    """A subclass makes its variables in `build`, with `add_weight`, and its ops in `call`."""

    _keras_style = False

    def __init__(self, trainable: bool = True, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        scope, self._reuse = kwargs.pop("_scope", None), kwargs.pop("_reuse", None)
        if _style.is_keras:
            if scope is not None or self._reuse is not None:
                raise ValueError("The scope and reuse arguments are not allowed when keras style layers are enabled")
            self._keras_style = True
        super().__init__(trainable, name, dtype, **kwargs)
        self._scope: VariableScope | None = None
        self.__updates_collected = 0
        self.__graph: Graph | None = None
        if scope:
            self._set_scope(scope)

    def _choose_name(self, given: Any) -> str:
        """Also sets the name that the scope is made from. Unlike Keras, `tf.layers` counts from one."""
        if given:
            self._base_name = given.name if isinstance(given, VariableScope) else given
            return self._base_name
        self._base_name = naming.snake_case(type(self).__name__)
        return f"{self._base_name}_{naming.next_number(self._base_name) + 1}"

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        raise NotImplementedError(f"{type(self).__name__} does not define compute_output_shape")

    def __deepcopy__(self, memo: dict[int, Any]) -> Layer:
        """The copy shares the graph, the scope, and the tensors and variables."""
        for value in (self.__graph, self._scope):
            memo[id(value)] = value
        for graph in {x.graph for x in self._held(TensorLike)} | {self.__graph or get_default_graph()}:
            memo.update({id(x): x for op in graph.get_operations() for x in (op, *op.outputs)})
        memo.update({id(x): x for x in self._held(TensorLike)})
        memo[id(self)] = twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    @property
    def graph(self) -> Graph | None:
        return self.__graph

    @property
    def scope_name(self) -> str:
        if self._scope is None:
            raise ValueError(f"Layer {self.name} has no scope until it is first called")
        return self._scope.name

    # Variables

    def _sublayers(self) -> list[Any]:
        return super()._sublayers() if self._keras_style else []

    def _other_holders(self) -> list[Any]:
        return super()._other_holders() if self._keras_style else []

    def _own_weights(self, trainable: bool) -> list[Any]:
        return list(self._trainable_weights if trainable else self._non_trainable_weights)

    def add_weight(  # type: ignore[override]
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
        if self._keras_style:
            settings = regularizer, trainable, constraint, partitioner, use_resource, synchronization, aggregation
            return super().add_weight(name, shape, dtype, initializer, *settings, **options)
        home = f"{scope}/" if (scope := get_default_graph().get_name_scope()) else ""

        def regularize(variable: Any) -> Any:
            with name_scope(f"{home}{name}/Regularizer/"):  # towers find their penalties by name scope
                loss = regularizer and regularizer(variable)
            if loss is not None:
                super(Layer, self).add_loss(lambda: loss)  # as a function, it comes after the other losses
            return loss

        trainable = is_trainable(trainable, synchronization)
        initializer = initializers.get(initializer) if isinstance(initializer, str | dict) else initializer
        with self._opened_scope(), init_scope():
            variable = get_variable(
                name, () if shape is None else shape, as_dtype(dtype or self.dtype or "float32"),
                initializer, regularizer and regularize, trainable and self.trainable,
                partitioner=partitioner, use_resource=use_resource, constraint=constraint,
                synchronization=synchronization, aggregation=aggregation, **options,
            )  # fmt: skip
        is_frozen_by_getter = self.trainable and isinstance(variable, Variable) and not variable.trainable
        weights = self._trainable_weights if trainable and not is_frozen_by_getter else self._non_trainable_weights
        for part in variable if isinstance(variable, PartitionedVariable) else [variable]:
            if not any(part is weight for weight in weights):
                weights.append(part)
                if isinstance(part, Variable):  # a custom getter may give a tensor
                    track_variable(part)
        return variable

    # Losses

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        """Adds tensors, or functions that make them, to `losses` and to the graph's regularization losses."""
        for given in nest.flatten(losses):
            loss = given() if callable(given) else given
            if loss is not None:
                loss = convert_to_tensor(loss)
                super().add_loss(loss, inputs)
                add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)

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
        if self._keras_style:
            if scope is not None:
                raise ValueError("The scope argument is not allowed when keras style layers are enabled")
            return super().__call__(inputs, *args, **kwargs)
        graph = graph_of([x for x in nest.flatten(inputs) if is_tensor(x)])
        if self.__graph not in (None, graph):
            raise ValueError(f"Layer {self.name} was first called in another graph than that of its inputs")
        self.__graph = graph
        with graph.as_default():
            inputs = as_inputs(inputs)
            with self._opened_scope(scope) as opened:
                if "scope" in inspect.signature(self.call).parameters:
                    kwargs["scope"] = opened
                outputs = self._build_and_call(inputs, args, kwargs)
            self._set_initial_weights()
            for update in self.updates[self.__updates_collected :]:
                add_to_collection(GraphKeys.UPDATE_OPS, update)
                self.__updates_collected += 1
        return outputs
