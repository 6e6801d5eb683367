"""The base class of Keras' optimizers. Its private methods have TensorFlow's names, for programs' subclasses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.graph import (
    IndexedSlices,
    Operation,
    Tensor,
    as_shape,
    colocate_with,
    control_dependencies,
    float32,
    graph_of,
    init_scope,
    int64,
    is_tensor,
    name_scope,
)
from graphjit.library.autodiff import gradients
from graphjit.library.autodiff.gradient_tape import GradientTape
from graphjit.library.keras import backend, initializers
from graphjit.library.keras.backend.state import track_variable
from graphjit.library.keras.engine import naming
from graphjit.library.keras.optimizers import schedules
from graphjit.library.tracking.base import Trackable
from graphjit.library.variables import Variable, VariableAggregation, VariableSynchronization
from graphjit.ops import array, math, state
from graphjit.util import logs, nest


def clipped(grad: Any, optimizer: Any) -> Any:
    if grad is not None and hasattr(optimizer, "clipnorm"):
        grad = math.clip_by_norm(grad, optimizer.clipnorm)
    if grad is not None and hasattr(optimizer, "clipvalue"):
        grad = math.clip_by_value(grad, -optimizer.clipvalue, optimizer.clipvalue)
    return grad


def check_weight_shapes(name: str, variables: Sequence[Any], values: Sequence[Any]) -> None:
    expected, given = [tuple(v.shape.as_list()) for v in variables], [np.shape(value) for value in values]
    if expected != given:
        raise ValueError(f"{name} got weights of the shapes {given}, but the optimizer was expecting {expected}")


class Optimizer(Trackable):
    """A subclass states its hyperparameters with `_set_hyper`, and defines `_create_slots`, `_resource_apply_dense`
    and `_resource_apply_sparse`. Each hyperparameter is an attribute, and assigning to it changes its variable.
    """

    _use_locking = True

    def __init__(self, name: str | None, **kwargs: Any) -> None:
        for key, value in kwargs.items():
            if key not in ("clipnorm", "clipvalue", "lr", "decay"):
                raise TypeError(f"Unexpected keyword argument passed to optimizer: {key}")
            if not is_tensor(value) and not callable(value) and value < 0:
                raise ValueError(f"Expected {key} >= 0, received: {value}")
        self._hyper: dict[str, Any] = {}
        self._name = name or naming.unique_name(naming.snake_case(type(self).__name__))
        with name_scope(self._name) as self._scope_ctx:
            pass
        self._slots: dict[str, dict[str, Any]] = {}  # by the variable's name and the slot's
        self._slot_names: list[str] = []
        self._weights: list[Any] = []
        self._iterations: Any = None
        self._hypers_created = False
        self._initial_decay = kwargs.get("decay", 0.0)
        vars(self).update({key: kwargs[key] for key in ("clipnorm", "clipvalue") if key in kwargs})

    # Hyperparameters

    def _set_hyper(self, name: str, value: Any) -> None:
        if isinstance(self._hyper.get(name), Variable) and self._hypers_created and not callable(value):
            backend.set_value(self._hyper[name], value)
        else:
            self._hyper[name] = value

    def _create_hypers(self) -> None:
        if not self._hypers_created:
            for name, value in sorted(self._hyper.items()):
                if not isinstance(value, Tensor) and not callable(value):
                    self._hyper[name] = self.add_weight(name, [], initializer=value, trainable=False)
            self._hypers_created = True

    def _get_hyper(self, name: str, dtype: Any = None) -> Any:
        self._create_hypers()
        value = self._hyper[name]
        if isinstance(value, schedules.LearningRateSchedule):
            return value
        value = self._call_if_callable(value)
        return math.cast(value, dtype) if dtype else value

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param

    def _hyper_named(self, name: str) -> str | None:
        name = "learning_rate" if name == "lr" else name
        return name if name in vars(self).get("_hyper", ()) else None

    def __getattr__(self, name: str) -> Any:
        hyper = self._hyper_named(name)
        return self._get_hyper(hyper) if hyper else object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if hyper := self._hyper_named(name):
            self._set_hyper(hyper, value)
        else:
            super().__setattr__(name, value)

    def _decayed_lr(self, var_dtype: Any) -> Tensor:
        rate = self._get_hyper("learning_rate", var_dtype)
        if isinstance(rate, schedules.LearningRateSchedule):
            rate = math.cast(rate(math.cast(self.iterations, var_dtype)), var_dtype)
        if self._initial_decay > 0:
            rate = rate / (1.0 + self._get_hyper("decay", var_dtype) * math.cast(self.iterations, var_dtype))
        return rate

    # Variables

    def add_weight(
        self, name: str, shape: Any, dtype: Any = None, initializer: Any = "zeros", trainable: bool | None = None,
        synchronization: Any = VariableSynchronization.AUTO, aggregation: Any = VariableAggregation.NONE,
    ) -> Any:  # fmt: skip
        options = {"trainable": trainable, "synchronization": synchronization, "aggregation": aggregation}
        return self._track_trackable(self._variable(name, shape, dtype or float32, initializer, **options), name, True)

    def _variable(self, name: str, shape: Any, dtype: Any, initializer: Any, **options: Any) -> Any:
        value = initializer
        if isinstance(initializer, str) or callable(initializer):
            make = initializers.get(initializer)
            make = make() if isinstance(make, type) else make

            def value() -> Tensor:
                return make(as_shape(shape).as_list(), dtype=dtype)

        return track_variable(Variable(value, name=name, dtype=dtype, use_resource=True, **options))

    @property
    def iterations(self) -> Any:
        """The number of steps taken."""
        if self._iterations is None:
            self.iterations = self.add_weight("iter", [], int64, trainable=False)
        return self._iterations

    @iterations.setter
    def iterations(self, variable: Any) -> None:
        if self._iterations is not None:
            raise RuntimeError("Cannot set `iterations` to a new Variable after the optimizer has made its own")
        self._iterations = variable
        self._weights.append(variable)

    def add_slot(self, var: Any, slot_name: str, initializer: Any = "zeros") -> Any:
        if slot_name not in self._slot_names:
            self._slot_names.append(slot_name)
        slots = self._slots.setdefault(var._shared_name, {})
        if slot_name not in slots:
            with colocate_with(var):
                name = f"{var._shared_name}/{slot_name}"
                slots[slot_name] = self._variable(name, var.shape, var.dtype.base_dtype, initializer, trainable=False)
            self._weights.append(slots[slot_name])
        return slots[slot_name]

    def get_slot(self, var: Any, slot_name: str) -> Any:
        return self._slots[var._shared_name][slot_name]

    def get_slot_names(self) -> list[str]:
        return self._slot_names

    def variables(self) -> list[Any]:
        return self._weights

    @property
    def weights(self) -> list[Any]:
        return self._weights

    def get_weights(self) -> list[np.ndarray]:
        return backend.batch_get_value(self.weights)

    def set_weights(self, weights: Sequence[Any]) -> None:
        check_weight_shapes(self._name, self.weights, weights)
        backend.batch_set_value(zip(self.weights, weights))

    # Gradients

    def _compute_gradients(self, loss: Callable[[], Any], var_list: Any, grad_loss: Any = None) -> list[Any]:
        if not callable(loss):
            raise TypeError(f"A Keras optimizer minimizes a function, but {loss!r} is not callable; see get_updates")
        with GradientTape() as tape:
            if not callable(var_list):
                tape.watch(var_list)
            value = loss()
        variables = nest.flatten(self._call_if_callable(var_list))
        with name_scope(self._scope_ctx):
            return [(clipped(grad, self), v) for grad, v in zip(tape.gradient(value, variables, grad_loss), variables)]

    def get_gradients(self, loss: Any, params: Any) -> list[Any]:
        variables = nest.flatten(params)
        with name_scope(self._scope_ctx, values=variables):
            grads = gradients(loss, variables)
            for grad, variable in zip(grads, variables):
                if grad is None:
                    raise ValueError(f"Variable {variable} has `None` for gradient")
            return [clipped(grad, self) for grad in grads]

    def minimize(self, loss: Callable[[], Any], var_list: Any, grad_loss: Any = None, name: str | None = None) -> Any:
        return self.apply_gradients(self._compute_gradients(loss, var_list, grad_loss), name=name)

    def get_updates(self, loss: Any, params: Any) -> list[Operation]:
        return [self.apply_gradients(list(zip(self.get_gradients(loss, params), nest.flatten(params))))]

    # Updates

    def apply_gradients(self, grads_and_vars: Iterable[tuple[Any, Any]], name: str | None = None) -> Operation:
        """An op that updates the variables, and then counts the step. Clipping is not applied here."""
        given = list(grads_and_vars)
        pairs = [(grad, var) for grad, var in given if grad is not None]
        if lacking := [var.name for grad, var in given if grad is None]:
            if not pairs:
                raise ValueError(f"No gradients provided for any variable: {lacking}")
            logs.warning("There are no gradients for the variables %s", lacking)
        variables = [var for _, var in pairs]
        for var in variables:
            if isinstance(var, Tensor):
                raise NotImplementedError(f"Trying to update a Tensor, {var.name}: an optimizer needs a variable")
            if not getattr(var, "_is_resource", False):
                raise TypeError(f"A Keras optimizer needs resource variables (use_resource=True), but got {var!r}")
            if not var.dtype.is_floating:
                raise ValueError(f"Invalid type {var.dtype!r} for {var.name}, expected a floating-point type")
        with graph_of(variables).as_default(), name_scope(self._scope_ctx):
            with init_scope():
                steps = self.iterations
                self._create_hypers()
                self._create_slots(variables)
            self._prepare(variables)
            with name_scope(name or self._name), control_dependencies([self._update(*pair) for pair in pairs]):
                return steps.assign_add(1).op

    def _update(self, grad: Any, var: Any) -> Any:
        with name_scope(f"update_{var.op.name}"), colocate_with(var):
            if isinstance(grad, IndexedSlices):
                if var.constraint is not None:
                    raise RuntimeError("Cannot use a constraint function on a sparse variable.")
                return self._resource_apply_sparse_duplicate_indices(grad.values, var, grad.indices)
            update = self._resource_apply_dense(grad, var)
            if var.constraint is None:
                return update
            with control_dependencies([update]):
                return var.assign(var.constraint(var))

    def _create_slots(self, var_list: Sequence[Any]) -> None:
        """Calls `add_slot` for what the optimizer keeps beside each variable."""

    def _prepare(self, var_list: Sequence[Any]) -> None:
        """Builds what all the updates of a step share."""

    def _resource_apply_dense(self, grad: Tensor, var: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _resource_apply_dense")

    def _resource_apply_sparse(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _resource_apply_sparse")

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        distinct, positions = array.unique(indices)
        summed = math.unsorted_segment_sum(grad, positions, array.shape(distinct)[0])
        return self._resource_apply_sparse(summed, var, distinct)

    def _resource_scatter_add(self, x: Any, i: Any, v: Any) -> Tensor:
        return state.scatter_add(x, i, v).value()

    def _resource_scatter_update(self, x: Any, i: Any, v: Any) -> Tensor:
        return state.scatter_update(x, i, v).value()

    # Configs

    def get_config(self) -> dict[str, Any]:
        return {"name": self._name} | {key: vars(self)[key] for key in ("clipnorm", "clipvalue") if key in vars(self)}

    def _serialize_hyperparameter(self, hyperparameter_name: str) -> Any:
        value = self._hyper[hyperparameter_name]
        if isinstance(value, schedules.LearningRateSchedule):
            return schedules.serialize(value)
        return backend.get_value(self._call_if_callable(value))

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Mapping[str, Any] | None = None) -> Any:
        """As in TensorFlow, an older optimizer's `config` is brought up to date in place."""
        if "lr" in config:
            config["learning_rate"] = config.pop("lr")
        if isinstance(rate := config.get("learning_rate"), dict):
            config = config | {"learning_rate": schedules.deserialize(rate, custom_objects)}
        return cls(**config)
