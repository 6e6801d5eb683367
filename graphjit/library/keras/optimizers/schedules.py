"""`tf.keras.optimizers.schedules`: the learning rates of `tf.train`, as objects that are called with the step."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from graphjit.graph import Tensor
from graphjit.library.keras.engine import lookup
from graphjit.library.train import schedules


class LearningRateSchedule:
    def __call__(self, step: Any) -> Tensor:
        raise NotImplementedError("Learning rate schedule must override __call__")

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError("Learning rate schedule must override get_config")

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Any:
        return cls(**config)


@dataclasses.dataclass(eq=False)
class _BuiltIn(LearningRateSchedule):
    """The fields of a subclass are the arguments of its function, in their order, without the step."""

    _function: ClassVar[Callable[..., Tensor]]

    def get_config(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __call__(self, step: Any) -> Tensor:
        rate, *others = _BuiltIn.get_config(self).values()
        return type(self)._function(rate, step, *others)


@dataclasses.dataclass(eq=False)
class ExponentialDecay(_BuiltIn):
    _function = schedules.exponential_decay
    initial_learning_rate: Any
    decay_steps: Any
    decay_rate: Any
    staircase: bool = False
    name: str | None = None


@dataclasses.dataclass(eq=False)
class InverseTimeDecay(_BuiltIn):
    _function = schedules.inverse_time_decay
    initial_learning_rate: Any
    decay_steps: Any
    decay_rate: Any
    staircase: bool = False
    name: str | None = None


@dataclasses.dataclass(eq=False)
class PolynomialDecay(_BuiltIn):
    _function = schedules.polynomial_decay
    initial_learning_rate: Any
    decay_steps: Any
    end_learning_rate: Any = 0.0001
    power: Any = 1.0
    cycle: bool = False
    name: str | None = None


@dataclasses.dataclass(eq=False)
class PiecewiseConstantDecay(_BuiltIn):
    boundaries: Sequence[Any]
    values: Sequence[Any]
    name: str | None = None

    def __post_init__(self) -> None:
        if len(self.boundaries) != len(self.values) - 1:
            raise ValueError("The length of boundaries should be 1 less than the length of values")

    def __call__(self, step: Any) -> Tensor:
        return schedules.piecewise_constant(step, self.boundaries, self.values, self.name)


@dataclasses.dataclass(eq=False)
class CosineDecay(_BuiltIn):
    _function = schedules.cosine_decay
    initial_learning_rate: Any
    decay_steps: Any
    alpha: Any = 0.0
    name: str | None = None


@dataclasses.dataclass(eq=False)
class CosineDecayRestarts(_BuiltIn):
    _function = schedules.cosine_decay_restarts
    initial_learning_rate: Any
    first_decay_steps: Any
    t_mul: Any = 2.0
    m_mul: Any = 1.0
    alpha: Any = 0.0
    name: str | None = None


@dataclasses.dataclass(eq=False)
class LinearCosineDecay(_BuiltIn):
    _function = schedules.linear_cosine_decay
    initial_learning_rate: Any
    decay_steps: Any
    num_periods: Any = 0.5
    alpha: Any = 0.0
    beta: Any = 0.001
    name: str | None = None


@dataclasses.dataclass(eq=False)
class NoisyLinearCosineDecay(_BuiltIn):
    _function = schedules.noisy_linear_cosine_decay
    initial_learning_rate: Any
    decay_steps: Any
    initial_variance: Any = 1.0
    variance_decay: Any = 0.55
    num_periods: Any = 0.5
    alpha: Any = 0.0
    beta: Any = 0.001
    name: str | None = None


_BUILT_IN = {cls.__name__: cls for cls in _BuiltIn.__subclasses__()}


def serialize(learning_rate_schedule: Any) -> Any:
    return lookup.serialize(learning_rate_schedule)


def deserialize(config: Mapping[str, Any], custom_objects: Mapping[str, Any] | None = None) -> LearningRateSchedule:
    if (cls := {**_BUILT_IN, **(custom_objects or {})}.get(config["class_name"])) is None:
        raise ValueError(f"Unknown decay: {config['class_name']}")
    return cls.from_config(config["config"])
