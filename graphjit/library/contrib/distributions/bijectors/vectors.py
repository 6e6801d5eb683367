"""The bijectors whose events are vectors, and the one that reshapes events."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor, TensorShape, constant_value, constant_value_as_shape, convert_to_tensor, int32
from graphjit.library.contrib.distributions.bijectors.base import Bijector
from graphjit.library.contrib.distributions.scales import scale_operator
from graphjit.library.linalg.operators import LinearOperator
from graphjit.ops import array, control, math, nn


class AffineLinearOperator(Bijector):
    """scale @ x + shift, where `scale` is a LinearOperator."""

    def __init__(
        self, shift: Any = None, scale: Any = None, validate_args: bool = False, name: str = "affine_linear_operator"
    ) -> None:
        if not isinstance(scale, LinearOperator | None):
            raise TypeError(f"scale is not an instance of tf.linalg.LinearOperator: {scale!r}")
        self._set_up(shift, scale, validate_args, name)

    def _set_up(self, shift: Any, scale: Any, validate_args: bool, name: str) -> None:
        self.shift, self.scale = None if shift is None else convert_to_tensor(shift, name="shift"), scale
        dtypes = {x.dtype.base_dtype for x in (self.shift, scale) if x is not None}
        if len(dtypes) > 1:
            raise TypeError(f"shift and scale must have one dtype, not {dtypes}")
        super().__init__(None, True, validate_args, next(iter(dtypes), None), 1, name=name)

    def _operator(self, x: Tensor) -> LinearOperator:
        return scale_operator(x, multiplier=self.scale) if isinstance(self.scale, Tensor | None) else self.scale

    def _forward(self, x: Tensor) -> Tensor:
        scale = self._operator(x)
        y = scale.matvec(self._checked(x, lambda: [scale.assert_non_singular()]))
        return y if self.shift is None else y + self.shift

    def _inverse(self, y: Tensor) -> Tensor:
        return self._operator(y).solvevec(y if self.shift is None else y - self.shift)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._operator(x).log_abs_determinant()


class Affine(AffineLinearOperator):
    """The scale is the sum of those of its terms that are given, or else the identity."""

    def __init__(
        self, shift: Any = None, scale_identity_multiplier: Any = None, scale_diag: Any = None, scale_tril: Any = None,
        scale_perturb_factor: Any = None, scale_perturb_diag: Any = None, validate_args: bool = False,
        name: str = "affine",
    ) -> None:  # fmt: skip
        terms = scale_diag, scale_tril, scale_perturb_factor, scale_perturb_diag
        scale = scale_identity_multiplier
        if any(term is not None for term in terms):
            scale = scale_operator(None, scale_identity_multiplier, *terms)
        elif scale is not None:  # the size of an event is not known yet
            scale = convert_to_tensor(scale, name="scale_identity_multiplier")
        self._set_up(shift, scale, validate_args, name)


class Permute(Bijector):
    """Reorders the last axis."""

    def __init__(self, permutation: Any, validate_args: bool = False, name: str | None = None) -> None:
        super().__init__(None, True, validate_args, None, 1, name=name)
        order = convert_to_tensor(permutation, name="permutation")
        if not order.dtype.is_integer:
            raise TypeError(f"permutation must hold integers, not {order.dtype.name}")
        if (known := constant_value(order)) is not None and sorted(known) != list(range(len(known))):
            raise ValueError(f"A permutation must contain exactly one of each of 0 to {len(known) - 1}, unlike {known}")
        self.permutation = self._checked(order, lambda: [array.invert_permutation(order)])

    def _forward(self, x: Tensor) -> Tensor:
        return array.gather(x, self.permutation, axis=-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return array.gather(y, array.invert_permutation(self.permutation), axis=-1)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return array.zeros([], x.dtype.base_dtype)


class Ordered(Bijector):
    """Maps an increasing vector to its first element and the logarithms of its steps."""

    def __init__(self, validate_args: bool = False, name: str = "ordered") -> None:
        super().__init__(None, False, validate_args, None, 1, name=name)

    def _forward(self, x: Tensor) -> Tensor:
        steps, message = x[..., 1:] - x[..., :-1], "The input must be strictly increasing"
        steps = self._checked(steps, lambda: [control.assert_positive(steps, message=message)])
        return array.concat([x[..., :1], math.log(steps)], -1)

    def _inverse(self, y: Tensor) -> Tensor:
        return math.cumsum(array.concat([y[..., :1], math.exp(y[..., 1:])], -1), -1)

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        return math.reduce_sum(y[..., 1:], -1)


def _longer(shape: Any, change: int) -> Any:
    """A static or a computed shape, with a change to its last size."""
    if isinstance(shape, Tensor):
        return array.concat([shape[:-1], shape[-1:] + change], 0)
    return shape[:-1].concatenate([None if shape[-1].value is None else shape[-1].value + change])


class SoftmaxCentered(Bijector):
    """The softmax of a vector with a zero appended."""

    def __init__(self, validate_args: bool = False, name: str = "softmax_centered") -> None:
        super().__init__(None, False, validate_args, None, 1, name=name)

    def _logits(self, x: Tensor) -> Tensor:
        return array.concat([x, array.zeros_like(math.reduce_sum(x, -1, keepdims=True))], -1)

    def _forward(self, x: Tensor) -> Tensor:
        return nn.softmax(self._logits(x))

    def _inverse(self, y: Tensor) -> Tensor:
        return math.log(y[..., :-1]) - math.log(y[..., -1:])

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return math.reduce_sum(nn.log_softmax(self._logits(x)), -1)

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        return -math.reduce_sum(math.log(y), -1)

    def _forward_event_shape(self, shape: Any) -> Any:
        return _longer(shape, 1)

    def _inverse_event_shape(self, shape: Any) -> Any:
        return _longer(shape, -1)

    _forward_event_shape_tensor, _inverse_event_shape_tensor = _forward_event_shape, _inverse_event_shape


def _event_sizes(value: Any, name: str) -> Tensor:
    sizes = convert_to_tensor(value, name=name, preferred_dtype=int32)
    if not sizes.dtype.is_integer:
        raise TypeError(f"{name} must hold integers, not {sizes.dtype.name}")
    if sizes.shape.rank != 1 or not sizes.shape.is_fully_defined():
        raise ValueError(f"{name} must be a vector of a known length, unlike {sizes}")
    if (known := constant_value(sizes)) is not None and (np.sum(known == -1) > 1 or np.any(known < -1)):
        raise ValueError(f"{name} must hold sizes, and at most one -1, unlike {known}")
    return math.cast(sizes, int32)


class Reshape(Bijector):
    """Gives the last axes, which have the shape `event_shape_in`, the shape `event_shape_out`."""

    def __init__(
        self, event_shape_out: Any, event_shape_in: Any = (-1,), validate_args: bool = False, name: str | None = None
    ) -> None:
        self._in = _event_sizes(event_shape_in, "event_shape_in")
        self._out = _event_sizes(event_shape_out, "event_shape_out")
        growth = int(self._out.shape[0]) - int(self._in.shape[0])
        super().__init__(None, True, validate_args, None, max(-growth, 0), max(growth, 0), name)

    def _swapped(self, shape: Any, old: Tensor, new: Tensor) -> Any:
        count = int(old.shape[0])
        if isinstance(shape, Tensor):
            kept = array.size(shape) - count
            missing = math.reduce_prod(shape[kept:]) // math.maximum(math.abs(math.reduce_prod(new)), 1)
            return array.concat([shape[:kept], array.where_v2(new < 0, missing, new)], 0)
        if shape.rank is None:
            return shape
        kept, wanted = shape.with_rank_at_least(count).rank - count, constant_value_as_shape(new).as_list()
        shape[kept:].assert_is_compatible_with(constant_value_as_shape(old))
        if constant_value(new) is not None and None in wanted and shape[kept:].is_fully_defined():
            wanted[wanted.index(None)] = shape[kept:].num_elements() // -int(np.prod(constant_value(new)))
        return shape[:kept].concatenate(TensorShape(wanted))

    def _forward_event_shape(self, shape: Any) -> Any:
        return self._swapped(shape, self._in, self._out)

    def _inverse_event_shape(self, shape: Any) -> Any:
        return self._swapped(shape, self._out, self._in)

    _forward_event_shape_tensor, _inverse_event_shape_tensor = _forward_event_shape, _inverse_event_shape

    def _reshaped(self, x: Tensor, old: Tensor, new: Tensor) -> Tensor:
        def fits() -> list[Any]:
            found = array.shape(x)[array.rank(x) - array.size(old) :]
            return [control.assert_equal(found, array.where(old < 0, found, old), message="The event shape differs")]

        result = array.reshape(self._checked(x, fits), self._swapped(array.shape(x), old, new))
        result.set_shape(self._swapped(x.shape, old, new))
        return result

    def _forward(self, x: Tensor) -> Tensor:
        return self._reshaped(x, self._in, self._out)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._reshaped(y, self._out, self._in)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return array.zeros([], x.dtype.base_dtype)
