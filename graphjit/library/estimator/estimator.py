"""The Estimator. Each of its methods builds a new graph from the model function, and takes the variables' values from
the checkpoints in `model_dir`."""

from __future__ import annotations

import contextlib
import copy
import inspect
import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from graphjit.formats import protos
from graphjit.formats.checkpoint import state
from graphjit.graph import Graph, GraphKeys, add_to_collection, device, get_collection, name_scope
from graphjit.library.data.dataset import Dataset
from graphjit.library.estimator.export import all_signatures
from graphjit.library.estimator.model_fn import EstimatorSpec, ModeKeys, checked_hooks
from graphjit.library.estimator.results import summary_of_checkpoint, summary_of_metrics
from graphjit.library.estimator.run_config import RunConfig
from graphjit.library.metrics import means
from graphjit.library.saved_model.builder import SavedModelBuilder
from graphjit.library.saved_model.tag_constants import SERVING
from graphjit.library.summary.writer import FileWriterCache
from graphjit.library.train.basic_hooks import FinalOpsHook, LoggingTensorHook, NanTensorHook, StopAtStepHook
from graphjit.library.train.checkpoints import init_from_checkpoint, list_variables, load_variable
from graphjit.library.train.hooks import SessionRunHook
from graphjit.library.train.monitored import MonitoredSession, MonitoredTrainingSession
from graphjit.library.train.saver import Saver
from graphjit.library.train.scaffold import ChiefSessionCreator, Scaffold
from graphjit.library.train.steps import create_global_step, get_global_step
from graphjit.library.train.writing_hooks import CheckpointSaverHook
from graphjit.library.variables import Variable
from graphjit.ops import control, summaries
from graphjit.runtime.session import Session
from graphjit.util import logs

_MODEL_ARGUMENTS = {"features", "labels", "mode", "params", "config"}


class WarmStartSettings(NamedTuple):
    """`vars_to_warm_start` is a pattern for trainable variables, or a list of variables or of patterns for any."""

    ckpt_to_initialize_from: Any
    vars_to_warm_start: Any = ".*"
    var_name_to_vocab_info: Any = None
    var_name_to_prev_var_name: Any = None


def _warm_start(settings: WarmStartSettings) -> None:
    if settings.var_name_to_vocab_info:
        raise NotImplementedError("graphjit cannot warm-start through vocabularies (var_name_to_vocab_info)")
    wanted, renamed = settings.vars_to_warm_start, settings.var_name_to_prev_var_name or {}
    if isinstance(wanted, list):
        groups = [[x] if isinstance(x, Variable) else get_collection(GraphKeys.GLOBAL_VARIABLES, x) for x in wanted]
    else:
        groups = [] if wanted is None else [get_collection(GraphKeys.TRAINABLE_VARIABLES, wanted)]
    chosen = {variable.op.name: variable for group in groups for variable in group}
    if unused := sorted(renamed.keys() - chosen.keys()):
        raise ValueError(f"var_name_to_prev_var_name names variables that are not warm-started: {unused}")
    for name, variable in chosen.items():
        init_from_checkpoint(settings.ckpt_to_initialize_from, {renamed.get(name, name): variable})


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Those that can be given by name, less the ones that a `functools.partial` has bound."""
    bound = getattr(function, "keywords", None) or {}
    return {
        name: parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY) and name not in bound
    }


def _check_positive(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count <= 0:
            raise ValueError(f"{name} must be positive or None, not {count}")


class _IteratorStarter(SessionRunHook):
    def __init__(self, initializer: Any) -> None:
        self._initializer = initializer

    def after_create_session(self, session: Any, coord: Any) -> None:
        session.run(self._initializer)


class Estimator:
    """`model_fn` takes `features`, and any of `labels`, `mode`, `params` and `config`. It returns an EstimatorSpec."""

    def __init__(
        self, model_fn: Callable[..., Any], model_dir: Any = None, config: RunConfig | None = None, params: Any = None,
        warm_start_from: Any = None,
    ) -> None:  # fmt: skip
        if not isinstance(config, RunConfig | None):
            raise ValueError(f"config must be a RunConfig, not {config!r}")
        if not callable(model_fn) or "features" not in _parameters(model_fn):
            raise ValueError(f"model_fn must be a function with an argument named features, not {model_fn!r}")
        if unknown := sorted(_parameters(model_fn).keys() - _MODEL_ARGUMENTS):
            raise ValueError(f"model_fn has arguments that an Estimator cannot give: {unknown}")
        if params is not None and "params" not in _parameters(model_fn):
            raise ValueError("The Estimator was given params, but model_fn has no argument of that name")
        config = config or RunConfig()
        folder = config.model_dir if model_dir is None else os.fsdecode(model_dir)
        if config.model_dir not in (None, folder):
            raise ValueError(f"model_dir is {folder}, but the RunConfig's is {config.model_dir}")
        if folder is None:
            folder = tempfile.mkdtemp()
            logs.warning("Using temporary folder as model directory: %s", folder)
        session_config = config.session_config or protos.ConfigProto(allow_soft_placement=True)
        self._config = config.replace(model_dir=folder, session_config=session_config)
        self._model_fn = model_fn
        self._params: Any = copy.deepcopy({} if params is None else params)
        is_path = not isinstance(warm_start_from, WarmStartSettings | None)
        self._warm_start_settings = WarmStartSettings(os.fsdecode(warm_start_from)) if is_path else warm_start_from

    model_dir = property(lambda self: self._config.model_dir)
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

    def _saved_step(self) -> int:
        return 0 if self.latest_checkpoint() is None else int(self.get_variable_value(GraphKeys.GLOBAL_STEP))

    # Building

    @contextlib.contextmanager
    def _new_graph(self) -> Iterator[Graph]:
        with Graph().as_default() as graph, device(self._config.device_fn):
            graph.seed = self._config.tf_random_seed
            create_global_step()
            yield graph

    def _call(self, function: Callable[..., Any], **offered: Any) -> Any:
        taken = _parameters(function)
        offered = {"params": self.params, "config": self.config} | offered
        return function(**{name: value for name, value in offered.items() if name in taken})

    def _call_model_fn(self, features: Any, labels: Any, mode: str, config: Any) -> EstimatorSpec:
        if labels is not None and "labels" not in _parameters(self._model_fn):
            raise ValueError("input_fn returns labels, but model_fn has no argument of that name")
        spec = self._call(self._model_fn, features=features, labels=labels, mode=mode, config=config)
        if not isinstance(spec, EstimatorSpec):
            raise ValueError(f"model_fn should return an EstimatorSpec, not {spec!r}")
        return spec

    def _model(self, input_fn: Callable[..., Any], mode: str) -> tuple[EstimatorSpec, list[Any]]:
        """The model, and the hooks that its input needs."""
        hooks = []
        with device("/cpu:0"):
            batch = self._call(input_fn, mode=mode)
            if isinstance(batch, Dataset):
                iterator = batch.make_initializable_iterator()
                batch, hooks = iterator.get_next(), [_IteratorStarter(iterator.initializer)]
        if isinstance(batch, list | tuple) and len(batch) != 2:
            raise ValueError(f"input_fn must return features, or a pair (features, labels), not {len(batch)} items")
        features, labels = batch if isinstance(batch, list | tuple) else (batch, None)
        return self._call_model_fn(features, None if mode == ModeKeys.PREDICT else labels, mode, self.config), hooks

    def _restored_session(self, spec: EstimatorSpec, path: Any, hooks: list[Any]) -> MonitoredSession:
        if not path:
            logs.info("There is no trained model in %s, so the variables are initialized.", self.model_dir)
            if self._warm_start_settings:
                _warm_start(self._warm_start_settings)
        config = self._config.session_config
        creator = ChiefSessionCreator(spec.scaffold, config=config, checkpoint_filename_with_path=path)
        return MonitoredSession(creator, hooks)

    # Training

    def train(
        self, input_fn: Callable[..., Any], hooks: Any = None, steps: int | None = None, max_steps: int | None = None,
        saving_listeners: Any = None,
    ) -> Estimator:  # fmt: skip
        """Trains for `steps` more steps, or up to the global step `max_steps`, or until the input ends."""
        if steps is not None and max_steps is not None:
            raise ValueError("Give only one of steps and max_steps")
        _check_positive(steps=steps, max_steps=max_steps)
        if max_steps is not None and max_steps <= self._saved_step():
            logs.info("Skipping training, since the checkpoint has reached max_steps.")
            return self
        hooks = list(checked_hooks(hooks))
        if steps or max_steps:
            hooks.append(StopAtStepHook(steps, max_steps))
        config, loss = self._config, None
        with self._new_graph():
            # TensorFlow makes these ops too, and streams with only a graph seed go by the count.
            with name_scope(f"{GraphKeys.GLOBAL_STEP}/"):
                _ = get_global_step().initialized_value() + 0
            spec, input_hooks = self._model(input_fn, ModeKeys.TRAIN)
            if self._warm_start_settings:
                _warm_start(self._warm_start_settings)
            hooks += [*input_hooks, *self._watching_hooks(spec), *spec.training_hooks]
            saving = self._saving_hooks(spec, [*hooks, *spec.training_chief_hooks], list(saving_listeners or ()))
            with MonitoredTrainingSession(
                checkpoint_dir=self.model_dir, scaffold=spec.scaffold, hooks=hooks,
                chief_only_hooks=[*saving, *spec.training_chief_hooks], save_checkpoint_secs=0,
                save_summaries_steps=config.save_summary_steps, config=config.session_config,
                log_step_count_steps=config.log_step_count_steps,
            ) as session:  # fmt: skip
                while not session.should_stop():
                    _, loss = session.run([spec.train_op, spec.loss])
        logs.info("Loss for final step: %s.", loss)
        return self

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
        _check_positive(steps=steps)
        hooks, path = checked_hooks(hooks), checkpoint_path or self.latest_checkpoint()
        with self._new_graph():
            spec, input_hooks = self._model(input_fn, ModeKeys.EVAL)
            if reserved := sorted(spec.eval_metric_ops.keys() & {"loss", GraphKeys.GLOBAL_STEP}):
                raise ValueError(f"A metric cannot be named '{reserved[0]}', since the Estimator reports that itself")
            pairs = sorted((spec.eval_metric_ops | {"loss": means.mean(spec.loss)}).items())
            update = control.group(*(update for _, (_, update) in pairs))
            values = {key: value for key, (value, _) in pairs} | {GraphKeys.GLOBAL_STEP: get_global_step()}
            final = FinalOpsHook(values)
            with self._restored_session(spec, path, [*input_hooks, *hooks, *spec.evaluation_hooks, final]) as session:
                for _ in itertools.count() if steps is None else range(int(np.ceil(steps))):
                    if session.should_stop():
                        break
                    session.run(update)
        self._record(final.final_ops_values, name, path)
        return final.final_ops_values

    def _record(self, results: dict[str, Any], name: str | None, checkpoint_path: Any) -> None:
        step = results[GraphKeys.GLOBAL_STEP]
        shown = ", ".join(f"{key} = {value}" for key, value in sorted(results.items()) if not isinstance(value, bytes))
        logs.info("Saving dict for global step %d: %s", step, shown)
        writer = FileWriterCache.get(self.eval_dir(name))
        writer.add_summary(summary_of_metrics(results), step)
        if checkpoint_path:
            writer.add_summary(summary_of_checkpoint(checkpoint_path), step)
        writer.flush()

    def predict(
        self, input_fn: Callable[..., Any], predict_keys: Any = None, hooks: Any = None, checkpoint_path: Any = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:  # fmt: skip
        """Yields the predictions for each example, or for each batch, until the input ends."""
        hooks, path = checked_hooks(hooks), checkpoint_path or self.latest_checkpoint()
        with self._new_graph():
            spec, input_hooks = self._model(input_fn, ModeKeys.PREDICT)
            wanted = _selected(spec.predictions, predict_keys)
            session = self._restored_session(spec, path, [*hooks, *input_hooks, *spec.prediction_hooks])
        with session:  # outside the graph's scope, which would otherwise stay open in the caller between yields
            while not session.should_stop():
                batch = session.run(wanted)
                yield from _examples(batch) if yield_single_examples else [batch]

    def export_saved_model(
        self, export_dir_base: Any, serving_input_receiver_fn: Callable[[], Any], assets_extra: Any = None,
        as_text: bool = False, checkpoint_path: Any = None, experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:  # fmt: skip
        """Writes a SavedModel for prediction into a new folder, named for the time, and gives that folder."""
        if experimental_mode != ModeKeys.PREDICT:
            raise NotImplementedError("graphjit exports an Estimator for prediction only")
        return self._export(export_dir_base, serving_input_receiver_fn, assets_extra, as_text, checkpoint_path, True)

    def _export(
        self, export_dir_base: Any, serving_input_receiver_fn: Callable[[], Any], assets_extra: Any, as_text: bool,
        checkpoint_path: Any, strip_default_attrs: bool,
    ) -> bytes:  # fmt: skip
        if not callable(serving_input_receiver_fn):
            raise ValueError("serving_input_receiver_fn must be a function")
        path, base = checkpoint_path or self._trained(), os.fsdecode(export_dir_base)
        stamp = next(n for n in itertools.count(int(time.time())) if not os.path.exists(os.path.join(base, str(n))))
        folder, unfinished = os.path.join(base, str(stamp)), os.path.join(base, f"temp-{stamp}")
        with self._new_graph(), Session(config=self._config.session_config) as session:
            receiver = serving_input_receiver_fn()
            spec = self._call_model_fn(receiver.features, None, ModeKeys.PREDICT, self.config)
            saver = spec.scaffold.saver or Saver(sharded=True)
            saver.restore(session, path)
            builder = SavedModelBuilder(unfinished)
            builder.add_meta_graph_and_variables(
                session, [SERVING], all_signatures(receiver, spec.export_outputs),
                get_collection(GraphKeys.ASSET_FILEPATHS), saver=saver, strip_default_attrs=strip_default_attrs,
                main_op=spec.scaffold.local_init_op or Scaffold.default_local_init_op(),
            )  # fmt: skip
            builder.save(as_text)
        for relative, source in (assets_extra or {}).items():
            target = os.path.join(unfinished, "assets.extra", os.fsdecode(relative))
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copyfile(source, target)
        os.rename(unfinished, folder)
        return os.fsencode(folder)

    def export_savedmodel(
        self, export_dir_base: Any, serving_input_receiver_fn: Callable[[], Any], assets_extra: Any = None,
        as_text: bool = False, checkpoint_path: Any = None, strip_default_attrs: bool = False,
    ) -> bytes:  # fmt: skip
        """The older name of `export_saved_model`, which always leaves out the attrs that have their defaults."""
        receive = serving_input_receiver_fn
        return self._export(export_dir_base, receive, assets_extra, as_text, checkpoint_path, strip_default_attrs)


def _selected(predictions: Any, keys: Any) -> Any:
    if not keys:
        return predictions
    if not isinstance(predictions, dict):
        raise ValueError("predict_keys needs predictions that are a dict")
    if not (chosen := {key: value for key, value in predictions.items() if key in keys}):
        raise ValueError(f"predict_keys is {keys}, but the predictions have the keys {list(predictions)}")
    return chosen


def _examples(batch: Any) -> Any:
    if not isinstance(batch, dict):
        return batch
    lengths = {key: len(value) for key, value in batch.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"All predictions must have the same batch size, but the sizes are {lengths}")
    return (dict(zip(batch, row)) for row in zip(*batch.values()))
