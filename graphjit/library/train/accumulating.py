"""Optimizers that scale each element's step by the sum of all its squared gradients: the Adagrads and FTRL."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Operation, Tensor
from graphjit.library.train.fused import L1, L2, LEARNING_RATE
from graphjit.library.train.optimizer import Optimizer
from graphjit.ops import array
from graphjit.ops.training import rules


def _positive(name: str, value: Any, or_zero: bool = False) -> Any:
    if value < 0 or (value == 0 and not or_zero):
        raise ValueError(f"{name} must be positive{' or zero' * or_zero}, but is {value}")
    return value


class AdagradOptimizer(Optimizer):
    """`accumulator += grad**2; var -= learning_rate * grad / sqrt(accumulator)`"""

    _hyperparameters = {"lr": LEARNING_RATE}

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._initial_accumulator_value = _positive("initial_accumulator_value", initial_accumulator_value)
        self._learning_rate_tensor = None

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self._filled_slot(var, self._initial_accumulator_value, "accumulator", self._name)

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        return self._build_rule(rules.adagrad, ["accumulator"], grad, var, indices)


class ProximalAdagradOptimizer(Optimizer):
    """A step of Adagrad, followed by the shrinking that L1 and L2 penalties call for."""

    _hyperparameters = {"lr": LEARNING_RATE, "l1": L1, "l2": L2}

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._initial_accumulator_value = _positive("initial_accumulator_value", initial_accumulator_value)
        self._l1_regularization_strength = l1_regularization_strength
        self._l2_regularization_strength = l2_regularization_strength

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self._filled_slot(var, self._initial_accumulator_value, "accumulator", self._name)

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        return self._build_rule(rules.proximal_adagrad, ["accumulator"], grad, var, indices)


class AdagradDAOptimizer(Optimizer):
    """Adagrad by dual averaging: a variable follows from the sums of its gradients, not from its last value."""

    _hyperparameters = {"lr": LEARNING_RATE, "l1": L1, "l2": L2}

    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._global_step = global_step
        self._initial_gradient_squared_accumulator_value = _positive(
            "initial_gradient_squared_accumulator_value", initial_gradient_squared_accumulator_value
        )
        self._l1_regularization_strength = l1_regularization_strength
        self._l2_regularization_strength = l2_regularization_strength

    def _create_slots(self, var_list: list[Any]) -> None:
        initial = self._initial_gradient_squared_accumulator_value
        for var in var_list:
            self._zeros_slot(var, "gradient_accumulator", self._name)
            self._filled_slot(var, initial, "gradient_squared_accumulator", self._name)

    def _prepare(self) -> None:
        super()._prepare()
        self._global_step_on_worker = array.identity(self._global_step) + 1

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        slots = ["gradient_accumulator", "gradient_squared_accumulator"]
        return self._build_rule(rules.adagrad_da, slots, grad, var, indices, global_step=self._global_step_on_worker)


class FtrlOptimizer(Optimizer):
    """Follow the regularized leader. The L2 shrinkage is a penalty on the loss; the other L2 only steadies steps."""

    _hyperparameters = {
        "lr": LEARNING_RATE,
        "l1": L1,
        "l2": L2,
        "l2_shrinkage": (
            "_l2_shrinkage_regularization_strength",
            "_l2_shrinkage_regularization_strength_tensor",
            "l2_shrinkage_regularization_strength",
        ),
        "lr_power": ("_learning_rate_power", "_learning_rate_power_tensor", "learning_rate_power"),
    }

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        super().__init__(use_locking, name)
        if learning_rate_power > 0:
            raise ValueError(f"learning_rate_power must be negative or zero, but is {learning_rate_power}")
        self._learning_rate, self._learning_rate_power = learning_rate, learning_rate_power
        self._accum_name, self._linear_name = accum_name, linear_name
        self._initial_accumulator_value = _positive("initial_accumulator_value", initial_accumulator_value, True)
        self._l1_regularization_strength = _positive("l1_regularization_strength", l1_regularization_strength, True)
        self._l2_regularization_strength = _positive("l2_regularization_strength", l2_regularization_strength, True)
        self._l2_shrinkage_regularization_strength = _positive(
            "l2_shrinkage_regularization_strength", l2_shrinkage_regularization_strength, True
        )

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self._filled_slot(var, self._initial_accumulator_value, "accum", self._accum_name or self._name)
            self._zeros_slot(var, "linear", self._linear_name or self._name)

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        if self._l2_shrinkage_regularization_strength > 0:
            return self._build_rule(rules.ftrl_with_shrinkage, ["accum", "linear"], grad, var, indices)
        return self._build_rule(rules.ftrl, ["accum", "linear"], grad, var, indices, l2_shrinkage=None)
