"""The loops of `fit`, `evaluate` and `predict`. A batch costs only the callbacks that have a hook for it."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Container, Iterable
from numbers import Integral
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.library.keras.callbacks.base import PREDICT, TEST, TRAIN, CallbackList, History
from graphjit.library.keras.training.progress import Progbar
from graphjit.library.keras.training.sources import Source
from graphjit.ops.parsing import SparseTensorValue
from graphjit.util import logs


def _joined(parts: list[Any]) -> Any:
    if not isinstance(parts[0], SparseTensorValue):
        return parts[0] if len(parts) == 1 and np.ndim(parts[0]) else np.concatenate([*map(np.atleast_1d, parts)])
    shapes = np.array([part.dense_shape for part in parts])
    indices = [part.indices.copy() for part in parts]
    for rows, start in zip(indices[1:], np.cumsum(shapes[:, 0])):
        rows[:, 0] += start
    shape = np.array([shapes[:, 0].sum(), *shapes[:, 1:].max(0)])
    return SparseTensorValue(np.concatenate(indices), np.concatenate([part.values for part in parts]), shape)


class _Pass:
    """Goes once through a source's epoch, and keeps the sum of the losses or the predictions."""

    def __init__(self, model: Any, source: Source, mode: str, callbacks: CallbackList, verbose: int) -> None:
        self._model, self._source, self._mode, self._callbacks = model, source, mode, callbacks
        self._bar = Progbar(source.count, verbose=verbose, unit_name=source.unit)
        self._names: list[str] = []
        self.batches = self.rows = 0
        self.loss_sum: Any = 0.0
        self.latest: list[Any] = []
        self.predictions: list[list[Any]] = []
        self._counts_rows = mode == TRAIN or source.weighs_by_size

    def run(self) -> None:
        source = self._source
        try:
            self._run_batches()
        except errors.OutOfRangeError:
            if source.unit == "sample":
                raise
            if source.may_end:
                source.count = self._bar.target = self.batches
            else:
                self._callbacks.model.stop_training = True
                wanted = f"{source.count} batches in each epoch; repeat() makes a dataset endless"
                logs.warning(f"Your {source.kind} ran out of data; interrupting training. It must give {wanted}.")
        if not self.batches and self._mode != PREDICT:
            raise ValueError(f"Empty training data: there is no batch to {self._mode} the model on")

    def _run_batches(self) -> None:
        before, after = (self._callbacks.batch_hooks(self._mode, moment) for moment in ("begin", "end"))
        step, watched, counts_rows = self._source.step, self._callbacks.model, self._counts_rows
        is_predicting, has_hooks, is_drawn = self._mode == PREDICT, bool(before or after), self._bar.verbose == 1
        next_drawing = 0.0
        batch_logs: dict[str, Any] = {}
        for number, (size, batch) in enumerate(self._source.epoch()):
            if has_hooks:
                batch_logs = {"batch": number, "size": size}
                for hook in before:
                    hook(number, batch_logs)
            self.latest = results = step(batch)
            if not number:
                self._note_names()
            self.batches += 1
            self.rows += size
            if is_predicting:
                self.predictions.append(results)
            else:
                loss = results[0].astype(float) if type(results[0]) is np.ndarray else float(results[0])
                self.loss_sum += loss * size if counts_rows else loss
            if has_hooks:
                batch_logs.update({"outputs": results} if is_predicting else zip(self._names, results))
                for hook in after:
                    hook(number, batch_logs)
            if is_drawn and (now := time.monotonic()) >= next_drawing and self._seen != self._bar.target:
                next_drawing = now + self._bar.interval
                self.draw(batch_logs | self.logs())
            if watched.stop_training:
                break

    def _note_names(self) -> None:
        """A model that is built by its first batch has had no names for its figures until now."""
        if self._mode != PREDICT:
            self._names = self._model.metrics_names
            self._callbacks.announce(self._names)

    @property
    def _seen(self) -> int:
        return self.rows if self._source.unit == "sample" else self.batches

    def logs(self) -> dict[str, Any]:
        """The mean loss so far, and the metrics, which keep their own running values."""
        mean = np.float64(self.loss_sum) / max(self.rows if self._counts_rows else self.batches, 1)
        return dict(zip(self._names, [mean, *self.latest[1:]]))

    def draw(self, figures: dict[str, Any]) -> None:
        shown = [name for name in self._callbacks.params["metrics"] if name in figures]
        self._bar.stateful_metrics.update(shown)
        self._bar.update(self._seen, [(name, figures[name]) for name in shown])

    def finish(self, figures: dict[str, Any]) -> None:
        """Prints the last line, also of an epoch that was cut short."""
        if self._bar.verbose:
            self._bar.target = self._seen
            self.draw(figures)


def _prepared(model: Any, source: Source, callbacks: Iterable[Any] | None, verbose: int, **params: Any) -> CallbackList:
    listed = CallbackList(callbacks)
    listed.set_model(getattr(model, "callback_model", None) or model)
    steps = source.count if source.unit == "step" else None
    sizes = {"batch_size": source.batch_size, "epochs": 1, "steps": steps, "samples": source.count}
    listed.set_params(sizes | {"verbose": verbose, "do_validation": False, "metrics": []} | params)
    return listed


def _is_due(validation_freq: int | Container[int], epoch: int) -> bool:
    if isinstance(validation_freq, Container):
        return epoch + 1 in validation_freq
    return (epoch + 1) % validation_freq == 0


def fit(
    model: Any, source: Source, validation: Callable[[], Source] | None, validation_freq: Any, epochs: range,
    callbacks: Iterable[Any] | None, verbose: int,
) -> History:  # fmt: skip
    with contextlib.closing(source):
        is_period = isinstance(validation_freq, Integral) and int(validation_freq) >= 1
        if validation is not None and not (is_period or isinstance(validation_freq, Container)):
            raise ValueError(f"`validation_freq` must be a positive integer or a list of epochs: {validation_freq!r}")
        model.history = history = History()
        params = {"epochs": epochs.stop, "do_validation": validation is not None}
        listed = _prepared(model, source, [*(callbacks or ()), history], verbose, **params)
        listed.announce(model.metrics_names)
        listed.model.stop_training = False
        listed.on_train_begin()
        for epoch in epochs:
            if listed.model.stop_training:
                break
            model.reset_metrics()
            listed.on_epoch_begin(epoch)
            if verbose and epochs.stop > 1:
                print(f"Epoch {epoch + 1}/{epochs.stop}")
            training = _Pass(model, source, TRAIN, listed, verbose)
            training.run()
            figures = training.logs()
            if validation is not None and _is_due(validation_freq, epoch) and not listed.model.stop_training:
                figures |= zip([f"val_{name}" for name in figures], evaluate(model, validation(), listed, 0))
            listed.on_epoch_end(epoch, figures)
            training.finish(figures)
        listed.on_train_end()
    return history


def evaluate(model: Any, source: Source, callbacks: Iterable[Any] | None, verbose: int) -> list[Any]:
    with contextlib.closing(source):
        listed = callbacks if isinstance(callbacks, CallbackList) else _prepared(model, source, callbacks, verbose)
        listed.announce(model.metrics_names)
        listed.model.stop_training = False
        listed.on_test_begin()
        model.reset_metrics()
        testing = _Pass(model, source, TEST, listed, verbose)
        testing.run()
        figures = testing.logs()
        testing.finish(figures)
        listed.on_test_end()
    return list(figures.values())


def predict(model: Any, source: Source, callbacks: Iterable[Any] | None, verbose: int) -> list[Any]:
    with contextlib.closing(source):
        listed = _prepared(model, source, callbacks, verbose)
        listed.model.stop_training = False
        listed.on_predict_begin()
        model.reset_metrics()
        predicting = _Pass(model, source, PREDICT, listed, verbose)
        predicting.run()
        predicting.finish({})
        listed.on_predict_end()
    return [_joined(list(parts)) for parts in zip(*predicting.predictions)]
