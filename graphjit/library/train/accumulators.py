"""`tf.ConditionalAccumulator` and its sparse form, which collect the gradients of several runs."""

from __future__ import annotations

from typing import Any

from graphjit.graph import IndexedSlices, Operation, Tensor, as_dtype, as_shape, build, convert_to_tensor, int64
from graphjit.ops import math


def _int64(value: Any) -> Tensor:
    return math.cast(convert_to_tensor(value), int64)


class ConditionalAccumulatorBase:
    def __init__(self, dtype: Any, shape: Any, accumulator_ref: Tensor) -> None:
        self.dtype, self._shape, self.accumulator_ref = as_dtype(dtype), as_shape(shape), accumulator_ref
        self.name = accumulator_ref.op.name.rpartition("/")[2]

    def num_accumulated(self, name: str | None = None) -> Tensor:
        return build("AccumulatorNumAccumulated", self.accumulator_ref, name=name or f"{self.name}_NumAccumulated")

    def set_global_step(self, new_global_step: Any, name: str | None = None) -> Operation:
        """From then on, gradients of earlier steps are dropped. Each `take_grad` adds one to the step."""
        return build("AccumulatorSetGlobalStep", self.accumulator_ref, _int64(new_global_step), name=name)


class ConditionalAccumulator(ConditionalAccumulatorBase):
    def __init__(
        self,
        dtype: Any,
        shape: Any = None,
        shared_name: str | None = None,
        name: str = "conditional_accumulator",
        reduction_type: str = "MEAN",
    ) -> None:
        attrs = {"dtype": dtype, "shape": shape, "shared_name": shared_name, "reduction_type": reduction_type}
        super().__init__(dtype, shape, build("ConditionalAccumulator", name=name, **attrs))

    def apply_grad(self, grad: Any, local_step: Any = 0, name: str | None = None) -> Operation:
        grad = convert_to_tensor(grad, self.dtype)
        grad.shape.assert_is_compatible_with(self._shape)
        return build("AccumulatorApplyGradient", self.accumulator_ref, _int64(local_step), grad, name=name)

    def take_grad(self, num_required: Any, name: str | None = None) -> Tensor:
        """The mean or sum of all that it holds, once that is `num_required` gradients or more. It then starts anew."""
        taken = build("AccumulatorTakeGradient", self.accumulator_ref, num_required, dtype=self.dtype, name=name)
        taken.set_shape(self._shape)
        return taken


class SparseConditionalAccumulator(ConditionalAccumulatorBase):
    def __init__(
        self,
        dtype: Any,
        shape: Any = None,
        shared_name: str | None = None,
        name: str = "sparse_conditional_accumulator",
        reduction_type: str = "MEAN",
    ) -> None:
        attrs = {"dtype": dtype, "shape": shape, "shared_name": shared_name, "reduction_type": reduction_type}
        super().__init__(dtype, shape, build("SparseConditionalAccumulator", name=name, **attrs))

    def apply_grad(
        self, grad_indices: Any, grad_values: Any, grad_shape: Any = None, local_step: Any = 0, name: str | None = None
    ) -> Operation:
        is_known = grad_shape is not None
        values, shape = convert_to_tensor(grad_values, self.dtype), _int64(grad_shape if is_known else [])
        inputs = self.accumulator_ref, _int64(local_step), _int64(grad_indices), values, shape
        return build("SparseAccumulatorApplyGradient", *inputs, has_known_shape=is_known, name=name)

    def apply_indexed_slices_grad(self, grad: IndexedSlices, local_step: Any = 0, name: str | None = None) -> Operation:
        return self.apply_grad(grad.indices, grad.values, grad.dense_shape, local_step, name)

    def take_grad(self, num_required: Any, name: str | None = None) -> Any:
        """The `indices`, `values` and `shape` of the result."""
        return build("SparseAccumulatorTakeGradient", self.accumulator_ref, num_required, dtype=self.dtype, name=name)

    def take_indexed_slices_grad(self, num_required: Any, name: str | None = None) -> IndexedSlices:
        indices, values, shape = self.take_grad(num_required, name)
        return IndexedSlices(values, indices, shape)
