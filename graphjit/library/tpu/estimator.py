"""TPUEstimator without a TPU: an Estimator that gives its functions the batch size, and takes a TPUEstimatorSpec."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from typing import Any, Self

from graphjit.graph import Graph, device
from graphjit.library.estimator.calling import call_with, parameters
from graphjit.library.estimator.estimator import Estimator
from graphjit.library.estimator.model_fn import EstimatorSpec, _TPUEstimatorSpec, checked_hooks, verify_model_fn_args
from graphjit.library.summary.recording import summary_writer_initializer_op
from graphjit.library.tpu.config import RunConfig, check_positive_integer, parse_iterations_per_loop
from graphjit.library.tpu.context import _get_tpu_context
from graphjit.library.tpu.hardware import no_tpu
from graphjit.library.train.hooks import SessionRunArgs, SessionRunContext, SessionRunHook
from graphjit.library.train.steps import create_global_step
from graphjit.library.train.writing_hooks import StepCounterHook, record_speed
from graphjit.library.variables import get_variable_scope, variable_scope
from graphjit.util import logs

_RESERVED_PARAMS = "batch_size", "context"


def _check_host_call(name: str, call: Any) -> None:
    if not isinstance(call, list | tuple) or len(call) != 2 or not isinstance(call[1], list | tuple | dict):
        raise ValueError(f"{name} must be a pair of a function and a list or dict of its tensors, not {call!r}")
    function, tensors = call
    if not callable(function):
        raise TypeError(f"{name}[0] should be callable, but is {function!r}")
    try:
        if not isinstance(tensors, dict):
            inspect.signature(function).bind(*tensors)
    except TypeError as error:
        raise RuntimeError(f"The function of {name} cannot take its {len(tensors)} tensors: {error}") from None


def _call_on_host(function: Callable[..., Any], tensors: Any) -> Any:
    return function(**tensors) if isinstance(tensors, dict) else function(*tensors)


class _HostCallHook(SessionRunHook):
    """Adds the host call's ops to every run, after starting the summary writers that they use."""

    def __init__(self, fetches: Any) -> None:
        self._request = SessionRunArgs(fetches)

    def begin(self) -> None:
        self._initializers = summary_writer_initializer_op()

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self._initializers)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return self._request


class TPUEstimatorSpec(_TPUEstimatorSpec):
    """An EstimatorSpec whose metrics and scaffold come from functions.

    `eval_metrics` and `host_call` are each a function and its tensors. What `host_call` returns runs with every step.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        fields = _TPUEstimatorSpec(*args, **kwargs)._asdict()
        for name in "eval_metrics", "host_call":
            if fields[name] is not None:
                _check_host_call(name, fields[name])
        fields |= {name: checked_hooks(value) for name, value in fields.items() if name.endswith("_hooks")}
        return super().__new__(cls, **fields)

    def as_estimator_spec(self) -> EstimatorSpec:
        metrics = None if self.eval_metrics is None else _call_on_host(*self.eval_metrics)
        hooks = [] if self.host_call is None else [_HostCallHook(_call_on_host(*self.host_call))]
        return EstimatorSpec(
            self.mode, self.predictions, self.loss, self.train_op, metrics, self.export_outputs,
            scaffold=self.scaffold_fn() if self.scaffold_fn else None, training_hooks=[*self.training_hooks, *hooks],
            evaluation_hooks=[*self.evaluation_hooks, *hooks], prediction_hooks=[*self.prediction_hooks, *hooks],
        )  # fmt: skip


class ExamplesPerSecondHook(StepCounterHook):
    """Logs and writes the examples per second beside the steps."""

    def __init__(
        self, batch_size: int | None, every_n_steps: int | None = 100, every_n_secs: float | None = None,
        output_dir: str | None = None, summary_writer: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(every_n_steps, every_n_secs, output_dir, summary_writer)
        self._batch_size = batch_size

    def _act(self, run_context: SessionRunContext, step: int) -> None:
        seconds, steps = self._timer.update_last_triggered_step(step)
        if seconds and steps is not None:
            record_speed(self._summary_writer, "global_step", step, steps / seconds)
            if self._batch_size:
                record_speed(self._summary_writer, "examples", step, self._batch_size * steps / seconds)


def _set_param(params: Any, key: str, value: Any) -> None:
    if not hasattr(params, "set_hparam"):
        params[key] = value
    elif key in params:
        params.set_hparam(key, value)
    else:
        params.add_hparam(key, value)


def _check_takes_params(function: Callable[..., Any], role: str) -> None:
    if "params" not in parameters(function):
        raise ValueError(f"{role} does not include params, in which a TPUEstimator passes the batch size")


class TPUEstimator(Estimator):
    """`input_fn` and `model_fn` find the mode's batch size in `params["batch_size"]`.

    With `use_tpu=True` it can still export, and evaluate if `eval_on_tpu` is false. An export has no graph for TPUs.
    """

    def __init__(
        self, model_fn: Any = None, model_dir: Any = None, config: RunConfig | None = None, params: Any = None,
        use_tpu: bool = True, train_batch_size: int | None = None, eval_batch_size: int | None = None,
        predict_batch_size: int | None = None, batch_axis: Any = None, eval_on_tpu: bool = True,
        export_to_tpu: bool = True, export_to_cpu: bool = True, warm_start_from: Any = None,
        experimental_export_device_assignment: bool = False, embedding_config_spec: Any = None,
        export_saved_model_api_version: Any = None,
    ) -> None:  # fmt: skip
        if not isinstance(config, RunConfig):
            raise ValueError(f"config must be a tf.estimator.tpu.RunConfig, not {config!r}")
        if params is not None and (reserved := [key for key in _RESERVED_PARAMS if key in params]):
            raise ValueError(f"{reserved} are reserved keys, which a TPUEstimator puts into params itself")
        if use_tpu and train_batch_size is None:
            raise ValueError("train_batch_size cannot be None with use_tpu=True")
        if use_tpu:
            check_positive_integer(train_batch_size, "train_batch_size")
        verify_model_fn_args(model_fn, params)
        self._given_model_fn, self._log_every_n_steps = model_fn, config.log_step_count_steps
        self._export_to_tpu, self._export_to_cpu, self._is_input_fn_invoked = export_to_tpu, export_to_cpu, False
        quiet = config.replace(log_step_count_steps=None)
        super().__init__(self._model_without_tpu, model_dir, quiet, params, warm_start_from)
        sizes = train_batch_size, eval_batch_size, predict_batch_size
        self._ctx = _get_tpu_context(self._config, *sizes, use_tpu, eval_on_tpu)

    def _create_global_step(self, graph: Graph) -> Any:
        with variable_scope(get_variable_scope(), use_resource=True, auxiliary_name_scope=False):
            return create_global_step(graph)

    def _call_input_fn(self, input_fn: Callable[..., Any], mode: str) -> Any:
        _check_takes_params(input_fn, "input_fn")
        params = self.params
        with self._ctx.with_mode(mode) as context, device("/device:CPU:0"):
            if context.is_running_on_cpu() and context.global_batch_size is not None:
                _set_param(params, "batch_size", context.global_batch_size)
            batches = call_with(input_fn, params=params, config=self.config, mode=mode)
        self._is_input_fn_invoked = True
        return batches

    def _model_without_tpu(self, features: Any, labels: Any, mode: str, params: Any, config: RunConfig) -> Any:
        model_fn = self._given_model_fn
        _check_takes_params(model_fn, "model_fn")
        if labels is not None and "labels" not in parameters(model_fn):
            raise ValueError("input_fn returns labels, but model_fn has no argument of that name")
        # A model that is exported has no input function, and takes batches of any size.
        batch_size = self._ctx.batch_sizes.get(mode) if self._is_input_fn_invoked else None
        self._is_input_fn_invoked = False
        if batch_size is not None:
            _set_param(params, "batch_size", batch_size)
        _set_param(params, "use_tpu", False)
        spec = call_with(model_fn, features=features, labels=labels, mode=mode, params=params, config=config)
        if isinstance(spec, TPUEstimatorSpec):
            spec = spec.as_estimator_spec()
        if isinstance(spec, EstimatorSpec):
            spec = spec._replace(training_hooks=(*spec.training_hooks, *self._speed_hooks(batch_size)))
        return spec

    def _speed_hooks(self, batch_size: int | None) -> list[SessionRunHook]:
        loop = parse_iterations_per_loop(self._config.tpu_config.iterations_per_loop)
        folder = self.model_dir if self._config.save_summary_steps else None
        if loop.unit == "seconds":
            return [ExamplesPerSecondHook(batch_size, None, loop.value, folder)]
        if not self._log_every_n_steps:
            return []
        return [ExamplesPerSecondHook(batch_size, math.ceil(self._log_every_n_steps / loop.value), None, folder)]

    def _export_all_saved_models(self, *args: Any, **kwargs: Any) -> bytes:
        if not self._export_to_cpu:
            raise no_tpu("An export with export_to_cpu=False")
        if self._export_to_tpu:
            logs.info("The export has the graph for CPUs and GPUs, and none for TPUs.")
        return super()._export_all_saved_models(*args, **kwargs)
