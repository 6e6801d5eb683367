"""Estimates from observations: moving moments, and Bayes' rule for the mean of a Gaussian."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, control_dependencies, convert_to_tensor, name_scope
from graphjit.library.distributions.continuous import Normal
from graphjit.library.variables import get_variable, variable_scope
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import array, math, state


def _like(variable: Any, *values: Any) -> list[Tensor]:
    if not variable.dtype.is_floating:
        raise TypeError(f"A moving statistic needs a float variable, not {variable!r}")
    return [convert_to_tensor(value, variable.dtype.base_dtype) for value in values]


def assign_moving_mean_variance(
    mean_var: Any, variance_var: Any, value: Any, decay: Any, name: str | None = None
) -> tuple[Any, Any]:
    """Updates the exponentially weighted mean and variance with one observation."""
    with name_scope(name, "assign_moving_mean_variance", [mean_var, variance_var, value, decay]):
        value, decay = _like(mean_var, value, decay)
        surprise = value - mean_var
        with control_dependencies([surprise]):
            mean = state.assign_add(mean_var, (1 - decay) * surprise)
        return mean, state.assign_add(variance_var, (1 - decay) * (decay * math.square(surprise) - variance_var))


def assign_log_moving_mean_exp(log_mean_exp_var: Any, log_value: Any, decay: Any, name: str | None = None) -> Any:
    """Updates the logarithm of a moving mean, given the logarithm of an observation."""
    with name_scope(name, "assign_log_moving_mean_exp", [log_mean_exp_var, log_value, decay]):
        log_value, decay = _like(log_mean_exp_var, log_value, decay)
        terms = array.stack([log_mean_exp_var + math.log(decay), log_value + math.log1p(-decay)])
        return state.assign(log_mean_exp_var, math.reduce_logsumexp(terms, 0))


def moving_mean_variance(value: Any, decay: Any, collections: Any = None, name: str | None = None) -> tuple[Any, Any]:
    """`assign_moving_mean_variance`, with new variables that start at zero."""
    with variable_scope(name, "moving_mean_variance", [value, decay]):
        value = convert_to_tensor(value, name="value")
        variance, mean = (
            get_variable(what, value.shape, value.dtype, Zeros(), trainable=False, collections=collections)
            for what in ("moving_variance", "moving_mean")
        )
        return assign_moving_mean_variance(mean, variance, value, decay)


def normal_conjugates_known_scale_posterior(prior: Normal, scale: Any, s: Tensor, n: Any) -> Normal:
    """The distribution of the mean, after `n` observations with the standard deviation `scale` and the sum `s`."""
    if not isinstance(prior, Normal) or s.dtype.base_dtype != prior.dtype:
        raise TypeError(f"prior must be a Normal of the dtype of s, {s.dtype.name}, but is {prior!r}")
    prior_precision, precision = 1 / math.square(prior.scale), 1 / math.square(scale)
    total = prior_precision + math.cast(n, prior.dtype) * precision
    return Normal((prior.loc * prior_precision + s * precision) / total, math.rsqrt(total))


def normal_conjugates_known_scale_predictive(prior: Normal, scale: Any, s: Tensor, n: Any) -> Normal:
    """The distribution of the next observation."""
    mean = normal_conjugates_known_scale_posterior(prior, scale, s, n)
    return Normal(mean.loc, math.sqrt(math.square(mean.scale) + math.square(scale)))
