"""The base class of the built-in optimizers, which update a variable and its slots with one op.

That op is dense or sparse, and takes a ref variable or a resource variable.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from graphjit.graph import IndexedSlices, Operation, Tensor, convert_to_tensor
from graphjit.library.train import slots
from graphjit.library.train.optimizer import Optimizer
from graphjit.ops import math
from graphjit.ops.training import Rule


class FusedOptimizer(Optimizer):
    """The attributes of subclasses have TF's names, because programs and their own subclasses read them."""

    # An input of the rule: (the attribute that holds what the user gave, the one for its tensor, the tensor's name).
    _hyperparameters: ClassVar[Mapping[str, tuple[str, str, str]]]

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        raise NotImplementedError

    def _prepare(self) -> None:
        for given, converted, name in self._hyperparameters.values():
            setattr(self, converted, convert_to_tensor(self._call_if_callable(getattr(self, given)), name=name))

    def _rule_inputs(self, var: Any) -> dict[str, Any]:
        """The hyperparameters in the dtype of `var`."""
        dtype = var.dtype.base_dtype
        return {key: math.cast(getattr(self, names[1]), dtype) for key, names in self._hyperparameters.items()}

    def _build_rule(
        self, rule: Rule, slot_names: Sequence[str], grad: Tensor, var: Any, indices: Tensor | None, **inputs: Any
    ) -> Operation:
        targets = [var, *(self.get_slot(var, name) for name in slot_names)]
        inputs = {key: value for key, value in (self._rule_inputs(var) | inputs).items() if value is not None}
        return rule(targets, grad, indices, use_locking=self._use_locking, **inputs)

    def _filled_slot(self, var: Any, value: float, slot_name: str, op_name: str) -> Any:
        dtype = var.dtype.base_dtype
        initializer = slots.filled_like(var, value, dtype)
        return self._get_or_make_slot_with_initializer(var, initializer, var.shape, dtype, slot_name, op_name)

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        return self._apply_rule(grad, var, None)

    def _resource_apply_dense(self, grad: Tensor, var: Any) -> Any:
        return self._apply_rule(grad, var, None)

    def _apply_sparse(self, grad: IndexedSlices, var: Any) -> Any:
        return self._apply_rule(grad.values, var, grad.indices)

    def _resource_apply_sparse(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        return self._apply_rule(grad, var, indices)


LEARNING_RATE = "_learning_rate", "_learning_rate_tensor", "learning_rate"
L1 = "_l1_regularization_strength", "_l1_regularization_strength_tensor", "l1_regularization_strength"
L2 = "_l2_regularization_strength", "_l2_regularization_strength_tensor", "l2_regularization_strength"
MOMENTUM = "_momentum", "_momentum_tensor", "momentum"
