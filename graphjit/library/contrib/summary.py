"""`tf.contrib.summary`: summaries that write themselves to the default writer, where recording is turned on."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from graphjit.graph import Operation, Tensor, build, convert_to_tensor, get_name_scope, name_scope
from graphjit.library.summary import recording
from graphjit.library.summary.recording import as_step, defaults, record_if
from graphjit.library.train.steps import get_or_create_global_step
from graphjit.ops import control, math
from graphjit.ops.summaries.wrappers import summary_scope

_Recording = contextlib.AbstractContextManager[None]


def create_file_writer(
    logdir: Any, max_queue: Any = None, flush_millis: Any = None, filename_suffix: Any = None, name: str | None = None
) -> recording.SummaryWriter:
    """Writers of one folder share a file, unless their names differ. For a `logdir` of None nothing is written."""
    if logdir is None:
        return recording.NoopSummaryWriter()
    folder = os.fsdecode(logdir)
    return recording.ResourceSummaryWriter(name or f"logdir:{folder}", folder, max_queue, flush_millis, filename_suffix)


def create_db_writer(*args: Any, **kwargs: Any) -> NoReturn:
    raise NotImplementedError("graphjit writes summaries to event files only; use create_file_writer")


def eval_dir(model_dir: str, name: str | None = None) -> str:
    return os.path.join(model_dir, f"eval_{name}" if name else "eval")


def should_record_summaries() -> Tensor:
    return convert_to_tensor(recording.recording_condition(False))


def always_record_summaries() -> _Recording:
    return record_if(True)


def never_record_summaries() -> _Recording:
    return record_if(False)


def record_summaries_every_n_global_steps(n: Any, global_step: Any = None) -> _Recording:
    step = get_or_create_global_step() if global_step is None else global_step
    return record_if(math.equal(step % n, 0))


def _step_or_global(step: Any) -> Tensor:
    return as_step(get_or_create_global_step() if step is None else step)


def _summary(
    op_type: str, name: str, family: str | None, step: Any, inputs: Callable[[str], list[Any]], **attrs: Any
) -> Tensor | Operation:
    """`inputs` gives those of the op that follow the step, for a tag."""
    if (writer := defaults.writer) is None:
        return control.no_op()
    outer = get_name_scope()

    def make_op() -> Operation:
        # The tag must not show the scope of the conditional.
        with name_scope(f"{outer}/" if outer else ""), summary_scope(name, family) as (tag, scope):
            return build(op_type, writer._resource, _step_or_global(step), *inputs(tag), name=scope, **attrs)

    return recording.recorded(recording.recording_condition(False), make_op)


def scalar(name: str, tensor: Any, family: str | None = None, step: Any = None) -> Tensor | Operation:
    return _summary("WriteScalarSummary", name, family, step, lambda tag: [tag, tensor])


def histogram(name: str, tensor: Any, family: str | None = None, step: Any = None) -> Tensor | Operation:
    return _summary("WriteHistogramSummary", name, family, step, lambda tag: [tag, convert_to_tensor(tensor)])


def generic(
    name: str, tensor: Any, metadata: Any = None, family: str | None = None, step: Any = None
) -> Tensor | Operation:
    described = recording.serialized_metadata(metadata)
    return _summary("WriteSummary", name, family, step, lambda tag: [tensor, tag, described])


def image(
    name: str, tensor: Any, bad_color: Any = None, max_images: int = 3, family: str | None = None, step: Any = None
) -> Tensor | Operation:
    colour = np.array([255, 0, 0, 255], np.uint8) if bad_color is None else bad_color
    return _summary("WriteImageSummary", name, family, step, lambda tag: [tag, tensor, colour], max_images=max_images)


def audio(
    name: str, tensor: Any, sample_rate: Any, max_outputs: int, family: str | None = None, step: Any = None
) -> Tensor | Operation:
    inputs = [tensor, sample_rate]
    return _summary("WriteAudioSummary", name, family, step, lambda tag: [tag, *inputs], max_outputs=max_outputs)


def graph(param: Tensor, step: Any = None, name: str | None = None) -> Operation:
    """Writes a tensor that holds a serialized GraphDef, whether or not recording is on."""
    if not isinstance(param, Tensor):
        raise TypeError(f"graph() needs a tf.Tensor that holds a serialized GraphDef, not {type(param).__name__}")
    if defaults.writer is None:
        return control.no_op()
    return build("WriteGraphSummary", defaults.writer._resource, _step_or_global(step), param, name=name)


def import_event(tensor: Any, name: str | None = None) -> Operation:
    """Writes a serialized Event, whether or not recording is on."""
    if defaults.writer is None:
        raise RuntimeError("import_event needs a default writer; call it inside writer.as_default()")
    return build("ImportEvent", defaults.writer._resource, tensor, name=name)
