"""`optimize_loss`: from a loss to a training op, with noise, multipliers, clipping and summaries on the way."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import GraphKeys, IndexedSlices, Tensor, convert_to_tensor, get_collection
from graphjit.library.contrib.framework.variables import assert_or_get_global_step
from graphjit.library.contrib.training.gradients import Pairs, multiply_gradients, values_of
from graphjit.library.train.accumulating import AdagradOptimizer, FtrlOptimizer
from graphjit.library.train.adaptive import AdamOptimizer, RMSPropOptimizer
from graphjit.library.train.descent import GradientDescentOptimizer, MomentumOptimizer
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.variables import get_variable, variable_scope
from graphjit.library.variables.initializers import Constant
from graphjit.ops import control, math, random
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
                raise ValueError("learning_rate_decay_fn needs a global step")
            rate = learning_rate_decay_fn(rate, global_step)
            if "learning_rate" in wanted:
                summary.scalar("learning_rate", rate)
        stepper = _optimizer(optimizer, rate)
        pairs = stepper.compute_gradients(loss, variables, colocate_gradients_with_ops=colocate_gradients_with_ops)
        if gradient_noise_scale is not None:
            pairs = [(_with_noise(gradient, gradient_noise_scale), variable) for gradient, variable in pairs]
        if gradient_multipliers:
            pairs = multiply_gradients(pairs, gradient_multipliers, key=lambda variable: variable.name)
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
