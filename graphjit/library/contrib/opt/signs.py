"""AddSign and PowerSign, which take longer steps where a gradient agrees in sign with its moving average."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

from graphjit.graph import IndexedSlices, Operation, Tensor, convert_to_tensor
from graphjit.library.train.optimizer import Optimizer
from graphjit.ops import array, control, state
from graphjit.ops import math as math_ops
from graphjit.ops.training import Rule, rules

_SHARED = {
    "lr": ("_lr", "_lr_t", "learning_rate"),
    "beta": ("_beta", "_beta_t", "beta"),
    "sign_decay": ("_sign_decay", "_sign_decay_t", "sign_decay"),
}


class _SignOptimizer(Optimizer):
    """`sign_decay_fn` maps the global step to the weight of the agreement."""

    _rule: Rule

    def __init__(
        self, learning_rate: Any, beta: Any, sign_decay_fn: Callable[[Any], Any] | None, use_locking: bool, name: str
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._beta, self._sign_decay_fn = learning_rate, beta, sign_decay_fn

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        self._sign_decay = 1.0 if self._sign_decay_fn is None else self._sign_decay_fn(global_step)
        return super().apply_gradients(grads_and_vars, global_step, name)

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self._zeros_slot(var, "m", self._name)

    def _factor(self, agreement: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        raise NotImplementedError

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        if indices is None:
            return self._build_rule(self._rule, ["m"], grad, var, None)
        inputs, slot = self._rule_inputs(var), self.get_slot(var, "m")
        dense = convert_to_tensor(IndexedSlices(grad, indices, array.shape(var)))
        average = slot.assign(slot * inputs["beta"] + dense * (1 - inputs["beta"]))
        agreement = inputs["sign_decay"] * math_ops.sign(array.gather(average, indices)) * math_ops.sign(grad)
        return control.group(state.scatter_sub(var, indices, inputs["lr"] * self._factor(agreement, inputs) * grad))


class AddSignOptimizer(_SignOptimizer):
    """`var -= learning_rate * (alpha + sign_decay * sign(grad) * sign(m)) * grad`"""

    _rule, _hyperparameters = rules.add_sign, _SHARED | {"alpha": ("_alpha", "_alpha_t", "alpha")}

    def __init__(
        self, learning_rate: Any = 0.1, alpha: Any = 1.0, beta: Any = 0.9,
        sign_decay_fn: Callable[[Any], Any] | None = None, use_locking: bool = False, name: str = "AddSignOptimizer",
    ) -> None:  # fmt: skip
        super().__init__(learning_rate, beta, sign_decay_fn, use_locking, name)
        self._alpha = alpha

    def _factor(self, agreement: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        return inputs["alpha"] + agreement


class PowerSignOptimizer(_SignOptimizer):
    """`var -= learning_rate * base ** (sign_decay * sign(grad) * sign(m)) * grad`"""

    _rule, _hyperparameters = rules.power_sign, _SHARED | {"logbase": ("_logbase", "_logbase_t", "logbase")}

    def __init__(
        self, learning_rate: Any = 0.1, base: float = math.e, beta: Any = 0.9,
        sign_decay_fn: Callable[[Any], Any] | None = None, use_locking: bool = False, name: str = "PowerSignOptimizer",
    ) -> None:  # fmt: skip
        super().__init__(learning_rate, beta, sign_decay_fn, use_locking, name)
        self._logbase = math.log(base)

    def _factor(self, agreement: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        return math_ops.exp(inputs["logbase"] * agreement)
