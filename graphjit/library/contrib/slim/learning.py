"""slim's training op, and its loop under a Supervisor."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from graphjit import errors
from graphjit.formats import protos
from graphjit.formats.file_io import write_string_to_file
from graphjit.graph import Graph, GraphKeys, Tensor, constant, get_collection, get_default_graph, name_scope
from graphjit.library.contrib.training import gradients
from graphjit.library.contrib.training.gradients import (
    USE_DEFAULT,
    Pairs,
    clip_gradient_norms,
    is_default,
    multiply_gradients,
)
from graphjit.library.timeline import Timeline
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.train.replicas import SyncReplicasOptimizer
from graphjit.library.train.saver import Saver
from graphjit.library.train.steps import get_or_create_global_step
from graphjit.library.train.supervisor import Supervisor
from graphjit.library.variables import local_variables_initializer
from graphjit.ops import array, control, math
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


def _write_trace(metadata: Any, step: int, settings: dict[str, Any]) -> None:
    path = os.path.join(settings["logdir"], f"tf_trace-{step}.json")
    logs.info("Writing trace to %s", path)
    write_string_to_file(path, Timeline(metadata.step_stats).generate_chrome_trace_format())
    if "summary_writer" in settings:
        settings["summary_writer"].add_run_metadata(metadata, f"run_metadata-{step}")


def train_step(sess: Any, train_op: Any, global_step: Any, train_step_kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """Takes a step. Returns the loss, and whether to stop.

    The keys "should_log", "should_stop" and "should_trace" hold tensors. A trace is written into "logdir".
    """
    start, tracing = time.time(), {}
    if "should_trace" in train_step_kwargs:
        if "logdir" not in train_step_kwargs:
            raise ValueError("With should_trace, train_step_kwargs needs a logdir")
        if sess.run(train_step_kwargs["should_trace"]):
            tracing = {"options": protos.RunOptions(trace_level="FULL_TRACE"), "run_metadata": protos.RunMetadata()}
    loss, step = sess.run([train_op, global_step], **tracing)
    seconds = time.time() - start
    if tracing:
        _write_trace(tracing["run_metadata"], step, train_step_kwargs)
    verdicts = sess.run(
        {key: train_step_kwargs[key] for key in ("should_log", "should_stop") if key in train_step_kwargs}
    )
    if verdicts.get("should_log"):
        logs.info("global step %d: loss = %.4f (%.3f sec/step)", step, loss, seconds)
    return loss, verdicts.get("should_stop", False)


def _step_conditions(global_step: Any, last: int | None, log_every: int, trace_every: int | None) -> dict[str, Any]:
    with name_scope("train_step"):
        conditions = {"should_stop": global_step >= last if last else constant(False)}
        if log_every > 0:
            conditions["should_log"] = math.equal(global_step % log_every, 0)
        if trace_every is not None:
            conditions["should_trace"] = math.equal(global_step % trace_every, 0)
    return conditions


def _replica_setup(optimizers: Sequence[Any], local_init_op: Any, is_chief: bool) -> dict[str, Any]:
    """The Supervisor's arguments that also start each optimizer's local step, once the variables are ready."""
    if is_default(local_init_op):
        local_init_op = control.group(local_variables_initializer(), *get_collection(GraphKeys.TABLE_INITIALIZERS))
    starts = [optimizer.chief_init_op if is_chief else optimizer.local_step_init_op for optimizer in optimizers]
    return {
        "local_init_op": control.group(*starts, *[] if local_init_op is None else [local_init_op]),
        "ready_for_local_init_op": array.concat([optimizer.ready_for_local_init_op for optimizer in optimizers], 0),
    }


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
    if logdir is None and (saver is not None or not is_default(summary_op) or trace_every_n_steps is not None):
        raise ValueError("A saver, a summary_op or trace_every_n_steps needs a logdir")
    if number_of_steps is not None and number_of_steps <= 0:
        raise ValueError(f"number_of_steps must be positive or None, not {number_of_steps}")
    synchronized: list[Any] = [sync_optimizer] if isinstance(sync_optimizer, Optimizer) else sync_optimizer or []
    if not all(isinstance(optimizer, SyncReplicasOptimizer) for optimizer in synchronized):
        raise ValueError(f"sync_optimizer must be a SyncReplicasOptimizer or a list of them, not {sync_optimizer!r}")
    if synchronized and startup_delay_steps > 0:
        raise ValueError("startup_delay_steps must be zero when there is a sync_optimizer")
    parts = {
        "init_op": init_op, "local_init_op": local_init_op, "ready_op": ready_op, "summary_op": summary_op,
        "summary_writer": summary_writer,
    }  # fmt: skip
    with (graph or get_default_graph()).as_default():
        global_step = get_or_create_global_step() if global_step is None else global_step
        if is_default(train_step_kwargs):
            traces = trace_every_n_steps if is_chief else None
            train_step_kwargs = _step_conditions(global_step, number_of_steps, log_every_n_steps, traces)
            train_step_kwargs |= {} if traces is None else {"logdir": logdir}
        if synchronized:
            parts |= _replica_setup(synchronized, local_init_op, is_chief)
        leading = synchronized if is_chief else []
        tokens, runners = [x.get_init_tokens_op() for x in leading], [x.get_chief_queue_runner() for x in leading]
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
        while not is_chief and session.run(global_step) < min(startup_delay_steps, number_of_steps or sys.maxsize):
            time.sleep(1)
        supervisor.start_queue_runners(session)
        if leading:
            supervisor.start_queue_runners(session, runners)
            session.run(tokens)
        with contextlib.suppress(errors.OutOfRangeError):
            while not done and not supervisor.should_stop():
                loss, done = train_step_fn(session, train_op, global_step, train_step_kwargs)
        # The thread that saves by the clock must end before the last checkpoint is written.
        supervisor.stop(close_summary_writer=False, ignore_live_threads=ignore_live_threads)
        if is_chief and logdir:
            supervisor.saver.save(session, supervisor.save_path, global_step=global_step)
    return loss
