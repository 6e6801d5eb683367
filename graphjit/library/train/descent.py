"""Optimizers with one step size for all elements: gradient descent, plain, proximal and with momentum."""

from __future__ import annotations

from typing import Any

from graphjit.graph import IndexedSlices, Operation, Tensor, build
from graphjit.library.train.fused import L1, L2, LEARNING_RATE, MOMENTUM
from graphjit.library.train.optimizer import Optimizer
from graphjit.ops.training import rules


class GradientDescentOptimizer(Optimizer):
    """`var -= learning_rate * grad`"""

    _hyperparameters = {"alpha": LEARNING_RATE}

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._learning_rate_tensor = None

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        if indices is None:
            return self._build_rule(rules.gradient_descent, [], grad, var, None)
        rate = self._rule_inputs(var)["alpha"]
        if not var._is_resource:
            return build("ScatterSub", var._ref(), indices, grad * rate, use_locking=self._use_locking).op
        if isinstance(self._learning_rate, float):  # in this form alone, TF does not round it to float32 first
            rate = self._learning_rate
        return build("ResourceScatterAdd", var._ref(), indices, -grad * rate)

    # The update is linear in the gradient, so repeated rows need not be added up first.

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Any) -> Any:
        return self._apply_rule(grad.values, var, grad.indices)

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        return self._apply_rule(grad, handle, indices)


class ProximalGradientDescentOptimizer(Optimizer):
    """A step of gradient descent, followed by the shrinking that L1 and L2 penalties call for (FOBOS)."""

    _hyperparameters = {"alpha": LEARNING_RATE, "l1": L1, "l2": L2}

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._l1_regularization_strength = l1_regularization_strength
        self._l2_regularization_strength = l2_regularization_strength

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        return self._build_rule(rules.proximal_gradient_descent, [], grad, var, indices)


class MomentumOptimizer(Optimizer):
    """`accum = momentum * accum + grad; var -= learning_rate * accum`. A sparse gradient moves only its own rows."""

    _hyperparameters = {"lr": LEARNING_RATE, "momentum": MOMENTUM}

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._momentum = momentum
        self._use_nesterov = use_nesterov

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self._zeros_slot(var, "momentum", self._name)

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        return self._build_rule(rules.momentum, ["momentum"], grad, var, indices, use_nesterov=self._use_nesterov)
