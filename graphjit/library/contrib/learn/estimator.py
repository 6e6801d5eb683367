"""The Estimator of `contrib.learn`, with `fit` and arrays for inputs. `tf.estimator`'s does the work."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from graphjit.formats import protos
from graphjit.graph import GraphKeys, get_collection, get_default_graph
from graphjit.library.contrib.learn.arrays import input_fn_for
from graphjit.library.contrib.learn.model_fn import ModelFnOps, metric_ops
from graphjit.library.contrib.learn.modes import ModeKeys
from graphjit.library.contrib.learn.monitors import replace_monitors_with_hooks
from graphjit.library.estimator import estimator, run_config
from graphjit.library.estimator.calling import parameters
from graphjit.library.estimator.model_fn import EstimatorSpec
from graphjit.library.train.basic_hooks import FeedFnHook
from graphjit.ops import array, control
from graphjit.util import nest

_OWN_LOSS = "loss of the model function"  # the newer Estimator keeps the key "loss" for itself


class NotFittedError(ValueError, AttributeError):
    """The estimator has no checkpoint yet."""


class RunConfig(run_config.RunConfig):
    """As in TensorFlow, `num_cores`, `log_device_placement` and `gpu_memory_fraction` only go into `tf_config`."""

    def __init__(
        self, master: str | None = None, num_cores: int = 0, log_device_placement: bool = False,
        gpu_memory_fraction: float = 1, tf_random_seed: int | None = None, save_summary_steps: int | None = 100,
        save_checkpoints_secs: float | None = 0, save_checkpoints_steps: int | None = None,
        keep_checkpoint_max: int | None = 5, keep_checkpoint_every_n_hours: float = 10000,
        log_step_count_steps: int | None = 100, protocol: str | None = None, evaluation_master: str = "",
        model_dir: Any = None, session_config: Any = None,
    ) -> None:  # fmt: skip
        if save_checkpoints_secs == 0:
            save_checkpoints_secs = 600 if save_checkpoints_steps is None else None
        super().__init__(
            model_dir, tf_random_seed, save_summary_steps, save_checkpoints_steps, save_checkpoints_secs,
            session_config, keep_checkpoint_max, keep_checkpoint_every_n_hours, log_step_count_steps, protocol=protocol,
        )  # fmt: skip
        self._master, self._evaluation_master, self._environment = master or "", evaluation_master, "local"
        self._tf_config = protos.ConfigProto(
            log_device_placement=log_device_placement, inter_op_parallelism_threads=num_cores,
            intra_op_parallelism_threads=num_cores,
            gpu_options={"per_process_gpu_memory_fraction": gpu_memory_fraction},
        )  # fmt: skip


def _input_fn(x: Any, y: Any, input_fn: Any, batch_size: int | None, training: bool = False) -> Callable[..., Any]:
    if input_fn is None and x is None:
        raise ValueError("Either x or input_fn must be provided")
    if input_fn is not None and not (x is None and y is None and batch_size is None):
        raise ValueError("An input_fn goes with none of x, y and batch_size")
    return input_fn or input_fn_for(x, y, batch_size, training)


def _as_pair(metric: Any) -> tuple[Any, Any]:
    return tuple(metric) if isinstance(metric, list | tuple) else (metric, control.no_op())


def _has_source() -> bool:
    """Whether the graph's input changes from one run to the next."""
    ops = get_default_graph().get_operations()
    return bool(get_collection(GraphKeys.QUEUE_RUNNERS)) or any(op.type == "IteratorGetNext" for op in ops)


class Estimator:
    """`model_fn` takes features and labels, and any of `mode`, `params`, `config` and `model_dir`.

    It returns ModelFnOps, or the predictions, the loss and the training op.
    """

    def __init__(
        self, model_fn: Any = None, model_dir: Any = None, config: Any = None, params: Any = None,
        feature_engineering_fn: Any = None,
    ) -> None:  # fmt: skip
        if params is not None and "params" not in parameters(model_fn):
            raise ValueError("The Estimator was given params, but model_fn has no argument of that name")
        self._model_fn, self.params, self._feature_engineering_fn = model_fn, params, feature_engineering_fn
        self._metrics: Mapping[Any, Any] = {}
        self._labels: Any = None
        self._core = estimator.Estimator(self._spec, model_dir, config or RunConfig())

    config = property(lambda self: self._core.config)
    model_dir = property(lambda self: self._core.model_dir)

    def get_variable_names(self) -> list[str]:
        return self._core.get_variable_names()

    def get_variable_value(self, name: str) -> Any:
        return self._core.get_variable_value(name)

    def _spec(self, features: Any, labels: Any, mode: str) -> EstimatorSpec:
        if mode != ModeKeys.INFER:
            self._labels = labels
        elif self._labels is not None:  # many models build their loss in every mode
            labels = nest.map_structure(lambda x: array.placeholder(x.dtype, [None, *x.shape[1:]]), self._labels)
        self._input_has_source = _has_source()
        if self._feature_engineering_fn is not None:
            features, labels = self._feature_engineering_fn(features, labels)
        offered = {"mode": mode, "params": self.params, "config": self.config, "model_dir": self.model_dir}
        named = {name: offered[name] for name in parameters(self._model_fn)[2:] if name in offered}
        made = self._model_fn(features, labels, **named)
        if not isinstance(made, ModelFnOps):
            if not isinstance(made, list | tuple) or len(made) != 3:
                raise ValueError("model_fn must return ModelFnOps, or the predictions, the loss and the train_op")
            made = ModelFnOps(mode, *made)
        metrics = dict(made.eval_metric_ops or {})
        if mode == ModeKeys.EVAL:
            metrics |= metric_ops(self._metrics, features, labels, made.predictions)
        pairs = {_OWN_LOSS if key == "loss" else key: _as_pair(metric) for key, metric in metrics.items()}
        hooks = made.training_chief_hooks, made.training_hooks
        return EstimatorSpec(mode, made.predictions, made.loss, made.train_op, pairs, None, *hooks, made.scaffold)

    def _check_fitted(self, checkpoint_path: Any = None) -> None:
        if not (checkpoint_path or self._core.latest_checkpoint()):
            raise NotFittedError(f"Couldn't find trained model at {self.model_dir}; call fit first")

    def fit(
        self, x: Any = None, y: Any = None, input_fn: Any = None, steps: int | None = None,
        batch_size: int | None = None, monitors: Any = None, max_steps: int | None = None,
    ) -> Self:  # fmt: skip
        """Trains for `steps` more steps, or up to `max_steps`. `monitors` are hooks."""
        hooks = replace_monitors_with_hooks(monitors, self)
        self._core.train(_input_fn(x, y, input_fn, batch_size, training=True), hooks, steps, max_steps)
        return self

    def partial_fit(
        self, x: Any = None, y: Any = None, input_fn: Any = None, steps: int = 1, batch_size: int | None = None,
        monitors: Any = None,
    ) -> Self:  # fmt: skip
        return self.fit(x, y, input_fn, steps, batch_size, monitors)

    def evaluate(
        self, x: Any = None, y: Any = None, input_fn: Any = None, feed_fn: Any = None, batch_size: int | None = None,
        steps: int | None = None, metrics: Mapping[Any, Any] | None = None, name: str | None = None,
        checkpoint_path: Any = None, hooks: Any = None, log_progress: bool = True,
    ) -> dict[str, Any]:  # fmt: skip
        """The model's metrics and the given ones, over `steps` batches or the whole input."""
        inputs = _input_fn(x, y, input_fn, batch_size)
        self._check_fitted(checkpoint_path)
        self._metrics, hooks = metrics or {}, [*(hooks or ()), *([FeedFnHook(feed_fn)] if feed_fn else [])]
        results = self._core.evaluate(inputs, steps, hooks, checkpoint_path, name)
        results["loss"] = results.pop(_OWN_LOSS, results["loss"])
        return results

    def _batches(self, inputs: Callable[..., Any], outputs: Any) -> Iterator[Any]:
        for batch in self._core.predict(inputs, outputs, yield_single_examples=False):
            is_constant = not self._input_has_source
            yield batch
            if is_constant:
                return

    def predict(
        self, x: Any = None, input_fn: Any = None, batch_size: int | None = None, outputs: Any = None,
        as_iterable: bool = True, iterate_batches: bool = False,
    ) -> Any:  # fmt: skip
        """An iterator over the examples' predictions, or else arrays: for all of `x`, or for an input_fn's batch."""
        inputs = _input_fn(x, None, input_fn, batch_size)
        self._check_fitted()
        batches = self._batches(inputs, outputs)
        if not as_iterable:
            wanted = batches if input_fn is None else itertools.islice(batches, 1)
            return nest.map_structure(lambda *parts: np.concatenate(parts) if parts[1:] else parts[0], *wanted)
        return batches if iterate_batches else itertools.chain.from_iterable(map(estimator.examples_of, batches))


class SKCompat:
    """scikit-learn's `fit`, `score` and `predict` on arrays, for an Estimator."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator

    def fit(
        self, x: Any, y: Any, batch_size: int | None = 128, steps: int | None = None, max_steps: int | None = None,
        monitors: Any = None,
    ) -> Self:  # fmt: skip
        self._estimator.fit(x, y, None, steps, batch_size, monitors, max_steps)
        return self

    def score(
        self, x: Any, y: Any, batch_size: int | None = 128, steps: int | None = None, metrics: Any = None,
        name: str | None = None,
    ) -> dict[str, Any]:  # fmt: skip
        return self._estimator.evaluate(x, y, batch_size=batch_size, steps=steps, metrics=metrics, name=name)

    def predict(self, x: Any, batch_size: int | None = 128, outputs: Any = None) -> Any:
        return Estimator.predict(self._estimator, x, None, batch_size, outputs, as_iterable=False)
