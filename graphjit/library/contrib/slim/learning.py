"""slim's training op, and its loop under a Supervisor."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from typing import Any

from graphjit import errors
from graphjit.graph import Graph, Tensor, constant, get_default_graph, name_scope
from graphjit.library.contrib.training import gradients
from graphjit.library.contrib.training.gradients import (
    USE_DEFAULT,
    Pairs,
    clip_gradient_norms,
    is_default,
    multiply_gradients,
)
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.train.saver import Saver
from graphjit.library.train.steps import get_or_create_global_step
from graphjit.library.train.supervisor import Supervisor
from graphjit.ops import math
from graphjit.util import logs


def add_gradients_summaries(grads_and_vars: Pairs) -> list[Tensor]:
    """A histogram of each gradient, and its norm."""
    return gradients.gradient_summaries(grads_and_vars, "/")


def create_train_op(
    total_loss: Any, optimizer: Optimizer, global_step: Any = USE_DEFAULT, update_ops: Any = None,
    variables_to_train: Any = None, clip_gradient_norm: float = 0, summarize_gradients: bool = False,
    gate_gradients: int = Optimizer.GATE_OP, aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False, gradient_multipliers: Any = None, check_numerics: bool = True,
) -> Tensor:  # fmt: skip
    """`contrib.training.create_train_op`, with gradients that are multiplied and then clipped one by one."""

    def transform(pairs: Pairs) -> Pairs:
        if gradient_multipliers:
            with name_scope("multiply_grads"):
                pairs = multiply_gradients(pairs, gradient_multipliers)
        if clip_gradient_norm > 0:
            with name_scope("clip_grads"):
                pairs = clip_gradient_norms(pairs, clip_gradient_norm)
        return pairs

    return gradients.create_train_op(
        total_loss, optimizer, global_step, update_ops, variables_to_train, transform, summarize_gradients,
        gate_gradients, aggregation_method, colocate_gradients_with_ops, check_numerics,
    )  # fmt: skip


def train_step(sess: Any, train_op: Any, global_step: Any, train_step_kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """Takes a step. Returns the loss, and whether to stop. The keys "should_log" and "should_stop" hold tensors."""
    start = time.time()
    loss, step = sess.run([train_op, global_step])
    seconds = time.time() - start
    verdicts = sess.run(
        {key: train_step_kwargs[key] for key in ("should_log", "should_stop") if key in train_step_kwargs}
    )
    if verdicts.get("should_log"):
        logs.info("global step %d: loss = %.4f (%.3f sec/step)", step, loss, seconds)
    return loss, verdicts.get("should_stop", False)


def _step_conditions(global_step: Any, number_of_steps: int | None, log_every_n_steps: int) -> dict[str, Any]:
    with name_scope("train_step"):
        conditions = {"should_stop": global_step >= number_of_steps if number_of_steps else constant(False)}
        if log_every_n_steps > 0:
            conditions["should_log"] = math.equal(global_step % log_every_n_steps, 0)
    return conditions


def train(
    train_op: Any, logdir: Any, train_step_fn: Callable[..., Any] = train_step, train_step_kwargs: Any = USE_DEFAULT,
    log_every_n_steps: int = 1, graph: Graph | None = None, master: str = "", is_chief: bool = True,
    global_step: Any = None, number_of_steps: int | None = None, init_op: Any = USE_DEFAULT,
    init_feed_dict: Any = None, local_init_op: Any = USE_DEFAULT, init_fn: Any = None, ready_op: Any = USE_DEFAULT,
    summary_op: Any = USE_DEFAULT, save_summaries_secs: float = 600, summary_writer: Any = USE_DEFAULT,
    startup_delay_steps: int = 0, saver: Any = None, save_interval_secs: float = 600, sync_optimizer: Any = None,
    session_config: Any = None, session_wrapper: Any = None, trace_every_n_steps: int | None = None,
    ignore_live_threads: bool = False,
) -> Any:  # fmt: skip
    """Trains until the global step is `number_of_steps` or the input ends, and returns the last loss.

    It resumes from the newest checkpoint in `logdir`, and writes checkpoints and summaries there.
    """
    if train_op is None:
        raise ValueError("train_op cannot be None")
    if logdir is None and (saver is not None or not is_default(summary_op)):
        raise ValueError("A saver or a summary_op needs a logdir")
    if number_of_steps is not None and number_of_steps <= 0:
        raise ValueError(f"number_of_steps must be positive or None, not {number_of_steps}")
    if sync_optimizer is not None or trace_every_n_steps is not None or (startup_delay_steps and not is_chief):
        raise NotImplementedError("graphjit has no replicas or traces for slim.learning.train to wait for or record")
    parts = {
        "init_op": init_op, "local_init_op": local_init_op, "ready_op": ready_op, "summary_op": summary_op,
        "summary_writer": summary_writer,
    }  # fmt: skip
    with (graph or get_default_graph()).as_default():
        global_step = get_or_create_global_step() if global_step is None else global_step
        if is_default(train_step_kwargs):
            train_step_kwargs = _step_conditions(global_step, number_of_steps, log_every_n_steps)
        supervisor = Supervisor(
            is_chief=is_chief, logdir=logdir, init_feed_dict=init_feed_dict, init_fn=init_fn, global_step=global_step,
            saver=saver or Saver(), save_summaries_secs=save_summaries_secs, save_model_secs=save_interval_secs,
            **{name: part for name, part in parts.items() if not is_default(part)},
        )  # fmt: skip
    if supervisor.summary_writer is not None:
        train_step_kwargs["summary_writer"] = supervisor.summary_writer
    loss, done = None, False
    with supervisor.managed_session(master, session_config, start_standard_services=False) as plain:
        session = plain if session_wrapper is None else session_wrapper(plain)
        if is_chief and logdir:
            supervisor.start_standard_services(session)
        supervisor.start_queue_runners(session)
        with contextlib.suppress(errors.OutOfRangeError):
            while not done and not supervisor.should_stop():
                loss, done = train_step_fn(session, train_op, global_step, train_step_kwargs)
        # The thread that saves by the clock must end before the last checkpoint is written.
        supervisor.stop(close_summary_writer=False, ignore_live_threads=ignore_live_threads)
        if is_chief and logdir:
            supervisor.saver.save(session, supervisor.save_path, global_step=global_step)
    return loss
