"""Training ops that give the loss, the changes to gradients that they can apply, and a loop that runs one."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from graphjit.graph import GraphKeys, IndexedSlices, Tensor, control_dependencies, get_collection, name_scope
from graphjit.library.contrib.framework.variables import add_once
from graphjit.library.train.monitored import MonitoredTrainingSession
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.train.steps import get_or_create_global_step
from graphjit.library.variables import trainable_variables
from graphjit.ops import control, math, summaries
from graphjit.util import logs

Pairs = list[tuple[Any, Any]]  # gradients, which may be None or IndexedSlices, with their variables
USE_DEFAULT = 0


def is_default(value: Any) -> bool:
    return isinstance(value, int) and value == USE_DEFAULT


def values_of(gradient: Any) -> Tensor:
    return gradient.values if isinstance(gradient, IndexedSlices) else gradient


def _changed(gradient: Any, change: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(gradient, IndexedSlices):
        return IndexedSlices(change(gradient.values), gradient.indices, gradient.dense_shape)
    return None if gradient is None else change(gradient)


def clip_gradient_norms(gradients_to_variables: Pairs, max_norm: Any) -> Pairs:
    """Clips each gradient by its own norm."""
    clip = functools.partial(math.clip_by_norm, clip_norm=max_norm)
    return [(_changed(gradient, clip), variable) for gradient, variable in gradients_to_variables]


def clip_gradient_norms_fn(max_norm: Any) -> Callable[[Pairs], Pairs]:
    return functools.partial(clip_gradient_norms, max_norm=max_norm)


def multiply_gradients(
    grads_and_vars: Pairs, gradient_multipliers: dict[Any, Any], *, key: Callable[[Any], str] | None = None
) -> Pairs:
    """Multipliers are looked up by variable, and by its op's name. With `key`, by that name, and None is let pass."""
    if not isinstance(grads_and_vars, list) or not isinstance(gradient_multipliers, dict) or not gradient_multipliers:
        raise ValueError("multiply_gradients takes a list of pairs, and a dict of multipliers that is not empty")

    def multiplied(gradient: Any, variable: Any) -> Any:
        factor = gradient_multipliers.get(
            variable, gradient_multipliers.get(key(variable) if key else variable.op.name)
        )
        if factor is None:
            return gradient
        if gradient is None and key is None:
            raise ValueError(f"{variable.op.name} has a multiplier, but no gradient")
        return _changed(gradient, lambda values: values * factor)

    return [(multiplied(gradient, variable), variable) for gradient, variable in grads_and_vars]


def gradient_summaries(pairs: Pairs, separator: str) -> list[Tensor]:
    made = []
    for gradient, variable in pairs:
        if gradient is not None:
            tag, values = f"{variable.op.name}{separator}gradient", values_of(gradient)
            made += [summaries.histogram(tag, values), summaries.scalar(f"{tag}_norm", math.global_norm([values]))]
    return made


def add_gradients_summaries(grads_and_vars: Pairs) -> list[Tensor]:
    """A histogram of each gradient, and its norm."""
    return gradient_summaries(grads_and_vars, "_")


def create_train_op(
    total_loss: Any, optimizer: Optimizer, global_step: Any = USE_DEFAULT, update_ops: Any = None,
    variables_to_train: Any = None, transform_grads_fn: Callable[[Pairs], Pairs] | None = None,
    summarize_gradients: bool = False, gate_gradients: int = Optimizer.GATE_OP, aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False, check_numerics: bool = True,
) -> Tensor:  # fmt: skip
    """A tensor that runs the update ops (by default UPDATE_OPS), takes a step, and gives the loss before the step."""
    global_step = get_or_create_global_step() if is_default(global_step) else global_step
    collected = get_collection(GraphKeys.UPDATE_OPS)
    updates = collected if update_ops is None else list(update_ops)
    if not set(collected) <= set(updates):
        logs.warning("The update_ops of create_train_op leave out some of the UPDATE_OPS collection")
    if updates:
        with control_dependencies(updates):
            barrier = control.no_op("update_barrier")
        total_loss = control.with_dependencies([barrier], total_loss)
    variables = trainable_variables() if variables_to_train is None else variables_to_train
    pairs = optimizer.compute_gradients(
        total_loss, variables, gate_gradients=gate_gradients, aggregation_method=aggregation_method,
        colocate_gradients_with_ops=colocate_gradients_with_ops,
    )  # fmt: skip
    if transform_grads_fn:
        pairs = transform_grads_fn(pairs)
    if summarize_gradients:
        with name_scope("summarize_grads"):
            add_gradients_summaries(pairs)
    step = optimizer.apply_gradients(pairs, global_step=global_step)
    with name_scope("train_op"):
        if check_numerics:
            total_loss = control.check_numerics(total_loss, "LossTensor is inf or nan")
        train_op = control.with_dependencies([step], total_loss)
    add_once(GraphKeys.TRAIN_OP, train_op)
    return train_op


def train(
    train_op: Any, logdir: Any, master: str = "", is_chief: bool = True, scaffold: Any = None, hooks: Any = None,
    chief_only_hooks: Any = None, save_checkpoint_secs: Any = 600, save_summaries_steps: Any = 100,
    config: Any = None, max_wait_secs: float = 7200, run_metadata: Any = None,
) -> Any:  # fmt: skip
    """Runs `train_op` in a monitored session until a hook stops it. Returns its last value."""
    if logdir is None and is_chief and (save_summaries_steps or save_checkpoint_secs):
        raise ValueError(
            "Saving needs a logdir; without one, set save_summaries_steps and save_checkpoint_secs to None"
        )
    loss = None
    with MonitoredTrainingSession(
        master, is_chief, logdir, scaffold, hooks, chief_only_hooks, save_checkpoint_secs, save_summaries_steps,
        config=config, max_wait_secs=max_wait_secs,
    ) as session:  # fmt: skip
        while not session.should_stop():
            loss = session.run(train_op, run_metadata=run_metadata)
    return loss
