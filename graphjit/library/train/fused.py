"""What the built-in optimizers share: each updates a variable and its slots with one op.

That op is dense or sparse, and takes a ref variable or a resource variable.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from graphjit.graph import IndexedSlices, Operation, Tensor, convert_to_tensor
from graphjit.ops import math
from graphjit.ops.training import Rule


class FusedUpdates:
    """A base of Optimizer, and not a subclass, since libraries expect the built-in ones to derive from that directly.

    The attributes of those have TF's names, because programs and their own subclasses read them.
    """

    _use_locking: bool
    get_slot: Callable[[Any, str], Any]
    # An input of the rule: (the attribute that holds what the user gave, the one for its tensor, the tensor's name).
    _hyperparameters: ClassVar[Mapping[str, tuple[str, str, str]]] = {}

    def _apply_rule(self, grad: Tensor, var: Any, indices: Tensor | None) -> Operation:
        hook = f"{'_resource' * var._is_resource}_apply_{'dense' if indices is None else 'sparse'}"
        raise NotImplementedError(f"{type(self).__name__} has no {hook}, which {var.name} needs")

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param

    def _prepare(self) -> None:
        """Builds the tensors that all updates of one `apply_gradients` share."""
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

    # A program's own optimizer overrides these. In the sparse forms, no index is repeated.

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
