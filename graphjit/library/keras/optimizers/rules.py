"""Keras' own optimizers. Where TensorFlow has an op for the update, that op is used."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor
from graphjit.library.keras import backend, initializers
from graphjit.library.keras.optimizers.base import Optimizer
from graphjit.library.keras.optimizers.schedules import LearningRateSchedule
from graphjit.ops import array, control, math, state
from graphjit.ops.training import rules

_Indices = Tensor | None  # the distinct rows that a sparse gradient has, or None for a dense one


def _rows(x: Any, indices: _Indices) -> Tensor:
    return convert_to_tensor(x) if indices is None else array.gather(x, indices)


def _add(variable: Any, change: Tensor, indices: _Indices) -> Any:
    return variable.assign_add(change) if indices is None else state.scatter_add(variable, indices, change)


def _average(slot: Any, decay: Tensor, value: Tensor, indices: _Indices) -> Any:
    """Moves a slot towards `value`, in which the rows that a sparse gradient leaves out count as zero."""
    if indices is not None:
        value = math.unsorted_segment_sum(value, indices, array.shape(slot)[0])
    return slot.assign(decay * slot + (1.0 - decay) * value)


def _has_momentum(momentum: Any) -> bool:
    if isinstance(momentum, int | float) and not 0 <= momentum <= 1:
        raise ValueError(f"`momentum` must be between [0, 1], but is {momentum}")
    return hasattr(momentum, "graph") or callable(momentum) or momentum > 0


class _BuiltIn(Optimizer):
    _settings: tuple[str, ...] = ()  # the attributes that belong in the config, beside the hyperparameters
    _was_saved_without_count = False  # by the older class of the same name

    def _start(self, name: str, kwargs: dict[str, Any], learning_rate: Any, **hypers: Any) -> None:
        super().__init__(name, **kwargs)
        self._hyper |= {"learning_rate": kwargs.get("lr", learning_rate), "decay": self._initial_decay, **hypers}

    def _slots_wanted(self) -> Sequence[str]:
        raise NotImplementedError

    def _create_slots(self, var_list: Sequence[Any]) -> None:
        for name in self._slots_wanted():
            for var in var_list:
                self.add_slot(var, name)

    def _targets(self, var: Any, *slot_names: str) -> list[Any]:
        return [var, *(self.get_slot(var, name) for name in slot_names)]

    def _hypers(self, var: Any, *names: str) -> list[Tensor]:
        return [self._get_hyper(name, var.dtype) for name in names]

    def _next_step(self, dtype: Any) -> Tensor:
        return math.cast(self.iterations + 1, dtype)

    def _apply(self, grad: Tensor, var: Any, indices: _Indices) -> Any:
        raise NotImplementedError

    def _resource_apply_dense(self, grad: Tensor, var: Any) -> Any:
        return self._apply(grad, var, None)

    def _resource_apply_sparse(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        return self._apply(grad, var, indices)

    def set_weights(self, weights: Sequence[Any]) -> None:
        lacks_count = self._was_saved_without_count and len(weights) + 1 == len(self.weights)
        super().set_weights([0] * lacks_count + list(weights))

    def get_config(self) -> dict[str, Any]:
        hypers = {name: self._serialize_hyperparameter(name) for name in self._hyper}
        return super().get_config() | hypers | {name.lstrip("_"): getattr(self, name) for name in self._settings}


class SGD(_BuiltIn):
    _settings = ("nesterov",)

    def __init__(
        self, learning_rate: Any = 0.01, momentum: Any = 0.0, nesterov: bool = False, name: str = "SGD", **kwargs: Any
    ) -> None:
        self._start(name, kwargs, learning_rate, momentum=momentum)
        self._momentum, self.nesterov = _has_momentum(momentum), nesterov

    def _slots_wanted(self) -> Sequence[str]:
        return ["momentum"] * bool(self._momentum)

    def _apply(self, grad: Tensor, var: Any, indices: _Indices) -> Any:
        rate = self._decayed_lr(var.dtype)
        if self._momentum:
            (momentum,), targets = self._hypers(var, "momentum"), self._targets(var, "momentum")
            return rules.keras_momentum(targets, grad, indices, lr=rate, momentum=momentum, use_nesterov=self.nesterov)
        return rules.gradient_descent([var], grad, alpha=rate) if indices is None else _add(var, -grad * rate, indices)

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        if self._momentum:
            return super()._resource_apply_sparse_duplicate_indices(grad, var, indices)
        return self._apply(grad, var, indices)


class Adam(_BuiltIn):
    _settings = ("epsilon", "amsgrad")

    def __init__(
        self, learning_rate: Any = 0.001, beta_1: Any = 0.9, beta_2: Any = 0.999, epsilon: Any = 1e-7,
        amsgrad: bool = False, name: str = "Adam", **kwargs: Any,
    ) -> None:  # fmt: skip
        self._start(name, kwargs, learning_rate, beta_1=beta_1, beta_2=beta_2)
        self.epsilon, self.amsgrad = epsilon or backend.epsilon(), amsgrad

    def _slots_wanted(self) -> Sequence[str]:
        return ["m", "v"] + ["vhat"] * self.amsgrad

    def set_weights(self, weights: Sequence[Any]) -> None:
        """The older Adam saved a third slot also without AMSGrad."""
        has_spare_slots = not self.amsgrad and 2 * (len(weights) - 1) == 3 * (len(self.weights) - 1)
        super().set_weights(weights[: len(self.weights)] if has_spare_slots else weights)

    def _apply(self, grad: Tensor, var: Any, indices: _Indices) -> Any:
        if indices is not None:  # every row moves, with or without a gradient
            grad = math.unsorted_segment_sum(grad, indices, array.shape(var)[0])
        (beta1, beta2), step = self._hypers(var, "beta_1", "beta_2"), self._next_step(var.dtype)
        return (rules.amsgrad if self.amsgrad else rules.adam)(
            self._targets(var, *self._slots_wanted()), grad, beta1_power=beta1**step, beta2_power=beta2**step,
            lr=self._decayed_lr(var.dtype), beta1=beta1, beta2=beta2, epsilon=self.epsilon,
        )  # fmt: skip


class Adamax(_BuiltIn):
    _settings = ("epsilon",)

    def __init__(
        self, learning_rate: Any = 0.001, beta_1: Any = 0.9, beta_2: Any = 0.999, epsilon: Any = 1e-7,
        name: str = "Adamax", **kwargs: Any,
    ) -> None:  # fmt: skip
        self._start(name, kwargs, learning_rate, beta_1=beta_1, beta_2=beta_2)
        self.epsilon = epsilon or backend.epsilon()

    def _slots_wanted(self) -> Sequence[str]:
        return ["m", "v"]

    def _apply(self, grad: Tensor, var: Any, indices: _Indices) -> Any:
        (beta1, beta2), rate = self._hypers(var, "beta_1", "beta_2"), self._decayed_lr(var.dtype)
        power, (_, m, v) = beta1 ** self._next_step(var.dtype), self._targets(var, "m", "v")
        if indices is None:
            inputs = {"beta1_power": power, "lr": rate, "beta1": beta1, "beta2": beta2, "epsilon": self.epsilon}
            return rules.ada_max([var, m, v], grad, None, **inputs)
        mean = _rows(m, indices) * beta1 + grad * (1.0 - beta1)
        peak = math.maximum(_rows(v, indices) * beta2, math.abs(grad))
        moved = _add(var, -rate / (1.0 - power) * (mean / (peak + self.epsilon)), indices)
        return control.group(moved, state.scatter_update(m, indices, mean), state.scatter_update(v, indices, peak))


class Nadam(_BuiltIn):
    """Adam with Nesterov momentum, which warms up at the pace of `schedule_decay`."""

    _settings = ("epsilon",)

    def __init__(
        self, learning_rate: Any = 0.001, beta_1: Any = 0.9, beta_2: Any = 0.999, epsilon: Any = 1e-7,
        name: str = "Nadam", **kwargs: Any,
    ) -> None:  # fmt: skip
        if isinstance(kwargs.get("lr", learning_rate), LearningRateSchedule):
            raise ValueError("The Nadam optimizer does not support a LearningRateSchedule as its learning rate")
        kwargs["decay"] = kwargs.pop("schedule_decay", 0.004)
        self._start(name, kwargs, learning_rate, beta_1=beta_1, beta_2=beta_2)
        self.epsilon = epsilon or backend.epsilon()
        self._m_cache: Any = None  # the product of the momenta so far

    def _slots_wanted(self) -> Sequence[str]:
        return ["m", "v"]

    def _create_slots(self, var_list: Sequence[Any]) -> None:
        if self._m_cache is None:
            self._m_cache = self.add_weight("momentum_cache", [], var_list[0].dtype, "ones", trainable=False)
            self._weights.append(self._m_cache)
        super()._create_slots(var_list)

    def _prepare(self, var_list: Sequence[Any]) -> None:
        (beta1,), step = self._hypers(var_list[0], "beta_1"), self._next_step(var_list[0].dtype)
        now, ahead = (beta1 * (1.0 - 0.5 * 0.96 ** (self._initial_decay * t)) for t in (step, step + 1))
        product = self._m_cache.assign(self._m_cache * now).value()
        self._shares = (1.0 - now) / (1.0 - product), ahead / (1.0 - product * ahead)  # of the gradient and its mean

    def _apply(self, grad: Tensor, var: Any, indices: _Indices) -> Any:
        rate, beta1, beta2 = self._hypers(var, "learning_rate", "beta_1", "beta_2")
        mean = _rows(_average(self.get_slot(var, "m"), beta1, grad, indices), indices)
        square = _rows(_average(self.get_slot(var, "v"), beta2, math.square(grad), indices), indices)
        spread = math.sqrt(square / (1.0 - beta2 ** self._next_step(var.dtype))) + self.epsilon
        return _add(var, -rate * (self._shares[0] * grad + self._shares[1] * mean) / spread, indices)


class RMSprop(_BuiltIn):
    _settings = ("epsilon", "centered")
    _was_saved_without_count = True

    def __init__(
        self, learning_rate: Any = 0.001, rho: Any = 0.9, momentum: Any = 0.0, epsilon: Any = 1e-7,
        centered: bool = False, name: str = "RMSprop", **kwargs: Any,
    ) -> None:  # fmt: skip
        self._start(name, kwargs, learning_rate, rho=rho, momentum=momentum)
        self._momentum, self.epsilon, self.centered = _has_momentum(momentum), epsilon or backend.epsilon(), centered

    def _slots_wanted(self) -> Sequence[str]:
        return ["rms"] + ["momentum"] * bool(self._momentum) + ["mg"] * self.centered

    def _apply(self, grad: Tensor, var: Any, indices: _Indices) -> Any:
        rate, (rho, momentum) = self._decayed_lr(var.dtype), self._hypers(var, "rho", "momentum")
        if self._momentum:
            rule = rules.centered_rms_prop if self.centered else rules.rms_prop
            targets = self._targets(var, *["mg"] * self.centered, "rms", "momentum")
            return rule(targets, grad, indices, lr=rate, rho=rho, momentum=momentum, epsilon=self.epsilon)
        # Without momentum, TensorFlow adds epsilon outside the root, which the op does not.
        square = _rows(_average(self.get_slot(var, "rms"), rho, math.square(grad), indices), indices)
        if self.centered:
            square -= math.square(_rows(_average(self.get_slot(var, "mg"), rho, grad, indices), indices))
        return _add(var, -rate * grad / (math.sqrt(square) + self.epsilon), indices)


class Adagrad(_BuiltIn):
    _settings = ("_initial_accumulator_value", "epsilon")
    _was_saved_without_count = True

    def __init__(
        self, learning_rate: Any = 0.001, initial_accumulator_value: float = 0.1, epsilon: Any = 1e-7,
        name: str = "Adagrad", **kwargs: Any,
    ) -> None:  # fmt: skip
        if initial_accumulator_value < 0:
            raise ValueError(f"initial_accumulator_value must be non-negative: {initial_accumulator_value}")
        self._start(name, kwargs, learning_rate)
        self._initial_accumulator_value, self.epsilon = initial_accumulator_value, epsilon or backend.epsilon()

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Mapping[str, Any] | None = None) -> Any:
        """The older Adagrad started from zero, and its config does not say so."""
        config.setdefault("initial_accumulator_value", 0.0)
        return super().from_config(config, custom_objects)

    def _create_slots(self, var_list: Sequence[Any]) -> None:
        for var in var_list:
            self.add_slot(var, "accumulator", initializers.Constant(self._initial_accumulator_value))

    def _apply(self, grad: Tensor, var: Any, indices: _Indices) -> Any:
        total = _rows(_add(self.get_slot(var, "accumulator"), math.square(grad), indices), indices)
        return _add(var, -self._decayed_lr(var.dtype) * grad / (math.sqrt(total) + self.epsilon), indices)


class Adadelta(_BuiltIn):
    _settings = ("epsilon",)
    _was_saved_without_count = True

    def __init__(
        self, learning_rate: Any = 0.001, rho: Any = 0.95, epsilon: Any = 1e-7, name: str = "Adadelta", **kwargs: Any
    ) -> None:
        self._start(name, kwargs, learning_rate, rho=rho)
        self.epsilon = epsilon or backend.epsilon()

    def _slots_wanted(self) -> Sequence[str]:
        return ["accum_grad", "accum_var"]

    def _apply(self, grad: Tensor, var: Any, indices: _Indices) -> Any:
        (rho,), targets = self._hypers(var, "rho"), self._targets(var, *self._slots_wanted())
        return rules.adadelta(targets, grad, indices, lr=self._decayed_lr(var.dtype), rho=rho, epsilon=self.epsilon)


class Ftrl(_BuiltIn):
    _settings = ("_initial_accumulator_value", "_l2_shrinkage_regularization_strength")

    def __init__(
        self, learning_rate: Any, learning_rate_power: Any = -0.5, initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0, l2_regularization_strength: Any = 0.0, name: str = "Ftrl",
        l2_shrinkage_regularization_strength: float = 0.0, **kwargs: Any,
    ) -> None:  # fmt: skip
        l1, l2, shrinkage = l1_regularization_strength, l2_regularization_strength, l2_shrinkage_regularization_strength
        if min(initial_accumulator_value, l1, l2, shrinkage) < 0:
            raise ValueError("initial_accumulator_value and each regularization strength needs to be positive or zero")
        if learning_rate_power > 0:
            raise ValueError(f"learning_rate_power {learning_rate_power} needs to be negative or zero")
        self._start(
            name, kwargs, learning_rate, learning_rate_power=learning_rate_power, l1_regularization_strength=l1,
            l2_regularization_strength=l2,
        )  # fmt: skip
        self._initial_accumulator_value = initial_accumulator_value
        self._l2_shrinkage_regularization_strength = shrinkage

    def _create_slots(self, var_list: Sequence[Any]) -> None:
        for var in var_list:
            self.add_slot(var, "accumulator", initializers.Constant(self._initial_accumulator_value))
            self.add_slot(var, "linear")

    def _apply(self, grad: Tensor, var: Any, indices: _Indices) -> Any:
        names = "learning_rate_power", "l1_regularization_strength", "l2_regularization_strength"
        inputs = dict(zip(("lr_power", "l1", "l2"), self._hypers(var, *names)), lr=self._decayed_lr(var.dtype))
        targets = self._targets(var, "accumulator", "linear")
        if shrinkage := self._l2_shrinkage_regularization_strength:
            return rules.ftrl_with_shrinkage(targets, grad, indices, l2_shrinkage=shrinkage, **inputs)
        return rules.ftrl(targets, grad, indices, **inputs)
