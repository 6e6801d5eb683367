"""Weight decay that is a step of its own, and not a term of the loss (Loshchilov and Hutter, 2017)."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from graphjit.graph import IndexedSlices, Operation, Tensor, control_dependencies, convert_to_tensor
from graphjit.library.train.adaptive import AdamOptimizer
from graphjit.library.train.descent import MomentumOptimizer
from graphjit.library.train.optimizer import Optimizer
from graphjit.ops import array, math, state
from graphjit.util import logs


class DecoupledWeightDecayExtension(Optimizer):
    """A first base class for an optimizer. Before each update, a variable loses `weight_decay` times its value.

    With a sparse gradient only its rows decay.
    """

    def __init__(self, weight_decay: Any, **kwargs: Any) -> None:
        self._weight_decay = weight_decay
        self._decay_var_list: set[Any] = set()
        super().__init__(**kwargs)

    def minimize(self, loss: Any, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> Operation:
        if decay_var_list:
            logs.warning("As in TensorFlow 1.14, only apply_gradients heeds decay_var_list; all variables decay")
        return super().minimize(loss, *args, **kwargs)

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Any]],
        global_step: Any = None,
        name: str | None = None,
        decay_var_list: Iterable[Any] | None = None,
    ) -> Operation:
        """Only the variables of `decay_var_list` decay, if it has any."""
        self._decay_var_list = set(decay_var_list or ())
        return super().apply_gradients(grads_and_vars, global_step=global_step, name=name)

    def _prepare(self) -> None:
        self._weight_decay_tensor = convert_to_tensor(self._call_if_callable(self._weight_decay), name="weight_decay")
        super()._prepare()

    def _build_update(self, grad: Tensor | IndexedSlices, var: Any) -> Any:
        if self._decay_var_list and var not in self._decay_var_list:
            return super()._build_update(grad, var)
        rate = math.cast(self._weight_decay_tensor, var.dtype.base_dtype)
        with control_dependencies([grad.values if isinstance(grad, IndexedSlices) else grad]):
            if isinstance(grad, IndexedSlices):
                rows = array.unique(grad.indices)[0]
                decay = state.scatter_sub(var, rows, rate * array.gather(var, rows))
            else:
                decay = var.assign_sub(rate * var)
        with control_dependencies([decay]):
            return super()._build_update(grad, var)


def extend_with_decoupled_weight_decay(base_optimizer: type) -> type:
    """A subclass of the optimizer that takes `weight_decay` before its other arguments."""

    def __init__(self: Any, weight_decay: Any, *args: Any, **kwargs: Any) -> None:
        self._weight_decay, self._decay_var_list = weight_decay, set()
        base_optimizer.__init__(self, *args, **kwargs)  # type: ignore[misc]

    bases = (DecoupledWeightDecayExtension, base_optimizer)
    return type("OptimizerWithDecoupledWeightDecay", bases, {"__init__": __init__})


class AdamWOptimizer(DecoupledWeightDecayExtension, AdamOptimizer):
    """Adam with decoupled weight decay."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        rule = {"learning_rate": learning_rate, "beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(weight_decay, **rule, use_locking=use_locking, name=name)


class MomentumWOptimizer(DecoupledWeightDecayExtension, MomentumOptimizer):
    """Momentum with decoupled weight decay."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        rule = {"learning_rate": learning_rate, "momentum": momentum, "use_nesterov": use_nesterov}
        super().__init__(weight_decay, **rule, use_locking=use_locking, name=name)
