"""Optimizers that go by the norms of variables and gradients."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from graphjit.graph import IndexedSlices, Operation, Tensor, control_dependencies, name_scope
from graphjit.library.control_flow import cond
from graphjit.library.train.fused import LEARNING_RATE, MOMENTUM
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.train.wrapping import WrappingOptimizer
from graphjit.ops import array, control, math, state
from graphjit.ops.training import rules


class LARSOptimizer(Optimizer):
    """Momentum, with each variable's rate scaled by `eeta * |var| / (|grad| + weight_decay * |var| + epsilon)`.

    Sparse gradients, and variables whose names contain an item of `skip_list`, take the plain rate.
    """

    _hyperparameters = {"lr": LEARNING_RATE, "momentum": MOMENTUM}

    def __init__(
        self, learning_rate: Any, momentum: float = 0.9, weight_decay: float = 0.0001, eeta: float = 0.001,
        epsilon: float = 0.0, name: str = "LARSOptimizer", skip_list: Sequence[str] | None = None,
        use_nesterov: bool = False,
    ) -> None:  # fmt: skip
        if min(momentum, weight_decay) < 0:
            raise ValueError(f"momentum and weight_decay must not be negative, but are {momentum} and {weight_decay}")
        super().__init__(False, name)
        self._learning_rate, self._momentum, self._use_nesterov = learning_rate, momentum, use_nesterov
        self._weight_decay, self._eeta, self._epsilon, self._skip_list = weight_decay, eeta, epsilon, skip_list

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self._zeros_slot(var, "momentum", self._name)

    def compute_lr(self, grad: Tensor, var: Any) -> Tensor:
        rate = self._rule_inputs(var)["lr"]
        if any(part in var.name for part in self._skip_list or ()):
            return rate
        size, slope = (math.sqrt(math.reduce_sum(x * x)) for x in (var, grad))
        trust = self._eeta * size / (slope + self._weight_decay * size + self._epsilon)
        return rate * array.where((size > 0) & (slope > 0), trust, array.ones_like(trust))

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        inputs: dict[str, Any] = {"lr": self.compute_lr(grad, var)} if indices is None else {}
        inputs["use_nesterov"] = self._use_nesterov
        return self._build_rule(rules.momentum, ["momentum"], grad, var, indices, **inputs)


class VariableClippingOptimizer(WrappingOptimizer):
    """After each step, clips the norms of the given variables over the given axes to `max_norm`."""

    def __init__(
        self, opt: Optimizer, vars_to_clip_dims: Mapping[Any, Sequence[int]], max_norm: Any, use_locking: bool = False,
        colocate_clip_ops_with_vars: bool = False, name: str = "VariableClipping",
    ) -> None:  # fmt: skip
        super().__init__(opt, use_locking, name)
        self._axes, self._max_norm = {var: list(axes) for var, axes in vars_to_clip_dims.items()}, max_norm

    def _clip(self, grad: Any, var: Any) -> Any:
        value, axes = var.read_value(), self._axes[var]
        if not isinstance(grad, IndexedSlices) or 0 in axes:
            return var.assign(math.clip_by_norm(value, self._max_norm, axes))
        rows = math.clip_by_norm(array.gather(value, grad.indices), self._max_norm, axes)
        return state.scatter_update(var, grad.indices, rows)

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        pairs = list(grads_and_vars)
        with name_scope(name, self._name) as scope:
            step = self._opt.apply_gradients(pairs, global_step)
            with control_dependencies([step]):
                clips = [self._clip(grad, var) for grad, var in pairs if grad is not None and var in self._axes]
            return control.group(step, *clips, name=scope)


def _unless_zero(apply: Callable[..., Any], grad: Any, *args: Any, **kwargs: Any) -> Any:
    matters = math.count_nonzero(grad.values if isinstance(grad, IndexedSlices) else grad) > 0
    return cond(matters, lambda: control.group(apply(grad, *args, **kwargs)), control.no_op)


class MultitaskOptimizerWrapper:
    """Changes `opt` so that a variable whose gradient is all zeros stays as it is, along with its slots."""

    def __init__(self, opt: Optimizer) -> None:
        if not isinstance(opt, Optimizer):
            raise TypeError(f"opt must be an instance of tf.train.Optimizer, not {opt!r}")
        self._opt = opt
        for hook in "_apply_dense", "_resource_apply_dense", "_apply_sparse", "_resource_apply_sparse":
            setattr(opt, hook, functools.partial(_unless_zero, getattr(opt, hook)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._opt, name)


def clip_gradients_by_global_norm(
    gradients_variables: Iterable[tuple[Any, Any]], clip_norm: Any = 20.0
) -> tuple[list[tuple[Any, Any]], Tensor]:
    """The clipped pairs, and the norm that the gradients had."""
    gradients, variables = zip(*gradients_variables)
    clipped, norm = math.clip_by_global_norm(gradients, clip_norm)
    return list(zip(clipped, variables)), norm
