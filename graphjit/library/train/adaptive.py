"""Optimizers that scale each element's step by a moving average of its squared gradients: Adam, RMSProp, Adadelta."""

from __future__ import annotations

from typing import Any

from graphjit.graph import (
    IndexedSlices,
    Operation,
    Tensor,
    build,
    colocate_with,
    control_dependencies,
    get_default_graph,
)
from graphjit.library.train.fused import LEARNING_RATE, MOMENTUM
from graphjit.library.train.optimizer import Optimizer
from graphjit.ops import array, control, math, state
from graphjit.ops.training import rules

_EPSILON = "_epsilon", "_epsilon_t", "epsilon"


class AdamOptimizer(Optimizer):
    """Adam, with `epsilon` added to the uncorrected root of the second moment.

    A sparse gradient counts as zero in the other rows, so they go on moving.
    """

    _hyperparameters = {
        "lr": ("_lr", "_lr_t", "learning_rate"),
        "beta1": ("_beta1", "_beta1_t", "beta1"),
        "beta2": ("_beta2", "_beta2_t", "beta2"),
        "epsilon": _EPSILON,
    }

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._beta1, self._beta2, self._epsilon = learning_rate, beta1, beta2, epsilon
        self._lr_t = self._beta1_t = self._beta2_t = self._epsilon_t = None

    def _get_beta_accumulators(self) -> tuple[Any, Any]:
        graph = get_default_graph()
        return self._get_non_slot_variable("beta1_power", graph), self._get_non_slot_variable("beta2_power", graph)

    def _create_slots(self, var_list: list[Any]) -> None:
        first = min(var_list, key=lambda var: var.name)
        self._create_non_slot_variable(self._beta1, "beta1_power", first)
        self._create_non_slot_variable(self._beta2, "beta2_power", first)
        for var in var_list:
            self._zeros_slot(var, "m", self._name)
            self._zeros_slot(var, "v", self._name)

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        if indices is not None:
            # Every row changes anyway, and one fused pass over them is cheaper than decaying and scattering each slot.
            shape = array.shape(var, out_type=indices.dtype)
            grad = build("ScatterNd", array.expand_dims(indices, -1), grad, shape)
        power1, power2 = (math.cast(power, var.dtype.base_dtype) for power in self._get_beta_accumulators())
        return self._build_rule(rules.adam, ["m", "v"], grad, var, None, beta1_power=power1, beta2_power=power2)

    def _apply_sparse_shared(self, grad: Tensor, var: Any, indices: Tensor, scatter_add: Any) -> Any:
        """The hook for both kinds of variable. An override may use `scatter_add(variable, indices, rows)`."""
        return self._apply_rule(grad, var, indices)

    def _resource_scatter_add(self, x: Any, i: Tensor, v: Tensor) -> Tensor:
        with control_dependencies([build("ResourceScatterAdd", x.handle, i, v)]):
            return x.value()

    def _apply_sparse(self, grad: IndexedSlices, var: Any) -> Any:
        return self._apply_sparse_shared(grad.values, var, grad.indices, state.scatter_add)

    def _resource_apply_sparse(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        return self._apply_sparse_shared(grad, var, indices, self._resource_scatter_add)

    def _overrides_sparse_hooks(self) -> bool:
        """Adam's own hooks add up repeated rows as they go, which spares a sort. A subclass's may not."""
        hooks = "_apply_sparse", "_resource_apply_sparse", "_apply_sparse_shared"
        return any(getattr(type(self), hook) is not getattr(AdamOptimizer, hook) for hook in hooks)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Any) -> Any:
        if self._overrides_sparse_hooks():
            return super()._apply_sparse_duplicate_indices(grad, var)
        return self._apply_sparse(grad, var)

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        if self._overrides_sparse_hooks():
            return super()._resource_apply_sparse_duplicate_indices(grad, handle, indices)
        return self._resource_apply_sparse(grad, handle, indices)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        powers, betas = self._get_beta_accumulators(), (self._beta1_t, self._beta2_t)
        with control_dependencies(update_ops), colocate_with(powers[0]):
            advances = [power.assign(power * beta, use_locking=self._use_locking) for power, beta in zip(powers, betas)]
        return control.group(*update_ops, *advances, name=name_scope)


class RMSPropOptimizer(Optimizer):
    """Divides by the root of the mean squared gradient, which starts at one; if `centered`, by that of its variance."""

    _hyperparameters = {
        "lr": LEARNING_RATE,
        "rho": ("_decay", "_decay_tensor", "decay"),
        "momentum": MOMENTUM,
        "epsilon": ("_epsilon", "_epsilon_tensor", "epsilon"),
    }

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._decay, self._momentum, self._epsilon = learning_rate, decay, momentum, epsilon
        self._centered = centered
        self._learning_rate_tensor = self._decay_tensor = self._momentum_tensor = self._epsilon_tensor = None

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self._filled_slot(var, 1, "rms", self._name)
            if self._centered:
                self._zeros_slot(var, "mg", self._name)
            self._zeros_slot(var, "momentum", self._name)

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        if self._centered:
            return self._build_rule(rules.centered_rms_prop, ["mg", "rms", "momentum"], grad, var, indices)
        return self._build_rule(rules.rms_prop, ["rms", "momentum"], grad, var, indices)


class AdadeltaOptimizer(Optimizer):
    """Scales each gradient by the ratio of the recent size of the updates to that of the gradients."""

    _hyperparameters = {"lr": ("_lr", "_lr_t", "lr"), "rho": ("_rho", "_rho_t", "rho"), "epsilon": _EPSILON}

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr, self._rho, self._epsilon = learning_rate, rho, epsilon
        self._lr_t = self._rho_t = self._epsilon_t = None

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            self._zeros_slot(var, "accum", self._name)
            self._zeros_slot(var, "accum_update", self._name)

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        return self._build_rule(rules.adadelta, ["accum", "accum_update"], grad, var, indices)
