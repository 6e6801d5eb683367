"""The bijectors that map each number by itself."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, constant_value, convert_to_tensor
from graphjit.library.contrib.distributions.bijectors.base import Bijector
from graphjit.library.contrib.distributions.functions import softplus_inverse
from graphjit.library.distributions.parameters import float_parameters
from graphjit.ops import array, control, math, nn


class _Elementwise(Bijector):
    _constant_jacobian = False

    def __init__(self, validate_args: bool = False, name: str | None = None) -> None:
        super().__init__(None, self._constant_jacobian, validate_args, forward_min_event_ndims=0, name=name)

    def _parameters(self, positive: list[str], **values: Any) -> list[Tensor]:
        with self._name_scope("init", list(values.values())):
            return float_parameters(self.validate_args, positive, **values)

    def _not_negative(self, x: Tensor) -> Tensor:
        return self._checked(x, lambda: [control.assert_non_negative(x, message=f"{self.name} got a negative value")])

    def _probability(self, x: Tensor) -> Tensor:
        message = f"{self.name} got a value that is not between 0 and 1"
        return self._checked(x, lambda: [control.Assert(math.reduce_all((x >= 0) & (x <= 1)), [message])])


class Identity(_Elementwise):
    _constant_jacobian = True

    def _forward(self, x: Tensor) -> Tensor:
        return x

    _inverse = _forward

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return array.zeros([], x.dtype.base_dtype)

    _inverse_log_det_jacobian = _forward_log_det_jacobian


class AffineScalar(_Elementwise):
    """scale * x + shift"""

    _constant_jacobian = True

    def __init__(
        self, shift: Any = None, scale: Any = None, validate_args: bool = False, name: str = "affine_scalar"
    ) -> None:
        super().__init__(validate_args, name)
        self.shift, self.scale = (None if x is None else convert_to_tensor(x) for x in (shift, scale))
        if (given := self.scale) is not None:
            self.scale = self._checked(given, lambda: [control.assert_none_equal(given, array.zeros_like(given))])

    def _forward(self, x: Tensor) -> Tensor:
        x = array.identity(x) if self.scale is None else x * self.scale
        return x if self.shift is None else x + self.shift

    def _inverse(self, y: Tensor) -> Tensor:
        y = array.identity(y) if self.shift is None else y - self.shift
        return y if self.scale is None else y / self.scale

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return array.zeros([], x.dtype.base_dtype) if self.scale is None else math.log(math.abs(self.scale))


class PowerTransform(_Elementwise):
    """(1 + power * x) ** (1 / power), which is exp(x) for a power of 0."""

    def __init__(self, power: Any = 0.0, validate_args: bool = False, name: str = "power_transform") -> None:
        super().__init__(validate_args, name)
        known = constant_value(convert_to_tensor(power))
        if known is None or known < 0:
            raise ValueError(f"power must be a non-negative constant, not {power!r}")
        self.power = float(known)

    def _log_of_result(self, x: Tensor) -> Tensor:
        if not self.power:
            return x
        scaled = x * self.power
        return math.log1p(self._checked(scaled, lambda: [self._not_negative(1 + scaled)])) / self.power

    def _log(self, y: Tensor) -> Tensor:
        return math.log(self._checked(y, lambda: [control.assert_positive(y, message="y must be greater than 0")]))

    def _forward(self, x: Tensor) -> Tensor:
        return math.exp(self._log_of_result(x))

    def _inverse(self, y: Tensor) -> Tensor:
        return math.expm1(self._log(y) * self.power) / self.power if self.power else self._log(y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return (1 - self.power) * self._log_of_result(x)

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        return (self.power - 1) * self._log(y)


class Exp(PowerTransform):
    def __init__(self, validate_args: bool = False, name: str = "exp") -> None:
        super().__init__(0.0, validate_args, name)


class Sigmoid(_Elementwise):
    def _forward(self, x: Tensor) -> Tensor:
        return math.sigmoid(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return math.log(y) - math.log1p(-y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return math.log_sigmoid(x) + math.log_sigmoid(-x)

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        return -math.log(y) - math.log1p(-y)


class Softplus(_Elementwise):
    """c * softplus(x / c), for c = `hinge_softness`, which is 1 by default."""

    def __init__(self, hinge_softness: Any = None, validate_args: bool = False, name: str = "softplus") -> None:
        super().__init__(validate_args, name)
        self.hinge_softness = None
        if hinge_softness is not None:
            given, message = convert_to_tensor(hinge_softness), "hinge_softness must be non-zero"
            self.hinge_softness = self._checked(given, lambda: [control.assert_positive(abs(given), message=message)])

    def _unit(self, x: Tensor) -> Tensor:
        return math.cast(1.0 if self.hinge_softness is None else self.hinge_softness, x.dtype.base_dtype)

    def _forward(self, x: Tensor) -> Tensor:
        return self._unit(x) * nn.softplus(x / self._unit(x))

    def _inverse(self, y: Tensor) -> Tensor:
        return self._unit(y) * softplus_inverse(y / self._unit(y))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return math.log_sigmoid(x / self._unit(x))

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        return -math.log(-math.expm1(-y / self._unit(y)))


class Softsign(_Elementwise):
    def _forward(self, x: Tensor) -> Tensor:
        return nn.softsign(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y / (1 - self._probability(math.abs(y)))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return -2 * math.log1p(math.abs(x))


class Square(_Elementwise):
    """For numbers that are not negative."""

    def _forward(self, x: Tensor) -> Tensor:
        return math.square(self._not_negative(x))

    def _inverse(self, y: Tensor) -> Tensor:
        return math.sqrt(self._not_negative(y))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return math.log(2 * self._not_negative(x))


class AbsoluteValue(_Elementwise):
    """Its inverse is the pair (-y, y)."""

    _is_injective = False

    def _forward(self, x: Tensor) -> Tensor:
        return math.abs(x)

    def _inverse(self, y: Tensor) -> tuple[Tensor, Tensor]:
        y = self._not_negative(y)
        return -y, y

    def _inverse_log_det_jacobian(self, y: Tensor) -> tuple[Tensor, Tensor]:
        zero = self._checked(array.zeros([], y.dtype.base_dtype), lambda: [self._not_negative(y)])
        return zero, zero


def _log_2cosh(x: Tensor) -> Tensor:
    return nn.softplus(2 * x) - x


class SinhArcsinh(_Elementwise):
    """sinh((asinh(x) + skewness) * tailweight)"""

    def __init__(
        self, skewness: Any = None, tailweight: Any = None, validate_args: bool = False, name: str = "SinhArcsinh"
    ) -> None:
        super().__init__(validate_args, name)
        skewness = convert_to_tensor(0.0 if skewness is None else skewness)
        tailweight = convert_to_tensor(1.0 if tailweight is None else tailweight, skewness.dtype.base_dtype)
        self.skewness, self.tailweight = self._parameters(["tailweight"], skewness=skewness, tailweight=tailweight)

    def _forward(self, x: Tensor) -> Tensor:
        return math.sinh((math.asinh(x) + self.skewness) * self.tailweight)

    def _inverse(self, y: Tensor) -> Tensor:
        return math.sinh(math.asinh(y) / self.tailweight - self.skewness)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        angle = math.asinh(x)
        return math.log(self.tailweight) + _log_2cosh((angle + self.skewness) * self.tailweight) - _log_2cosh(angle)


class Gumbel(_Elementwise):
    """The Gumbel distribution function, exp(-exp((loc - x) / scale))."""

    def __init__(self, loc: Any = 0.0, scale: Any = 1.0, validate_args: bool = False, name: str = "gumbel") -> None:
        super().__init__(validate_args, name)
        self.loc, self.scale = self._parameters(["scale"], loc=loc, scale=scale)

    def _forward(self, x: Tensor) -> Tensor:
        return math.exp(-math.exp((self.loc - x) / self.scale))

    def _inverse(self, y: Tensor) -> Tensor:
        return self.loc - self.scale * math.log(-math.log(self._probability(y)))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        exponent = (self.loc - x) / self.scale
        return exponent - math.exp(exponent) - math.log(self.scale)


class Kumaraswamy(_Elementwise):
    """The inverse of the distribution function 1 - (1 - y ** concentration1) ** concentration0."""

    def __init__(
        self, concentration1: Any = None, concentration0: Any = None, validate_args: bool = False,
        name: str = "kumaraswamy",
    ) -> None:  # fmt: skip
        super().__init__(validate_args, name)
        given = {"concentration1": concentration1, "concentration0": concentration0}
        self.concentration1, self.concentration0 = self._parameters(list(given), **given)

    def _forward(self, x: Tensor) -> Tensor:
        return (-math.expm1(math.log1p(-self._probability(x)) / self.concentration0)) ** (1 / self.concentration1)

    def _log_rest(self, y: Tensor) -> Tensor:
        return math.log1p(-(self._probability(y) ** self.concentration1))

    def _inverse(self, y: Tensor) -> Tensor:
        return -math.expm1(self.concentration0 * self._log_rest(y))

    def _inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return math.log(a * b) + (a - 1) * math.log(y) + (b - 1) * self._log_rest(y)
