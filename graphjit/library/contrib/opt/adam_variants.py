"""Adam with Nesterov's momentum, with the infinity norm, and with updates of only the rows that have a gradient."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Operation, Tensor, control_dependencies, get_default_graph
from graphjit.library.train.adaptive import AdamOptimizer
from graphjit.ops import array, control, math, state
from graphjit.ops.training import rules


class _AdamByRows(AdamOptimizer):
    """A sparse gradient moves only its own rows of the variable."""

    def _new_rows(self, grad: Tensor, m: Tensor, v: Tensor, **given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From the rows of the gradient and the slots: those to subtract from the variable, and the slots' new ones."""
        beta1, beta2 = given["beta1"], given["beta2"]
        m, v = beta1 * m + (1 - beta1) * grad, beta2 * v + (1 - beta2) * (grad * grad)
        power1, power2 = (math.cast(power, grad.dtype) for power in self._get_beta_accumulators())
        rate = given["lr"] * math.sqrt(1 - power2) / (1 - power1)
        return rate * self._direction(grad, m, beta1) / (math.sqrt(v) + given["epsilon"]), m, v

    def _direction(self, grad: Tensor, m: Tensor, beta1: Tensor) -> Tensor:
        return m

    def _fade(self, slots: list[Any], given: dict[str, Tensor]) -> list[Any]:
        """The ops that update the slots' other rows."""
        return []

    def _apply_sparse_shared(self, grad: Tensor, var: Any, indices: Tensor, scatter_add: Any) -> Any:
        slots, given = [self.get_slot(var, name) for name in "mv"], self._rule_inputs(var)
        step, *rows = self._new_rows(grad, *[array.gather(slot, indices) for slot in slots], **given)
        with control_dependencies(rows):
            faded = self._fade(slots, given)
        with control_dependencies(faded):
            updates = [state.scatter_update(slot, indices, new) for slot, new in zip(slots, rows)]
        return control.group(state.scatter_sub(var, indices, step), *updates)


class LazyAdamOptimizer(_AdamByRows):
    """Adam, except that a sparse gradient leaves the other rows and their moments alone, which is much cheaper."""


class NadamOptimizer(_AdamByRows):
    """Adam with Nesterov's momentum."""

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        power1, power2 = (math.cast(power, var.dtype.base_dtype) for power in self._get_beta_accumulators())
        powers = {"beta1_power": power1, "beta2_power": power2}
        return self._build_rule(rules.adam, ["m", "v"], grad, var, None, use_nesterov=True, **powers)

    def _direction(self, grad: Tensor, m: Tensor, beta1: Tensor) -> Tensor:
        return (1 - beta1) * grad + beta1 * m

    def _fade(self, slots: list[Any], given: dict[str, Tensor]) -> list[Any]:
        return [slot.assign(slot * given[beta]) for slot, beta in zip(slots, ("beta1", "beta2"))]


class AdaMaxOptimizer(_AdamByRows):
    """Adam with a fading maximum of the gradient's magnitude in place of its root mean square."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdaMax",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, use_locking, name)

    def _get_beta_accumulators(self) -> Any:
        return self._get_non_slot_variable("beta1_power", get_default_graph())

    def _create_slots(self, var_list: list[Any]) -> None:
        self._create_non_slot_variable(self._beta1, "beta1_power", min(var_list, key=lambda var: var.name))
        for var in var_list:
            for name in "mv":
                self._zeros_slot(var, name, self._name)

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        power = math.cast(self._get_beta_accumulators(), var.dtype.base_dtype)
        return self._build_rule(rules.ada_max, ["m", "v"], grad, var, None, beta1_power=power)

    def _new_rows(self, grad: Tensor, m: Tensor, v: Tensor, **given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        m, v = given["beta1"] * m + (1 - given["beta1"]) * grad, math.maximum(given["beta2"] * v, math.abs(grad))
        rate = given["lr"] / (1 - math.cast(self._get_beta_accumulators(), grad.dtype))
        return rate * (m / (v + given["epsilon"])), m, v

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        power = self._get_beta_accumulators()
        with control_dependencies(update_ops):
            advance = power.assign(power * self._beta1_t)
        return control.group(*update_ops, advance, name=name_scope)
