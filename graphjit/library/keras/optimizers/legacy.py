"""The older optimizers of `tensorflow.python.keras.optimizers`, and the adapter for those of `tf.train`.

An older optimizer only has `get_updates`, and makes new slots each time that is called. Gradients count as dense.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphjit.graph import Tensor, control_dependencies, convert_to_tensor, name_scope
from graphjit.library.autodiff import gradients
from graphjit.library.keras import backend
from graphjit.library.keras.backend.state import track_variable
from graphjit.library.keras.optimizers.base import check_weight_shapes, clipped
from graphjit.library.tracking.base import Trackable
from graphjit.ops import math

_CLIPPING = ("clipnorm", "clipvalue")

# How far a weight moves, and the new values of its slots.
_Change = tuple[Tensor, Sequence[Tensor]]


class Optimizer:
    """A subclass defines `get_updates`, and lists the variables of its state in `weights`."""

    def __init__(self, **kwargs: float) -> None:
        for name, value in kwargs.items():
            if name not in _CLIPPING:
                raise TypeError(f"Unexpected keyword argument passed to optimizer: {name}")
            if value < 0:
                raise ValueError(f"Expected {name} >= 0, received: {value}")
        vars(self).update(kwargs)
        self.updates: list[Any] = []
        self.weights: list[Any] = []

    def get_updates(self, loss: Any, params: Sequence[Any]) -> list[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define get_updates")

    def get_gradients(self, loss: Any, params: Any) -> list[Any]:
        grads = gradients(loss, params)
        if any(grad is None for grad in grads):
            raise ValueError("An operation has `None` for gradient: is there an argmax or a rounding before the loss?")
        return [clipped(grad, self) for grad in grads]

    def get_weights(self) -> list[np.ndarray]:
        return backend.batch_get_value(self.weights)

    def set_weights(self, weights: Sequence[np.ndarray]) -> None:
        check_weight_shapes(type(self).__name__, self.weights, weights)
        backend.batch_set_value(zip(self.weights, weights))

    def get_config(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _CLIPPING if hasattr(self, name)}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Any:
        return cls(**config)


class _BuiltIn(Optimizer):
    """Its hyperparameters are variables, and its settings plain attributes."""

    lr: Any
    decay: Any
    epsilon: float
    initial_decay = 0.0
    _slot_count = 1
    _saved: tuple[str, ...] = ()  # the variables that come before the slots in `weights`

    def _start(self, kwargs: dict[str, Any], settings: dict[str, Any], **hypers: float) -> None:
        super().__init__(**kwargs)
        if settings.get("epsilon", 0) is None:
            settings["epsilon"] = backend.epsilon()
        vars(self).update(settings, initial_decay=hypers.get("decay", 0.0))
        self._hyper_names, self._setting_names = list(hypers), list(settings)
        with name_scope(type(self).__name__):
            self.iterations = backend.variable(0, "int64", "iterations")
            vars(self).update({name: backend.variable(value, name=name) for name, value in hypers.items()})

    def _new_slot(self, number: int, weight: Any) -> Any:
        return backend.zeros(backend.int_shape(weight), weight.dtype.base_dtype)

    def _change(self, grad: Tensor, slots: Sequence[Any], rate: Any, step: Tensor) -> _Change:
        raise NotImplementedError

    def get_updates(self, loss: Any, params: Sequence[Any]) -> list[Any]:
        grads = self.get_gradients(loss, params)
        slots = [[self._new_slot(number, weight) for weight in params] for number in range(self._slot_count)]
        self.weights = [getattr(self, name) for name in self._saved] + [slot for kind in slots for slot in kind]
        taken = math.cast(self.iterations, backend.floatx())
        rate = self.lr / (1.0 + self.decay * taken) if self.initial_decay > 0 else self.lr
        with control_dependencies([taken]):
            self.updates = [self.iterations.assign_add(1)]
        for weight, grad, *own in zip(params, grads, *slots):
            change, values = self._change(convert_to_tensor(grad), own, rate, taken + 1)
            constraint = getattr(weight, "constraint", None) or (lambda value: value)
            self.updates += [weight.assign(constraint(weight + change)), *(a.assign(b) for a, b in zip(own, values))]
        return self.updates

    def get_config(self) -> dict[str, Any]:
        hypers = {name: float(backend.get_value(getattr(self, name))) for name in self._hyper_names}
        return super().get_config() | hypers | {name: getattr(self, name) for name in self._setting_names}


def _average(old: Any, decay: Any, new: Tensor) -> Tensor:
    return decay * old + (1.0 - decay) * new


class SGD(_BuiltIn):
    momentum: Any
    nesterov: bool
    _saved = ("iterations",)

    def __init__(
        self, lr: float = 0.01, momentum: float = 0.0, decay: float = 0.0, nesterov: bool = False, **kwargs: float
    ) -> None:
        self._start(kwargs, {"nesterov": nesterov}, lr=lr, momentum=momentum, decay=decay)

    def _change(self, grad: Tensor, slots: Sequence[Any], rate: Any, step: Tensor) -> _Change:
        velocity = self.momentum * slots[0] - rate * grad
        return self.momentum * velocity - rate * grad if self.nesterov else velocity, [velocity]


class RMSprop(_BuiltIn):
    rho: Any

    def __init__(
        self, lr: float = 0.001, rho: float = 0.9, epsilon: float | None = None, decay: float = 0.0, **kwargs: float
    ) -> None:
        self._start(kwargs, {"epsilon": epsilon}, lr=lr, rho=rho, decay=decay)

    def _change(self, grad: Tensor, slots: Sequence[Any], rate: Any, step: Tensor) -> _Change:
        squares = _average(slots[0], self.rho, grad * grad)
        return -rate * grad / (math.sqrt(squares) + self.epsilon), [squares]


class Adagrad(_BuiltIn):
    def __init__(self, lr: float = 0.01, epsilon: float | None = None, decay: float = 0.0, **kwargs: float) -> None:
        self._start(kwargs, {"epsilon": epsilon}, lr=lr, decay=decay)

    def _change(self, grad: Tensor, slots: Sequence[Any], rate: Any, step: Tensor) -> _Change:
        squares = slots[0] + grad * grad
        return -rate * grad / (math.sqrt(squares) + self.epsilon), [squares]


class Adadelta(_BuiltIn):
    rho: float
    _slot_count = 2

    def __init__(
        self, lr: float = 1.0, rho: float = 0.95, epsilon: float | None = None, decay: float = 0.0, **kwargs: float
    ) -> None:
        self._start(kwargs, {"rho": rho, "epsilon": epsilon}, lr=lr, decay=decay)

    def _change(self, grad: Tensor, slots: Sequence[Any], rate: Any, step: Tensor) -> _Change:
        squares = _average(slots[0], self.rho, grad * grad)
        move = grad * math.sqrt(slots[1] + self.epsilon) / math.sqrt(squares + self.epsilon)
        return -rate * move, [squares, _average(slots[1], self.rho, move * move)]


class _WithMoments(_BuiltIn):
    beta_1: Any
    beta_2: Any
    _saved: tuple[str, ...] = ("iterations",)
    _slot_count = 2

    def _moments(self, grad: Tensor, slots: Sequence[Any]) -> list[Tensor]:
        return [_average(slots[0], self.beta_1, grad), _average(slots[1], self.beta_2, grad * grad)]


class Adam(_WithMoments):
    amsgrad: bool
    _slot_count = 3

    def __init__(
        self, lr: float = 0.001, beta_1: float = 0.9, beta_2: float = 0.999, epsilon: float | None = None,
        decay: float = 0.0, amsgrad: bool = False, **kwargs: float,
    ) -> None:  # fmt: skip
        self._start(kwargs, {"epsilon": epsilon, "amsgrad": amsgrad}, lr=lr, beta_1=beta_1, beta_2=beta_2, decay=decay)

    def _new_slot(self, number: int, weight: Any) -> Any:
        """Saved models have the third slot also without AMSGrad, as a single zero."""
        return super()._new_slot(number, weight) if number < 2 or self.amsgrad else backend.zeros([1])

    def _change(self, grad: Tensor, slots: Sequence[Any], rate: Any, step: Tensor) -> _Change:
        moments = self._moments(grad, slots)
        if self.amsgrad:
            moments.append(math.maximum(slots[2], moments[1]))
        rate = rate * (math.sqrt(1.0 - self.beta_2**step) / (1.0 - self.beta_1**step))
        return -rate * moments[0] / (math.sqrt(moments[-1]) + self.epsilon), moments


class Adamax(_WithMoments):
    def __init__(
        self, lr: float = 0.002, beta_1: float = 0.9, beta_2: float = 0.999, epsilon: float | None = None,
        decay: float = 0.0, **kwargs: float,
    ) -> None:  # fmt: skip
        self._start(kwargs, {"epsilon": epsilon}, lr=lr, beta_1=beta_1, beta_2=beta_2, decay=decay)

    def _change(self, grad: Tensor, slots: Sequence[Any], rate: Any, step: Tensor) -> _Change:
        mean, peak = _average(slots[0], self.beta_1, grad), math.maximum(self.beta_2 * slots[1], math.abs(grad))
        return -rate / (1.0 - self.beta_1**step) * mean / (peak + self.epsilon), [mean, peak]


class Nadam(_WithMoments):
    schedule_decay: float
    _saved = ("iterations", "m_schedule")

    def __init__(
        self, lr: float = 0.002, beta_1: float = 0.9, beta_2: float = 0.999, epsilon: float | None = None,
        schedule_decay: float = 0.004, **kwargs: float,
    ) -> None:  # fmt: skip
        self._start(kwargs, {"epsilon": epsilon, "schedule_decay": schedule_decay}, lr=lr, beta_1=beta_1, beta_2=beta_2)
        self.m_schedule = backend.variable(1.0, name="Nadam/m_schedule")  # the product of the momenta so far

    def _momentum(self, step: Tensor) -> Tensor:
        return self.beta_1 * (1.0 - 0.5 * 0.96 ** (step * self.schedule_decay))

    def _change(self, grad: Tensor, slots: Sequence[Any], rate: Any, step: Tensor) -> _Change:
        (mean, squares), now, then = self._moments(grad, slots), self._momentum(step), self._momentum(step + 1)
        product = self.m_schedule * now
        ahead = (1.0 - now) * grad / (1.0 - product) + then * mean / (1.0 - product * then)
        return -rate * ahead / (math.sqrt(squares / (1.0 - self.beta_2**step)) + self.epsilon), [mean, squares]

    def get_updates(self, loss: Any, params: Sequence[Any]) -> list[Any]:
        product = self.m_schedule * self._momentum(math.cast(self.iterations, backend.floatx()) + 1)
        with control_dependencies(super().get_updates(loss, params)):
            self.updates.append(self.m_schedule.assign(product))
        return self.updates


class TFOptimizer(Optimizer, Trackable):
    """An optimizer of `tf.train`. It has no config and no `weights`, so only a checkpoint keeps its state."""

    def __init__(self, optimizer: Any, iterations: Any = None) -> None:
        self.optimizer = self._track_trackable(optimizer, "optimizer")
        if iterations is None:
            iterations = backend.variable(0, "int64", "TFOptimizer/iterations")
        self.iterations = self._track_trackable(iterations, "global_step")

    def get_grads(self, loss: Any, params: Sequence[Any]) -> list[tuple[Any, Any]]:
        return self.optimizer.compute_gradients(loss, params)

    def apply_gradients(self, grads: Sequence[tuple[Any, Any]]) -> Any:
        graph = self.iterations.graph
        known = set(graph.get_collection("variables"))
        update = self.optimizer.apply_gradients(grads, global_step=self.iterations)
        for variable in graph.get_collection("variables"):  # An optimizer that wraps another may not list them all.
            if variable not in known:
                track_variable(variable)
        return update

    def get_updates(self, loss: Any, params: Sequence[Any]) -> list[Any]:
        self.updates = [self.apply_gradients(self.get_grads(loss, params)) if params else self.iterations.assign_add(1)]
        return self.updates

    @property
    def weights(self) -> list[Any]:  # type: ignore[override]
        raise NotImplementedError("An optimizer of tf.train has no `weights`; see its `variables()`")

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError("An optimizer of tf.train has no config")

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Any:
        raise NotImplementedError("An optimizer of tf.train has no config")


def track_tf_optimizer(tf_optimizer: TFOptimizer) -> None:
    """Has Keras' session initialise the variables that the optimizer has made by other means than this adapter."""
    for variable in tf_optimizer.optimizer.variables():
        track_variable(variable)


sgd, rmsprop, adagrad, adadelta, adam, adamax, nadam = SGD, RMSprop, Adagrad, Adadelta, Adam, Adamax, Nadam
