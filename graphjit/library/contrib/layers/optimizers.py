"""`optimize_loss`: from a loss to a training op, with noise, multipliers, clipping and summaries on the way."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import GraphKeys, IndexedSlices, Tensor, convert_to_tensor, get_collection
from graphjit.library.contrib.framework.variables import assert_or_get_global_step
from graphjit.library.contrib.training.gradients import Pairs, values_of
from graphjit.library.train.accumulating import AdagradOptimizer, FtrlOptimizer
from graphjit.library.train.adaptive import AdamOptimizer, RMSPropOptimizer
from graphjit.library.train.averages import assign_moving_average
from graphjit.library.train.descent import GradientDescentOptimizer, MomentumOptimizer
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.variables import get_variable, variable_scope
from graphjit.library.variables.initializers import Constant
from graphjit.ops import array, control, math, random
from graphjit.ops import summaries as summary

OPTIMIZER_CLS_NAMES: dict[str, Callable[..., Optimizer]] = {
    "Adagrad": AdagradOptimizer,
    "Adam": AdamOptimizer,
    "Ftrl": FtrlOptimizer,
    "Momentum": functools.partial(MomentumOptimizer, momentum=0.9),
    "RMSProp": RMSPropOptimizer,
    "SGD": GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = ["learning_rate", "loss", "gradients", "gradient_norm", "global_gradient_norm"]


def _rate(learning_rate: Any) -> Any:
    """A float becomes a variable, so that it is saved and can be assigned to."""
    if isinstance(learning_rate, float) and learning_rate >= 0:
        return get_variable("learning_rate", [], initializer=Constant(learning_rate), trainable=False)
    if learning_rate is None or (isinstance(learning_rate, Tensor) and learning_rate.shape.rank == 0):
        return learning_rate
    raise ValueError(f"learning_rate must be a scalar tensor or a float that is not negative: {learning_rate!r}")


def _optimizer(optimizer: Any, rate: Any) -> Optimizer:
    if rate is None and isinstance(optimizer, str | type):
        raise ValueError(f"The optimizer {optimizer!r} needs a learning_rate")
    made = OPTIMIZER_CLS_NAMES.get(optimizer) if isinstance(optimizer, str) else optimizer
    if callable(made):
        made = made() if rate is None else made(rate)
    if not isinstance(made, Optimizer):
        names = ", ".join(OPTIMIZER_CLS_NAMES)
        raise ValueError(f"optimizer must be or make an Optimizer, or be one of {names}, not {optimizer!r}")
    return made


def _with_noise(gradient: Any, scale: Any) -> Any:
    if gradient is None:
        return None
    shape = gradient.dense_shape if isinstance(gradient, IndexedSlices) else gradient.shape
    return gradient + random.truncated_normal(shape) * scale


def _scaled(gradient: Any, factor: Any) -> Any:
    if isinstance(gradient, IndexedSlices):
        return IndexedSlices(_scaled(gradient.values, factor), gradient.indices, gradient.dense_shape)
    return None if gradient is None else gradient * math.cast(factor, gradient.dtype)


def _multiplied(gradient: Any, variable: Any, multipliers: Any) -> Any:
    factor = multipliers.get(variable, multipliers.get(variable.name))
    return gradient if factor is None else _scaled(gradient, factor)


def adaptive_clipping_fn(
    std_factor: float = 2.0, decay: float = 0.95, static_max_norm: Any = None, global_step: Any = None,
    report_summary: bool = False, epsilon: float = 1e-8, name: Any = None,
) -> Callable[[Pairs], Pairs]:  # fmt: skip
    """For `clip_gradients`: a norm whose log is `std_factor` deviations above its running mean is cut to that mean."""

    def running_mean(title: str, value: Tensor, kept: Any) -> Tensor:
        average = get_variable(title, value.shape, value.dtype, Constant(0), trainable=False)
        return assign_moving_average(average, value, kept, zero_debias=False)

    def clip(pairs: Pairs) -> Pairs:
        norm = math.global_norm([gradient for gradient, _ in pairs])
        kept: float | Tensor = decay
        with variable_scope(name, "AdaptiveMaxNorm", [norm]):
            if global_step is not None:
                steps = math.cast(global_step, norm.dtype)
                kept = math.minimum(decay, steps / (steps + 1))
            log_norm = math.log(norm + epsilon)
            mean, squares = running_mean("mean", log_norm, kept), running_mean("sq_mean", math.square(log_norm), kept)
            limit = math.exp(mean + std_factor * math.sqrt(math.maximum(squares - math.square(mean), epsilon)))
        if report_summary:
            summary.scalar("global_norm/adaptive_max_gradient_norm", limit)
        factor = array.where(norm < limit, array.ones_like(norm), math.exp(mean) / norm)
        if static_max_norm is not None:
            factor = math.minimum(static_max_norm / norm, factor)
        return [(_scaled(gradient, factor), variable) for gradient, variable in pairs]

    return clip


def _clipped(pairs: Pairs, clip_gradients: Any) -> Pairs:
    if callable(clip_gradients):
        return list(clip_gradients(pairs))
    if not isinstance(clip_gradients, float):
        raise ValueError(f"clip_gradients must be a float or a function, not {clip_gradients!r}")
    gradients, variables = zip(*pairs)
    return list(zip(math.clip_by_global_norm(gradients, clip_gradients)[0], variables))


def _summarize_norm(tag: str, pairs: Pairs, wanted: Sequence[str]) -> None:
    if "global_gradient_norm" in wanted or "gradient_norm" in wanted:
        summary.scalar(f"global_norm/{tag}", math.global_norm([gradient for gradient, _ in pairs]))


def _summarize_each(pairs: Pairs, wanted: Sequence[str]) -> None:
    for gradient, variable in pairs:
        if gradient is not None and "gradients" in wanted:
            summary.histogram(f"gradients/{variable.name.replace(':', '_')}", values_of(gradient))
        if gradient is not None and "gradient_norm" in wanted:
            summary.scalar(f"gradient_norm/{variable.name.replace(':', '_')}", math.global_norm([values_of(gradient)]))


def optimize_loss(
    loss: Any, global_step: Any, learning_rate: Any, optimizer: Any, gradient_noise_scale: Any = None,
    gradient_multipliers: Any = None, clip_gradients: Any = None, learning_rate_decay_fn: Any = None,
    update_ops: Any = None, variables: Any = None, name: str | None = None, summaries: Sequence[str] | None = None,
    colocate_gradients_with_ops: bool = False, increment_global_step: bool = True,
) -> Tensor:  # fmt: skip
    """A tensor that takes a step and gives the loss. `optimizer` is a name, a class, an instance or a function."""
    loss, global_step = convert_to_tensor(loss), assert_or_get_global_step(None, global_step)
    if loss.shape.rank != 0:
        raise ValueError(f"The loss must be a scalar, but {loss.name} has shape {loss.shape}")
    wanted = ["loss", "learning_rate", "global_gradient_norm"] if summaries is None else summaries
    if unknown := [kind for kind in wanted if kind not in OPTIMIZER_SUMMARIES]:
        raise ValueError(f"summaries may hold {', '.join(OPTIMIZER_SUMMARIES)}, but not {unknown[0]!r}")
    with variable_scope(name, "OptimizeLoss", [loss, global_step]):
        if updates := list(get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else update_ops):
            loss = control.with_dependencies(updates, loss)
        rate = _rate(learning_rate)
        if rate is not None and learning_rate_decay_fn is not None:
            if global_step is None:
                raise ValueError("A global_step is required for learning_rate_decay_fn")
            rate = learning_rate_decay_fn(rate, global_step)
            if "learning_rate" in wanted:
                summary.scalar("learning_rate", rate)
        stepper = _optimizer(optimizer, rate)
        pairs = stepper.compute_gradients(loss, variables, colocate_gradients_with_ops=colocate_gradients_with_ops)
        if gradient_noise_scale is not None:
            pairs = [(_with_noise(gradient, gradient_noise_scale), variable) for gradient, variable in pairs]
        if gradient_multipliers:
            pairs = [(_multiplied(*pair, gradient_multipliers), pair[1]) for pair in pairs]
        _summarize_norm("gradient_norm", pairs, wanted)
        if clip_gradients is not None:
            pairs = _clipped(pairs, clip_gradients)
        if "loss" in wanted:
            summary.scalar("loss", loss)
        _summarize_each(pairs, wanted)
        if clip_gradients is not None:
            _summarize_norm("clipped_gradient_norm", pairs, wanted)
        step = stepper.apply_gradients(pairs, global_step if increment_global_step else None, name="train")
        return control.with_dependencies([step], loss)
