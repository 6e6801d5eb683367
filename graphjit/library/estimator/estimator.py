"""The Estimator. Each of its methods builds a new graph from the model function, and takes the variables' values from
the checkpoints in `model_dir`."""

from __future__ import annotations

import contextlib
import copy
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from graphjit.formats import protos
from graphjit.formats.checkpoint import state
from graphjit.graph import Graph, GraphKeys, add_to_collection, device, get_collection, name_scope
from graphjit.library.distribute import InputContext, Strategy, has_strategy
from graphjit.library.estimator import saved_models
from graphjit.library.estimator.calling import call_with, parameters, parse_input_fn_result
from graphjit.library.estimator.model_fn import (
    LOSS_METRIC_KEY,
    EstimatorSpec,
    ModeKeys,
    checked_hooks,
    metric_pairs,
    verify_model_fn_args,
)
from graphjit.library.estimator.results import record_evaluation
from graphjit.library.estimator.run_config import RunConfig
from graphjit.library.metrics import means
from graphjit.library.train.basic_hooks import LoggingTensorHook, NanTensorHook, StopAtStepHook
from graphjit.library.train.checkpoints import list_variables, load_variable
from graphjit.library.train.evaluation import Evaluation, StopAfterNEvalsHook
from graphjit.library.train.hooks import SessionRunHook
from graphjit.library.train.monitored import MonitoredSession, MonitoredTrainingSession
from graphjit.library.train.saver import Saver
from graphjit.library.train.scaffold import ChiefSessionCreator, Scaffold
from graphjit.library.train.steps import create_global_step, get_global_step
from graphjit.library.train.warm_starting import warm_start
from graphjit.library.train.writing_hooks import CheckpointSaverHook
from graphjit.ops import control, summaries
from graphjit.util import logs

_verify_model_fn_args = verify_model_fn_args  # where subclasses written for TensorFlow 1.12 look for it


class WarmStartSettings(NamedTuple):
    """`vars_to_warm_start` is a pattern for trainable variables, or a list of variables or of patterns for any."""

    ckpt_to_initialize_from: Any
    vars_to_warm_start: Any = ".*"
    var_name_to_vocab_info: Any = None
    var_name_to_prev_var_name: Any = None


def _load_global_step_from_checkpoint_dir(checkpoint_dir: Any) -> int:
    """0 if there is no checkpoint. Training scripts import it by this name."""
    path = state.latest_checkpoint(checkpoint_dir)
    return 0 if path is None else int(load_variable(path, GraphKeys.GLOBAL_STEP))


def _check_positive(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count <= 0:
            raise ValueError(f"{name} must be positive or None, not {count}")


class Estimator:
    """`model_fn` takes `features`, and any of `labels`, `mode`, `params` and `config`. It returns an EstimatorSpec.

    The private methods that subclasses in programs override, such as `_call_input_fn`, have TensorFlow's names.
    """

    def __init__(
        self, model_fn: Callable[..., Any], model_dir: Any = None, config: RunConfig | None = None, params: Any = None,
        warm_start_from: Any = None,
    ) -> None:  # fmt: skip
        if not isinstance(config, RunConfig | None):
            raise ValueError(f"config must be a RunConfig, not {config!r}")
        verify_model_fn_args(model_fn, params)
        config = config or RunConfig()
        folder = config.model_dir if model_dir is None else os.fsdecode(model_dir)
        if config.model_dir not in (None, folder):
            raise ValueError(f"model_dir is {folder}, but the RunConfig's is {config.model_dir}")
        if folder is None:
            folder = tempfile.mkdtemp()
            logs.warning("Using temporary folder as model directory: %s", folder)
        self._model_dir = folder
        self._session_config = config.session_config or protos.ConfigProto(allow_soft_placement=True)
        self._config = config.replace(model_dir=folder, session_config=self._session_config)
        self._model_fn = model_fn
        self._params: Any = copy.deepcopy({} if params is None else params)
        is_path = not isinstance(warm_start_from, WarmStartSettings | None)
        self._warm_start_settings = WarmStartSettings(os.fsdecode(warm_start_from)) if is_path else warm_start_from

    model_dir = property(lambda self: self._model_dir)
    config = property(lambda self: self._config)
    params = property(lambda self: copy.deepcopy(self._params))

    @property
    def model_fn(self) -> Callable[..., EstimatorSpec]:
        """The model function with `params` bound."""
        return self._call_model_fn

    def eval_dir(self, name: str | None = None) -> str:
        return os.path.join(self.model_dir, f"eval_{name}" if name else "eval")

    def latest_checkpoint(self) -> str | None:
        return state.latest_checkpoint(self.model_dir)

    def _trained(self) -> str:
        if (path := self.latest_checkpoint()) is None:
            raise ValueError(f"Could not find trained model in model_dir: {self.model_dir}")
        return path

    def get_variable_names(self) -> list[str]:
        return [name for name, _ in list_variables(self._trained())]

    def get_variable_value(self, name: str) -> Any:
        return load_variable(self._trained(), name)

    # Building

    @contextlib.contextmanager
    def _new_graph(self, strategy: Strategy | None = None) -> Iterator[Graph]:
        replica = contextlib.nullcontext() if strategy is None else strategy.replica()
        with Graph().as_default() as graph, device(self._config.device_fn), replica:
            graph.seed = self._config.tf_random_seed
            self._create_global_step(graph)
            yield graph

    def _create_global_step(self, graph: Graph) -> Any:
        return create_global_step(graph)

    def _call_input_fn(self, input_fn: Callable[..., Any], mode: str) -> Any:
        with device("/cpu:0"):
            offered = {"input_context": InputContext()} if has_strategy() else {}
            return call_with(input_fn, mode=mode, params=self.params, config=self.config, **offered)

    def _call_model_fn(self, features: Any, labels: Any, mode: str, config: Any) -> EstimatorSpec:
        if labels is not None and "labels" not in parameters(self._model_fn):
            raise ValueError("input_fn returns labels, but model_fn has no argument of that name")
        spec = call_with(self._model_fn, features=features, labels=labels, mode=mode, params=self.params, config=config)
        if not isinstance(spec, EstimatorSpec):
            raise ValueError(f"model_fn should return an EstimatorSpec, not {spec!r}")
        return spec

    def _model(self, input_fn: Callable[..., Any], mode: str) -> tuple[EstimatorSpec, list[SessionRunHook]]:
        """The model, and the hooks that its input needs."""
        batches = self._call_input_fn(input_fn, mode)
        with device("/cpu:0"):
            features, labels, hooks = parse_input_fn_result(batches)
        return self._call_model_fn(features, None if mode == ModeKeys.PREDICT else labels, mode, self.config), hooks

    def _maybe_warm_start(self, checkpoint_path: Any) -> None:
        if not checkpoint_path:
            logs.info("There is no trained model in %s, so the variables are initialized.", self.model_dir)
            if self._warm_start_settings:
                warm_start(*self._warm_start_settings)

    # Training

    def train(
        self, input_fn: Callable[..., Any], hooks: Any = None, steps: int | None = None, max_steps: int | None = None,
        saving_listeners: Any = None,
    ) -> Estimator:  # fmt: skip
        """Trains for `steps` more steps, or up to the global step `max_steps`, or until the input ends."""
        if steps is not None and max_steps is not None:
            raise ValueError("Give only one of steps and max_steps")
        _check_positive(steps=steps, max_steps=max_steps)
        if max_steps is not None and max_steps <= _load_global_step_from_checkpoint_dir(self.model_dir):
            logs.info("Skipping training, since the checkpoint has reached max_steps.")
            return self
        hooks = [*checked_hooks(hooks), *self._convert_train_steps_to_hooks(steps, max_steps)]
        config, loss = self._config, None
        with self._new_graph(config.train_distribute):
            # TensorFlow makes these ops too, and streams with only a graph seed go by the count.
            with name_scope(f"{GraphKeys.GLOBAL_STEP}/"):
                _ = get_global_step().initialized_value() + 0
            spec, input_hooks = self._model(input_fn, ModeKeys.TRAIN)
            if self._warm_start_settings:
                warm_start(*self._warm_start_settings)
            hooks += [*input_hooks, *self._watching_hooks(spec), *spec.training_hooks]
            saving = self._saving_hooks(spec, [*hooks, *spec.training_chief_hooks], list(saving_listeners or ()))
            with MonitoredTrainingSession(
                config.master, checkpoint_dir=self.model_dir, scaffold=spec.scaffold, hooks=hooks,
                chief_only_hooks=[*saving, *spec.training_chief_hooks], save_checkpoint_secs=0,
                save_summaries_steps=config.save_summary_steps, config=self._session_config,
                log_step_count_steps=config.log_step_count_steps,
            ) as session:  # fmt: skip
                while not session.should_stop():
                    _, loss = session.run([spec.train_op, spec.loss])
        logs.info("Loss for final step: %s.", loss)
        return self

    def _convert_train_steps_to_hooks(self, steps: int | None, max_steps: int | None) -> list[SessionRunHook]:
        return [StopAtStepHook(steps, max_steps)] if steps or max_steps else []

    def _watching_hooks(self, spec: EstimatorSpec) -> list[Any]:
        if not any(summary.op.name == "loss" for summary in get_collection(GraphKeys.SUMMARIES)):
            summaries.scalar("loss", spec.loss)
        add_to_collection(GraphKeys.LOSSES, spec.loss)
        hooks: list[Any] = [NanTensorHook(spec.loss)]
        if period := self._config.log_step_count_steps:
            hooks.append(LoggingTensorHook({"loss": spec.loss, "step": get_global_step()}, period))
        return hooks

    def _saving_hooks(self, spec: EstimatorSpec, given: list[Any], listeners: list[Any]) -> list[Any]:
        """A hook that writes checkpoints, unless there is one already or none are wanted."""
        config = self._config
        if not (spec.scaffold.saver or get_collection(GraphKeys.SAVERS)):
            saver = Saver(
                sharded=True, max_to_keep=config.keep_checkpoint_max, defer_build=True, save_relative_paths=True,
                keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
            )  # fmt: skip
            add_to_collection(GraphKeys.SAVERS, saver)
        if own := [hook for hook in given if isinstance(hook, CheckpointSaverHook)]:
            own[0]._listeners += [listener for listener in listeners if listener not in own[0]._listeners]
            return []
        period = config.save_checkpoints_secs or None, config.save_checkpoints_steps or None
        if any(period):
            return [CheckpointSaverHook(self.model_dir, *period, scaffold=spec.scaffold, listeners=listeners)]
        if listeners:
            raise ValueError("saving_listeners need checkpoints: set save_checkpoints_steps or save_checkpoints_secs")
        return []

    # Using a trained model

    def evaluate(
        self, input_fn: Callable[..., Any], steps: int | None = None, hooks: Any = None, checkpoint_path: Any = None,
        name: str | None = None,
    ) -> dict[str, Any]:  # fmt: skip
        """The metrics over `steps` batches or the whole input, with the mean "loss" and the "global_step"."""
        hooks = [*checked_hooks(hooks), *self._convert_eval_steps_to_hooks(steps)]
        path = checkpoint_path or self.latest_checkpoint()
        with self._new_graph(self._config.eval_distribute):
            evaluation, scaffold = self._build_evaluation(input_fn, hooks, path)
            results = evaluation.run(path, self._config.evaluation_master, scaffold, self._session_config)
            record_evaluation(self.eval_dir(name), results, path)
        return results

    def _convert_eval_steps_to_hooks(self, steps: int | None) -> list[SessionRunHook]:
        _check_positive(steps=steps)
        return [] if steps is None else [StopAfterNEvalsHook(steps)]

    def _build_evaluation(
        self, input_fn: Callable[..., Any], hooks: list[SessionRunHook], checkpoint_path: Any
    ) -> tuple[Evaluation, Scaffold]:
        spec, input_hooks = self._model(input_fn, ModeKeys.EVAL)
        if reserved := sorted(spec.eval_metric_ops.keys() & {LOSS_METRIC_KEY, GraphKeys.GLOBAL_STEP}):
            raise ValueError(f"A metric cannot be named '{reserved[0]}', since the Estimator reports that itself")
        pairs = sorted((metric_pairs(spec.eval_metric_ops) | {LOSS_METRIC_KEY: means.mean(spec.loss)}).items())
        update = control.group(*(update for _, (_, update) in pairs))
        values = {key: value for key, (value, _) in pairs} | {GraphKeys.GLOBAL_STEP: get_global_step()}
        self._maybe_warm_start(checkpoint_path)
        evaluation = Evaluation(update, None, values, None, [*input_hooks, *hooks, *spec.evaluation_hooks])
        scaffold = spec.scaffold
        if scaffold.local_init_op is not None:  # it was made before the variables that count the loss and the runs
            local_init_op = control.group(scaffold.local_init_op, Scaffold.default_local_init_op())
            scaffold = Scaffold(local_init_op=local_init_op, copy_from_scaffold=scaffold)
        return evaluation, scaffold

    def predict(
        self, input_fn: Callable[..., Any], predict_keys: Any = None, hooks: Any = None, checkpoint_path: Any = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:  # fmt: skip
        """Yields the predictions for each example, or for each batch, until the input ends."""
        hooks, path = checked_hooks(hooks), checkpoint_path or self.latest_checkpoint()
        with self._new_graph():
            spec, input_hooks = self._model(input_fn, ModeKeys.PREDICT)
            wanted = _selected(spec.predictions, predict_keys)
            self._maybe_warm_start(path)
            creator = ChiefSessionCreator(spec.scaffold, self._config.master, self._session_config, None, path)
            session = MonitoredSession(creator, [*input_hooks, *hooks, *spec.prediction_hooks])
        with session:  # outside the graph's scope, which would otherwise stay open in the caller between yields
            while not session.should_stop():
                batch = session.run(wanted)
                yield from examples_of(batch) if yield_single_examples else [batch]

    def export_saved_model(
        self, export_dir_base: Any, serving_input_receiver_fn: Callable[[], Any], assets_extra: Any = None,
        as_text: bool = False, checkpoint_path: Any = None, experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:  # fmt: skip
        """Writes a SavedModel for one mode into a new folder, named for the time, and gives that folder."""
        receivers = {experimental_mode: serving_input_receiver_fn}
        return self._export_all_saved_models(export_dir_base, receivers, assets_extra, as_text, checkpoint_path)

    def experimental_export_all_saved_models(
        self, export_dir_base: Any, input_receiver_fn_map: Mapping[str, Any], assets_extra: Any = None,
        as_text: bool = False, checkpoint_path: Any = None,
    ) -> bytes:  # fmt: skip
        """Writes one SavedModel with a graph for each mode that has a receiver."""
        receivers = {mode: receive for mode, receive in input_receiver_fn_map.items() if receive}
        return self._export_all_saved_models(export_dir_base, receivers, assets_extra, as_text, checkpoint_path)

    def _export_all_saved_models(
        self, export_dir_base: Any, input_receiver_fn_map: Mapping[str, Any], assets_extra: Any = None,
        as_text: bool = False, checkpoint_path: Any = None, strip_default_attrs: bool = True,
    ) -> bytes:  # fmt: skip
        modes = [mode for mode in saved_models.TAGS if mode in input_receiver_fn_map]
        if not modes:
            raise ValueError(f"No valid modes for exporting are among {list(input_receiver_fn_map)}")
        if not all(callable(input_receiver_fn_map[mode]) for mode in modes):
            raise ValueError("An input_receiver_fn must be given, and must be a function")
        path = checkpoint_path or self.latest_checkpoint() or self._warm_start_checkpoint() or self._trained()
        with saved_models.new_export(export_dir_base, assets_extra, as_text) as (builder, folder):
            for mode in modes:
                with self._new_graph():
                    receiver = input_receiver_fn_map[mode]()
                    spec = self._call_model_fn(receiver.features, getattr(receiver, "labels", None), mode, self.config)
                    saved_models.add_graph(
                        builder, receiver, spec, mode, path, self._session_config, mode == modes[0], strip_default_attrs
                    )
        return os.fsencode(folder)

    def _warm_start_checkpoint(self) -> Any:
        source = self._warm_start_settings and self._warm_start_settings.ckpt_to_initialize_from
        return state.latest_checkpoint(source) if source and os.path.isdir(source) else source

    def export_savedmodel(
        self, export_dir_base: Any, serving_input_receiver_fn: Callable[[], Any], assets_extra: Any = None,
        as_text: bool = False, checkpoint_path: Any = None, strip_default_attrs: bool = False,
    ) -> bytes:  # fmt: skip
        """The older name of `export_saved_model`, which always leaves out the attrs that have their defaults."""
        receivers = {ModeKeys.PREDICT: serving_input_receiver_fn}
        return self._export_all_saved_models(
            export_dir_base, receivers, assets_extra, as_text, checkpoint_path, strip_default_attrs
        )


def _selected(predictions: Any, keys: Any) -> Any:
    if not keys:
        return predictions
    if not isinstance(predictions, dict):
        raise ValueError("predict_keys needs predictions that are a dict")
    if not (chosen := {key: value for key, value in predictions.items() if key in keys}):
        raise ValueError(f"predict_keys is {keys}, but the predictions have the keys {list(predictions)}")
    return chosen


def examples_of(batch: Any) -> Any:
    if not isinstance(batch, dict):
        return batch
    lengths = {key: len(value) for key, value in batch.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"All predictions must have the same batch size, but the sizes are {lengths}")
    return (dict(zip(batch, row)) for row in zip(*batch.values()))
