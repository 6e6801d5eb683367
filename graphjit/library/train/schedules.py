"""Learning-rate schedules. Each builds a tensor from the global step, in the dtype of `learning_rate`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from math import pi
from typing import Any

from graphjit.graph import Tensor, build, convert_n_to_tensor, convert_to_tensor, int32, int64, name_scope
from graphjit.ops import array, math, random


@contextlib.contextmanager
def _schedule(name: str | None, default: str, learning_rate: Any, global_step: Any, *others: Any) -> Iterator[Any]:
    """Opens the scope. Gives its name, and then all the other arguments as tensors of the rate's dtype."""
    if global_step is None:
        raise ValueError(f"{default} needs a global_step")
    with name_scope(name, default, [learning_rate, global_step, *others]) as scope:
        rate = convert_to_tensor(learning_rate, name="learning_rate")
        yield scope, rate, *(math.cast(value, rate.dtype.base_dtype) for value in (global_step, *others))


def _periods(step: Tensor, length: Tensor, staircase: bool) -> Tensor:
    return math.floor(step / length) if staircase else step / length


def _half_cosine(fraction: Tensor) -> Tensor:
    """Falls from 1 to 0 as the fraction goes from 0 to 1."""
    return 0.5 * (1.0 + math.cos(pi * fraction))


def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`; `staircase` rounds the exponent down."""
    with _schedule(name, "ExponentialDecay", learning_rate, global_step, decay_steps, decay_rate) as values:
        scope, rate, step, length, decay = values
        return math.multiply(rate, math.pow(decay, _periods(step, length, staircase)), name=scope)


def natural_exp_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * exp(-decay_rate * global_step / decay_steps)`"""
    factor = math.exp(math.negative(decay_rate))
    return exponential_decay(learning_rate, global_step, decay_steps, factor, staircase, name)


def inverse_time_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate / (1 + decay_rate * global_step / decay_steps)`"""
    with _schedule(name, "InverseTimeDecay", learning_rate, global_step, decay_steps, decay_rate) as values:
        scope, rate, step, length, decay = values
        return math.realdiv(rate, 1 + decay * _periods(step, length, staircase), name=scope)


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Tensor:
    """Falls to `end_learning_rate` at `decay_steps` and stays there. With `cycle`, it aims at each next multiple."""
    with _schedule(
        name, "PolynomialDecay", learning_rate, global_step, decay_steps, end_learning_rate, power
    ) as values:
        scope, rate, step, length, end, power = values
        if cycle:
            length *= build("Select", math.equal(step, 0), array.ones_like(step), math.ceil(step / length))
        else:
            step = math.minimum(step, length)
        return math.add((rate - end) * math.pow(1 - step / length, power), end, name=scope)


def piecewise_constant(x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None) -> Tensor:
    """`values[k]` for the first k with `x <= boundaries[k]`, and the last value beyond them all."""
    if len(values) != len(boundaries) + 1:
        raise ValueError(f"{len(boundaries)} boundaries need {len(boundaries) + 1} values, not {len(values)}")
    with name_scope(name, "PiecewiseConstant", [x, *boundaries, *values]):
        x, limits, choices = convert_to_tensor(x), convert_n_to_tensor(boundaries), convert_n_to_tensor(values)
        dtype, result = x.dtype.base_dtype, choices[-1]
        for limit, choice in reversed(list(zip(limits, choices))):
            if limit.dtype.base_dtype is not dtype and (limit.dtype.base_dtype, dtype) != (int32, int64):
                raise ValueError(f"The boundaries must have the type of x, {dtype.name}, not {limit.dtype.name}")
            if choice.dtype.base_dtype is not result.dtype.base_dtype:
                raise ValueError(f"The values must have one type, not {choice.dtype.name} and {result.dtype.name}")
            result = build("Select", x <= math.cast(limit, dtype), choice, result)
        return result


piecewise_constant_decay = piecewise_constant


def cosine_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, alpha: Any = 0.0, name: str | None = None
) -> Tensor:
    """Falls along half a cosine wave to `alpha * learning_rate` at `decay_steps`, and stays there."""
    with _schedule(name, "CosineDecay", learning_rate, global_step, decay_steps, alpha) as values:
        _, rate, step, length, alpha = values
        return math.multiply(rate, (1 - alpha) * _half_cosine(math.minimum(step, length) / length) + alpha)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Tensor:
    """Cosine decay that starts again and again, each time `t_mul` times as long and `m_mul` times as high."""
    with _schedule(name, "SGDRDecay", learning_rate, global_step, first_decay_steps, t_mul, m_mul, alpha) as values:
        scope, rate, step, length, growth, shrinkage, alpha = values
        time, is_even = step / length, math.equal(growth, 1)
        # Round n starts at the sum of a geometric series, (1 - growth**n) / (1 - growth), or at n if growth is 1.
        rounds = math.floor(build("Select", is_even, time, math.log(1 - time * (1 - growth)) / math.log(growth)))
        stretch = growth**rounds
        start = build("Select", is_even, rounds, (1 - stretch) / (1 - growth))
        height = shrinkage**rounds * _half_cosine((time - start) / stretch)
        return math.multiply(rate, (1 - alpha) * height + alpha, name=scope)


def _linear_cosine(values: Sequence[Any], noise: Any = 0.0) -> Tensor:
    scope, rate, step, length, periods, alpha, beta = values
    step = math.minimum(step, length)
    wave = _half_cosine(2.0 * periods * (step / length))
    return math.multiply(rate, (alpha + ((length - step) / length + noise)) * wave + beta, name=scope)


def linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * ((alpha + line) * wave + beta)`, for a line that falls from 1 to 0 and a cosine wave."""
    with _schedule(
        name, "LinearCosineDecay", learning_rate, global_step, decay_steps, num_periods, alpha, beta
    ) as values:
        return _linear_cosine(values)


def noisy_linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    initial_variance: Any = 1.0,
    variance_decay: Any = 0.55,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Tensor:
    """`linear_cosine_decay` with normal noise on the line. Its variance falls as `(1 + step) ** -variance_decay`."""
    arguments = decay_steps, num_periods, alpha, beta, initial_variance, variance_decay
    with _schedule(name, "NoisyLinearCosineDecay", learning_rate, global_step, *arguments) as (
        *values,
        variance,
        decay,
    ):
        step, length = values[2:4]
        deviation = math.sqrt(variance / math.pow(1.0 + math.minimum(step, length), decay))
        noise = random.random_normal(array.shape(deviation), stddev=deviation, dtype=deviation.dtype)
        return _linear_cosine(values, noise)
