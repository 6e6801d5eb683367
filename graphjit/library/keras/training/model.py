"""The methods of a Keras model that run it on data."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit.graph import Tensor
from graphjit.library.keras import optimizers
from graphjit.library.keras.callbacks.base import PREDICT, TEST, TRAIN, History
from graphjit.library.keras.metrics import Metric
from graphjit.library.keras.training import inputs, loops, sequences
from graphjit.library.keras.training.compiled import Compiled
from graphjit.library.keras.training.inputs import Given
from graphjit.library.keras.training.sources import Source, Workload
from graphjit.library.keras.training.steps import Steps, set_inputs_like
from graphjit.util import logs


class _Untracked:
    """An attribute whose layers and variables do not become the model's own."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._key = f"_keras_{name.lstrip('_')}"

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        return self if model is None else vars(model).get(self._key)

    def __set__(self, model: Any, value: Any) -> None:
        vars(model)[self._key] = value


def _single(results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else results


def _given_or_none(validation_data: Any) -> Given | None:
    is_absent = validation_data is None or isinstance(validation_data, list | tuple) and not validation_data
    return None if is_absent else inputs.validation_given(validation_data)


class Training:
    """A base of Model, beside Network. A model that has no inputs yet is built, and compiled, by its first data."""

    inputs: Any
    outputs: Any
    history: History
    total_loss: Tensor
    optimizer: Any = None
    loss: Any = None
    sample_weight_mode: Any = None
    train_function: Any = None
    test_function: Any = None
    predict_function: Any = None
    stop_training = False
    loss_weights = _Untracked()
    _compile_metrics, _compile_weighted_metrics = _Untracked(), _Untracked()
    _collected_trainable_weights, _function_kwargs, _target_tensors = _Untracked(), _Untracked(), _Untracked()
    _distribution_strategy = None
    _keras_compiled: Compiled | None = None
    _keras_steps: Steps | None = None
    _keras_awaits_inputs = False
    _keras_first_tensors: tuple[Any, Any] = (None, None)  # the inputs and targets that it was built by

    # Compiling

    def compile(
        self, optimizer: Any, loss: Any = None, metrics: Any = None, loss_weights: Any = None,
        sample_weight_mode: Any = None, weighted_metrics: Any = None, target_tensors: Any = None,
        distribute: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        """Chooses the losses, metrics and optimizer, and notes which weights are trainable now.

        `kwargs` go to `backend.function`.
        """
        if distribute is not None:
            raise NotImplementedError("graphjit has no distribution strategies; leave out `distribute`")
        self.run_eagerly = kwargs.pop("run_eagerly", None)
        kwargs.pop("cloning", None)
        with self.inputs[0].graph.as_default() if self.inputs else contextlib.nullcontext():
            self.optimizer = optimizers.get(optimizer)
        self.loss, self.loss_weights, self.sample_weight_mode = loss or {}, loss_weights, sample_weight_mode
        self._compile_metrics, self._compile_weighted_metrics = metrics or [], weighted_metrics
        self._function_kwargs, self._target_tensors = kwargs, target_tensors
        self._keras_compiled = self._keras_steps = None
        self._keras_awaits_inputs = True
        if self.outputs:
            self._steps_for(None)

    def _steps_for(self: Any, x: Any, is_from_dataset: bool = False) -> Steps:
        steps = self._keras_steps
        if steps is not None and steps.outputs == self.outputs:
            return steps
        if not self.outputs:
            set_inputs_like(self, x, is_from_dataset)
        with self.inputs[0].graph.as_default():
            # Layers that were added since `compile` have no loss, but the model can still predict.
            self._keras_compiled = None
            if self._keras_awaits_inputs:
                self._keras_awaits_inputs = False
                self._keras_compiled = Compiled(self, self._target_tensors)
                self._collected_trainable_weights = self.trainable_weights
            self._keras_steps = Steps(self, self._keras_compiled)
        return self._keras_steps

    def _assert_compile_was_called(self) -> None:
        steps = self._keras_steps
        is_current = self._is_compiled and steps is not None and steps.outputs == self.outputs
        if not (is_current or self._keras_awaits_inputs):
            raise RuntimeError("You must compile your model before training or testing it, and after changing it")

    @property
    def run_eagerly(self) -> bool:
        return False

    @run_eagerly.setter
    def run_eagerly(self, value: bool | None) -> None:
        if value:
            raise ValueError("You can only set `run_eagerly=True` with eager execution, which graphjit does not have")

    @property
    def metrics(self) -> list[Metric]:
        return [*self._compile_metric_functions, *super().metrics]  # type: ignore[misc]

    @property
    def metrics_names(self) -> list[str]:
        """The names of what `evaluate` returns."""
        return [*(self._keras_compiled.names if self._keras_compiled else ()), *self._added_figures()]

    def _added_figures(self: Any) -> dict[str, Tensor]:
        """The results from `add_metric` by name, in TensorFlow's order: the layers' come before the model's own."""
        if not (results := self._metrics_tensors):
            return {}
        metrics = [*(metric for layer in self.layers for metric in layer.metrics), *self.metrics]
        return {metric.name: results[metric.name] for metric in metrics if metric.name in results}

    def reset_metrics(self) -> None:
        if self._keras_steps is not None:
            self._keras_steps.reset_metrics()
        else:
            for metric in self.metrics:
                metric.reset_states()

    # Programs and libraries read these by TensorFlow's names.

    _is_compiled = property(lambda self: self._keras_compiled is not None)
    _compile_metric_functions = property(lambda self: self._keras_compiled.metrics if self._is_compiled else [])
    loss_functions = property(lambda self: self._keras_compiled.loss_functions)
    _loss_weights_list = property(lambda self: self._keras_compiled.loss_weights)
    _targets = property(lambda self: [output.target for output in self._keras_compiled.outputs])
    _feed_output_names = property(lambda self: self._keras_compiled.fed_names)
    _feed_targets = property(lambda self: list(self._keras_steps.objective.targets))
    sample_weights = property(lambda self: list(self._keras_steps.objective.weights))
    _feed_sample_weights = property(lambda self: [each for each in self.sample_weights if each is not None])

    def _make_train_function(self) -> None:
        self._assert_compile_was_called()
        self._steps_for(None).function(TRAIN)

    def _make_test_function(self) -> None:
        self._assert_compile_was_called()
        self._steps_for(None).function(TEST)

    def _make_predict_function(self) -> None:
        self._steps_for(None).function(PREDICT)

    def _standardize_user_data(
        self, x: Any, y: Any = None, sample_weight: Any = None, class_weight: Any = None, **unused: Any
    ) -> tuple[list[Any], list[Any], list[Any] | None]:
        mode = PREDICT if y is None else TEST
        values, layout = inputs.check(self, mode, Given(x, y, sample_weight, class_weight)).data
        rest = len(values) - sum(has_weights for _, has_weights in layout)
        weights = iter(values[rest:])
        given = [next(weights) if has_weights else None for _, has_weights in layout]
        return values[: rest - len(layout)], values[rest - len(layout) : rest], given if values[rest:] else None

    # One batch

    def _on_batch(self, mode: str, given: Given, reset_metrics: bool) -> Any:
        self._assert_compile_was_called()
        steps, (values, layout), _ = inputs.check(self, mode, given)
        function = steps.function(mode, layout)
        results = function(values + steps.phase if mode == TRAIN else values)
        if reset_metrics:
            self.reset_metrics()
        return _single(results)

    def train_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, class_weight: Any = None, reset_metrics: bool = True
    ) -> Any:
        """Takes one step. Gives the loss from before it, and the metrics if there are any."""
        return self._on_batch(TRAIN, Given(x, y, sample_weight, class_weight), reset_metrics)

    def test_on_batch(self, x: Any, y: Any = None, sample_weight: Any = None, reset_metrics: bool = True) -> Any:
        return self._on_batch(TEST, Given(x, y, sample_weight), reset_metrics)

    def predict_on_batch(self, x: Any) -> Any:
        steps, (values, _), _ = inputs.check(self, PREDICT, Given(x))
        return _single(steps.function(PREDICT)(values))

    # Many batches

    def fit(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, epochs: int = 1, verbose: int = 1,
        callbacks: Sequence[Any] | None = None, validation_split: float = 0.0, validation_data: Any = None,
        shuffle: bool | str = True, class_weight: Any = None, sample_weight: Any = None, initial_epoch: int = 0,
        steps_per_epoch: int | None = None, validation_steps: int | None = None, validation_freq: Any = 1,
        max_queue_size: int = 10, workers: int = 1, use_multiprocessing: bool = False, **kwargs: Any,
    ) -> History:  # fmt: skip
        """Trains on arrays, tensors, a dataset, an iterator, a generator or a Sequence, up to epoch number `epochs`."""
        epochs = kwargs.pop("nb_epoch", epochs)
        if kwargs:
            raise TypeError(f"Unrecognized keyword arguments of fit: {sorted(kwargs)}")
        self._assert_compile_was_called()
        given = Given(x, y, sample_weight, class_weight)
        if sequences.is_generator_or_sequence(x):
            given.check_alone("a generator or a Sequence", validation_split)
            return self.fit_generator(
                x, steps_per_epoch, epochs, verbose, callbacks, validation_data, validation_steps, validation_freq,
                class_weight, max_queue_size, workers, use_multiprocessing, bool(shuffle), initial_epoch,
            )  # fmt: skip

        checked, held_out = inputs.check_for_loop(self, TRAIN, given, validation_split), None
        if (validating := _given_or_none(validation_data)) is None:
            if validation_split and 0 < validation_split < 1:
                checked, held_out = (checked._replace(data=x) for x in inputs.split(checked.data, validation_split))
            elif validation_steps:
                raise ValueError("`validation_steps` should not be specified if `validation_data` is None.")
        training = inputs.source_maker(TRAIN, x, checked, batch_size, steps_per_epoch, "steps_per_epoch", shuffle)
        validation: Callable[[], Source] | None = None
        if validating is not None:
            load = Workload(max_queue_size, workers, use_multiprocessing)
            validation = inputs.validation_maker(self, validating, batch_size, validation_steps, load)
        elif held_out is not None:
            validation = inputs.source_maker(TEST, x, held_out, batch_size, validation_steps, "validation_steps", True)
        source = training()
        rows = inputs.rows_in(held_out.data.values if held_out else validating and validating.x)
        if verbose and rows and source.unit == "sample":
            print(f"Train on {source.count} samples, validate on {rows} samples")
        return loops.fit(self, source, validation, validation_freq, range(initial_epoch, epochs), callbacks, verbose)

    def evaluate(
        self, x: Any = None, y: Any = None, batch_size: int | None = None, verbose: int = 1, sample_weight: Any = None,
        steps: int | None = None, callbacks: Sequence[Any] | None = None, max_queue_size: int = 10, workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:  # fmt: skip
        """The mean loss, or a list of it and the metrics, in the order of `metrics_names`."""
        self._assert_compile_was_called()
        load = Workload(max_queue_size, workers, use_multiprocessing)
        source = inputs.source_for(self, TEST, Given(x, y, sample_weight), batch_size, steps, load)
        return _single(loops.evaluate(self, source, callbacks, verbose))

    def predict(
        self, x: Any, batch_size: int | None = None, verbose: int = 0, steps: int | None = None,
        callbacks: Sequence[Any] | None = None, max_queue_size: int = 10, workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Any:  # fmt: skip
        """An array for the model's output, or a list with one for each."""
        load = Workload(max_queue_size, workers, use_multiprocessing)
        source = inputs.source_for(self, PREDICT, Given(x), batch_size, steps, load)
        return _single(loops.predict(self, source, callbacks, verbose))

    def fit_generator(
        self, generator: Any, steps_per_epoch: int | None = None, epochs: int = 1, verbose: int = 1,
        callbacks: Sequence[Any] | None = None, validation_data: Any = None, validation_steps: int | None = None,
        validation_freq: Any = 1, class_weight: Any = None, max_queue_size: int = 10, workers: int = 1,
        use_multiprocessing: bool = False, shuffle: bool = True, initial_epoch: int = 0,
    ) -> History:  # fmt: skip
        self._assert_compile_was_called()
        load, validating = Workload(max_queue_size, workers, use_multiprocessing), _given_or_none(validation_data)
        count, wanted = steps_per_epoch, range(initial_epoch, epochs)
        source = inputs.generated(self, TRAIN, generator, count, "steps_per_epoch", load, shuffle, class_weight)
        with contextlib.closing(source):
            validation = validating and inputs.validation_beside(self, validating, source, validation_steps, load)
            return loops.fit(self, source, validation, validation_freq, wanted, callbacks, verbose)

    def evaluate_generator(
        self, generator: Any, steps: int | None = None, callbacks: Sequence[Any] | None = None,
        max_queue_size: int = 10, workers: int = 1, use_multiprocessing: bool = False, verbose: int = 0,
    ) -> Any:  # fmt: skip
        self._assert_compile_was_called()
        load = Workload(max_queue_size, workers, use_multiprocessing)
        source = inputs.generated(self, TEST, generator, steps, "steps", load)
        return _single(loops.evaluate(self, source, callbacks, verbose))

    def predict_generator(
        self, generator: Any, steps: int | None = None, callbacks: Sequence[Any] | None = None,
        max_queue_size: int = 10, workers: int = 1, use_multiprocessing: bool = False, verbose: int = 0,
    ) -> Any:  # fmt: skip
        load = Workload(max_queue_size, workers, use_multiprocessing)
        source = inputs.generated(self, PREDICT, generator, steps, "steps", load)
        return _single(loops.predict(self, source, callbacks, verbose))


class Classifying:
    """What a Sequential model adds."""

    predict: Callable[..., Any]

    def predict_proba(self, x: Any, batch_size: int = 32, verbose: int = 0) -> np.ndarray:
        scores = self.predict(x, batch_size, verbose)
        if scores.min() < 0 or scores.max() > 1:
            logs.warning("These are not probabilities; does the last layer lack a softmax or a sigmoid?")
        return scores

    def predict_classes(self, x: Any, batch_size: int = 32, verbose: int = 0) -> np.ndarray:
        scores = self.predict(x, batch_size, verbose)
        return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype(np.int32)
