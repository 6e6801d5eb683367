"""The base of all bijectors, and those that are made of other bijectors or of functions.

Programs subclass it, so the hooks keep TF's names. One of the two log-determinant hooks is enough. It gives the value
for the smallest event, and may leave out axes along which that is constant.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphjit.graph import Tensor, TensorShape, constant_value, convert_to_tensor, int32, name_scope
from graphjit.ops import array, control, math

_OPPOSITE = {"forward": "inverse", "inverse": "forward"}


class Bijector:
    """It remembers its results, so the inverse of one of them is the tensor that it came from, at no cost."""

    _is_injective = True  # if not, the two inverse hooks give a tuple, with an item for each branch

    def __init__(
        self, graph_parents: Sequence[Tensor] | None = None, is_constant_jacobian: bool = False,
        validate_args: bool = False, dtype: Any = None, forward_min_event_ndims: int | None = None,
        inverse_min_event_ndims: int | None = None, name: str | None = None,
    ) -> None:  # fmt: skip
        ranks = [rank for rank in (forward_min_event_ndims, inverse_min_event_ndims) if rank is not None]
        if not ranks:
            raise ValueError("Must specify at least one of forward_min_event_ndims and inverse_min_event_ndims")
        if not all(isinstance(rank, int) for rank in ranks):
            raise TypeError(f"Expected forward_min_event_ndims and inverse_min_event_ndims to be ints, not {ranks}")
        if min(ranks) < 0:
            raise ValueError(f"The rank of the smallest event must be a non-negative integer, not {min(ranks)}")
        self._forward_min_event_ndims, self._inverse_min_event_ndims = ranks[0], ranks[-1]
        self._graph_parents, self._is_constant_jacobian = list(graph_parents or ()), is_constant_jacobian
        self._validate_args, self._dtype = validate_args, dtype
        self._name = name or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(self).__name__.lstrip("_")).lower()
        self._results: dict[tuple[str, Tensor], Tensor] = {}

    name = property(lambda self: self._name)
    dtype = property(lambda self: self._dtype)
    graph_parents = property(lambda self: self._graph_parents)
    validate_args = property(lambda self: self._validate_args)
    is_constant_jacobian = property(lambda self: self._is_constant_jacobian)
    forward_min_event_ndims = property(lambda self: self._forward_min_event_ndims)
    inverse_min_event_ndims = property(lambda self: self._inverse_min_event_ndims)

    @contextlib.contextmanager
    def _name_scope(self, name: str | None = None, values: Sequence[Any] | None = None) -> Iterator[str]:
        with name_scope(self.name, values=values), name_scope(name, values=values) as scope:
            yield scope

    def _checked(self, value: Tensor, checks: Callable[[], Sequence[Any]]) -> Tensor:
        return control.with_dependencies(checks(), value) if self.validate_args else value

    def _hook(self, name: str, value: Tensor) -> Any:
        if not hasattr(self, f"_{name}"):
            raise NotImplementedError(f"{name} not implemented by {type(self).__name__}")
        return getattr(self, f"_{name}")(value)

    def _operand(self, value: Any) -> Tensor:
        value = convert_to_tensor(value)
        if self.dtype is not None and self.dtype.base_dtype != value.dtype.base_dtype:
            raise TypeError(f"Input had dtype {value.dtype.name}, but {self.name} expected {self.dtype.name}")
        return value

    def _mapped(self, way: str, value: Any, name: str) -> Any:
        with self._name_scope(name, [value]):
            value = self._operand(value)
            if not self._is_injective:
                return self._hook(way, value)
            if (way, value) not in self._results:
                result = self._results[way, value] = self._hook(way, value)
                self._results.setdefault((_OPPOSITE[way], result), value)
            return self._results[way, value]

    def forward(self, x: Any, name: str = "forward") -> Tensor:
        return self._mapped("forward", x, name)

    def inverse(self, y: Any, name: str = "inverse") -> Any:
        return self._mapped("inverse", y, name)

    def _log_det(self, way: str, value: Any, event_ndims: Any, name: str) -> Any:
        with self._name_scope(name, [value]):
            value, known = self._operand(value), constant_value(convert_to_tensor(event_ndims))
            smallest = getattr(self, f"{way}_min_event_ndims")
            if known is not None and (known.ndim or known.dtype.kind != "i" or known < smallest):
                raise ValueError(f"event_ndims must be a scalar integer, and at least {smallest}, but is {known}")
            count = (math.cast(event_ndims, int32) if known is None else int(known)) - smallest
            try:
                terms = self._hook(f"{way}_log_det_jacobian", value)
            except NotImplementedError:
                terms = -self._hook(f"{_OPPOSITE[way]}_log_det_jacobian", self._mapped(way, value, way))
            total = functools.partial(_summed_over_event, value, smallest, count)
            return total(terms) if self._is_injective else tuple(map(total, terms))

    def forward_log_det_jacobian(self, x: Any, event_ndims: Any, name: str = "forward_log_det_jacobian") -> Tensor:
        """log |det dy/dx|, where the last `event_ndims` axes of `x` make one event."""
        if not self._is_injective:
            raise NotImplementedError(f"{self.name} is not injective, so it has no forward_log_det_jacobian")
        return self._log_det("forward", x, event_ndims, name)

    def inverse_log_det_jacobian(self, y: Any, event_ndims: Any, name: str = "inverse_log_det_jacobian") -> Any:
        """log |det dx/dy|, where the last `event_ndims` axes of `y` make one event."""
        return self._log_det("inverse", y, event_ndims, name)

    def _forward_event_shape(self, shape: Any) -> Any:
        return shape

    _inverse_event_shape = _forward_event_shape_tensor = _inverse_event_shape_tensor = _forward_event_shape

    def forward_event_shape(self, input_shape: Any) -> TensorShape:
        return self._forward_event_shape(TensorShape(input_shape))

    def inverse_event_shape(self, output_shape: Any) -> TensorShape:
        return self._inverse_event_shape(TensorShape(output_shape))

    def forward_event_shape_tensor(self, input_shape: Any, name: str = "forward_event_shape_tensor") -> Tensor:
        with self._name_scope(name, [input_shape]):
            return self._forward_event_shape_tensor(convert_to_tensor(input_shape, int32))

    def inverse_event_shape_tensor(self, output_shape: Any, name: str = "inverse_event_shape_tensor") -> Tensor:
        with self._name_scope(name, [output_shape]):
            return self._inverse_event_shape_tensor(convert_to_tensor(output_shape, int32))


def _summed_over_event(value: Tensor, smallest: int, count: Any, terms: Any) -> Tensor:
    """Adds up the terms along the `count` axes of `value` that come before those of the smallest event."""
    terms = convert_to_tensor(terms, preferred_dtype=value.dtype.base_dtype)
    if isinstance(count, int) and not count:
        return terms
    end = array.rank(value) - smallest
    ones = array.ones(array.shape(value)[end - count : end], terms.dtype)
    if not isinstance(count, int):
        return math.reduce_sum(ones * terms, math.range(-count, 0))
    ones.set_shape(value.shape[-smallest - count : -smallest or None])
    return math.reduce_sum(ones * terms, list(range(-count, 0)))


class Inline(Bijector):
    """A bijector whose hooks are the given functions."""

    def __init__(
        self, forward_fn: Any = None, inverse_fn: Any = None, inverse_log_det_jacobian_fn: Any = None,
        forward_log_det_jacobian_fn: Any = None, forward_event_shape_fn: Any = None,
        forward_event_shape_tensor_fn: Any = None, inverse_event_shape_fn: Any = None,
        inverse_event_shape_tensor_fn: Any = None, is_constant_jacobian: bool = False, validate_args: bool = False,
        forward_min_event_ndims: int | None = None, inverse_min_event_ndims: int | None = None, name: str = "inline",
    ) -> None:  # fmt: skip
        hooks = {f"_{key[:-3]}": fn for key, fn in locals().items() if key.endswith("_fn") and fn is not None}
        ranks = forward_min_event_ndims, inverse_min_event_ndims
        super().__init__(None, is_constant_jacobian, validate_args, None, *ranks, name)
        vars(self).update(hooks)


class Chain(Bijector):
    """`Chain([f, g])` maps x to f(g(x))."""

    def __init__(
        self, bijectors: Sequence[Bijector] | None = None, validate_args: bool = False, name: str | None = None
    ) -> None:
        self.bijectors = bijectors = bijectors or ()
        self._set_up([(each, "forward") for each in reversed(bijectors)], validate_args)
        self._name = name or ("_of_".join(["chain", *(each.name for each in bijectors)]) if bijectors else "identity")

    def _set_up(self, steps: list[tuple[Bijector, str]], validate_args: bool) -> None:
        """Each step is a bijector, and the way through it that `forward` takes."""
        self._steps = {"forward": steps, "inverse": [(each, _OPPOSITE[way]) for each, way in reversed(steps)]}
        needed = growth = 0
        for each, way in steps:
            if not each._is_injective:
                raise NotImplementedError(f"{type(self).__name__} cannot hold the non-injective bijector {each.name}")
            needed = max(needed, getattr(each, f"{way}_min_event_ndims") - growth)
            growth += _growth(each, way)
        dtypes = {each.dtype for each, _ in steps} - {None}
        if len(dtypes) > 1:
            raise ValueError(f"The bijectors have incompatible dtypes: {dtypes}")
        parents = [parent for each, _ in steps for parent in each.graph_parents]
        is_constant = all(each.is_constant_jacobian for each, _ in steps)
        super().__init__(parents, is_constant, validate_args, next(iter(dtypes), None), needed, needed + growth)

    def _through(self, direction: str, suffix: str, value: Any) -> Any:
        for each, way in self._steps[direction]:
            value = getattr(each, way + suffix)(value)
        return value

    def _total(self, direction: str, value: Tensor) -> Tensor:
        total, rank = array.zeros([], value.dtype.base_dtype), getattr(self, f"{direction}_min_event_ndims")
        for position, (each, way) in enumerate(self._steps[direction], 1):
            total += getattr(each, f"{way}_log_det_jacobian")(value, event_ndims=rank)
            if position < len(self._steps[direction]):
                value, rank = getattr(each, way)(value), rank + _growth(each, way)
        return total

    _forward = functools.partialmethod(_through, "forward", "")
    _inverse = functools.partialmethod(_through, "inverse", "")
    _forward_log_det_jacobian = functools.partialmethod(_total, "forward")
    _inverse_log_det_jacobian = functools.partialmethod(_total, "inverse")

    def _forward_event_shape(self, shape: Any) -> Any:
        return self._through("forward", "_event_shape_tensor" if isinstance(shape, Tensor) else "_event_shape", shape)

    def _inverse_event_shape(self, shape: Any) -> Any:
        return self._through("inverse", "_event_shape_tensor" if isinstance(shape, Tensor) else "_event_shape", shape)

    _forward_event_shape_tensor, _inverse_event_shape_tensor = _forward_event_shape, _inverse_event_shape


def _growth(bijector: Bijector, way: str) -> int:
    """How many axes an event gains."""
    return getattr(bijector, f"{_OPPOSITE[way]}_min_event_ndims") - getattr(bijector, f"{way}_min_event_ndims")


class Invert(Chain):
    """Swaps the two directions of a bijector."""

    def __init__(self, bijector: Bijector, validate_args: bool = False, name: str | None = None) -> None:
        self.bijector = bijector
        self._set_up([(bijector, "inverse")], validate_args)
        self._name = name or f"invert_{bijector.name}"
