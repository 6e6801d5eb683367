"""The callbacks that act on how training goes: they stop it, change its learning rate, or save the model."""

from __future__ import annotations

import fnmatch
import glob
import inspect
import math
import os
import re
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from graphjit.formats.checkpoint.state import latest_checkpoint
from graphjit.library.keras import backend
from graphjit.library.keras.callbacks.base import Callback, Logs
from graphjit.util import logs as logging


class _Monitoring(Callback):
    """Watches one figure. In the mode "auto", more is better if "acc" is part of its name."""

    def __init__(self, monitor: str, mode: str, verbose: int) -> None:
        if mode not in ("auto", "min", "max"):
            logging.warning('%s does not know the mode %r, and takes "auto".', type(self).__name__, mode)
            mode = "auto"
        self.monitor, self.mode, self.verbose = monitor, mode, verbose
        self.monitor_op = np.greater if mode == "max" or (mode == "auto" and "acc" in monitor) else np.less
        self.best: Any = self._worst

    @property
    def _worst(self) -> float:
        return math.inf if self.monitor_op is np.less else -math.inf

    def _improves(self, value: Any, margin: float = 0) -> bool:
        value = np.float64(value)
        return bool(self.monitor_op(value + margin if self.monitor_op is np.less else value - margin, self.best))

    def get_monitor_value(self, logs: Logs | None) -> Any:
        logs = logs or {}
        if (value := logs.get(self.monitor)) is None:
            logging.warning(f"{type(self).__name__} watches `{self.monitor}`, which is not available among {[*logs]}.")
        return value

    def _say(self, text: str) -> None:
        if self.verbose > 0:
            print(text)


class TerminateOnNaN(Callback):
    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        if not np.isfinite((logs or {}).get("loss", 0)).all():
            print(f"Batch {batch}: Invalid loss, terminating training")
            self.model.stop_training = True


class EarlyStopping(_Monitoring):
    """Stops after `patience` epochs in which the figure has not improved by more than `min_delta`."""

    def __init__(
        self, monitor: str = "val_loss", min_delta: float = 0, patience: int = 0, verbose: int = 0, mode: str = "auto",
        baseline: float | None = None, restore_best_weights: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(monitor, mode, verbose)
        self.min_delta = -abs(min_delta) if self.monitor_op is np.less else abs(min_delta)
        self.patience, self.baseline, self.restore_best_weights = patience, baseline, restore_best_weights
        self.best_weights: list[np.ndarray] | None = None
        self.wait = self.stopped_epoch = 0

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.wait = self.stopped_epoch = 0
        self.best = self._worst if self.baseline is None else self.baseline

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if (value := self.get_monitor_value(logs)) is None:
            return
        if self._improves(value, abs(self.min_delta)):
            self.best, self.wait = value, 0
            self.best_weights = self.model.get_weights() if self.restore_best_weights else None
            return
        self.wait += 1
        if self.wait >= self.patience:
            self.stopped_epoch, self.model.stop_training = epoch, True
            if self.restore_best_weights and self.best_weights is not None:
                self._say("Restoring the weights of the best epoch.")
                self.model.set_weights(self.best_weights)

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self.stopped_epoch:
            self._say(f"Epoch {self.stopped_epoch + 1:05}: early stopping")


def _learning_rate(model: Any) -> Any:
    if not hasattr(model.optimizer, "lr"):
        raise ValueError('The optimizer must have a "lr" attribute; those of tf.train have none')
    return backend.get_value(model.optimizer.lr)


class LearningRateScheduler(Callback):
    """Each epoch's rate is `schedule(epoch, rate)`, or `schedule(epoch)` if it takes one argument."""

    def __init__(self, schedule: Callable[..., float], verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        arguments = [epoch, float(_learning_rate(self.model))]
        try:
            inspect.signature(self.schedule).bind(*arguments)
        except (TypeError, ValueError):
            arguments.pop()
        if not isinstance(rate := self.schedule(*arguments), float | np.floating):
            raise ValueError(f'The output of the "schedule" function should be float, but is {rate!r}')
        backend.set_value(self.model.optimizer.lr, rate)
        if self.verbose > 0:
            print(f"\nEpoch {epoch + 1:05}: LearningRateScheduler reducing learning rate to {rate}.")

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if logs is not None:
            logs["lr"] = _learning_rate(self.model)


class ReduceLROnPlateau(_Monitoring):
    """Multiplies the rate by `factor` after `patience` epochs without progress, and then rests for `cooldown`."""

    def __init__(
        self, monitor: str = "val_loss", factor: float = 0.1, patience: int = 10, verbose: int = 0, mode: str = "auto",
        min_delta: float = 1e-4, cooldown: int = 0, min_lr: float = 0, **kwargs: Any,
    ) -> None:  # fmt: skip
        if factor >= 1:
            raise ValueError(f"ReduceLROnPlateau needs a factor below 1, not {factor}")
        if "epsilon" in kwargs:
            logging.warning("The `epsilon` argument is deprecated; its name is now `min_delta`.")
        super().__init__(monitor, mode, verbose)
        self.factor, self.patience, self.cooldown, self.min_lr = factor, patience, cooldown, min_lr
        self.min_delta = kwargs.get("epsilon", min_delta)
        self._reset()

    def _reset(self) -> None:
        self.best, self.wait, self.cooldown_counter = self._worst, 0, 0

    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._reset()

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        logs["lr"] = rate = _learning_rate(self.model)
        if (value := self.get_monitor_value(logs)) is None:
            return
        if self.in_cooldown():
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if self._improves(value, self.min_delta):
            self.best, self.wait = value, 0
        elif not self.in_cooldown():
            self.wait += 1
            if self.wait >= self.patience and float(rate) > self.min_lr:
                lower = max(float(rate) * self.factor, self.min_lr)
                backend.set_value(self.model.optimizer.lr, lower)
                self._say(f"\nEpoch {epoch + 1:05}: ReduceLROnPlateau reducing learning rate to {lower}.")
                self.cooldown_counter, self.wait = self.cooldown, 0


class ModelCheckpoint(_Monitoring):
    """Saves after each `period` epochs, or each `save_freq` samples. `filepath` may name `{epoch}` and any figure."""

    def __init__(
        self, filepath: Any, monitor: str = "val_loss", verbose: int = 0, save_best_only: bool = False,
        save_weights_only: bool = False, mode: str = "auto", save_freq: int | str = "epoch",
        load_weights_on_restart: bool = False, **kwargs: Any,
    ) -> None:  # fmt: skip
        if save_freq != "epoch" and not isinstance(save_freq, Integral):
            raise ValueError(f'Unrecognized save_freq {save_freq!r}: it is "epoch" or a number of samples')
        super().__init__(monitor, "max" if mode == "auto" and monitor.startswith("fmeasure") else mode, verbose)
        self.filepath, self.save_best_only, self.save_weights_only = filepath, save_best_only, save_weights_only
        self.save_freq: Any = save_freq
        self.period, self.load_weights_on_restart = kwargs.get("period", 1), load_weights_on_restart
        self.epochs_since_last_save = self._samples_seen_since_last_saving = self._current_epoch = 0

    def _is_idle(self, hook: Callable[..., None]) -> bool:
        return super()._is_idle(hook) or (hook is ModelCheckpoint.on_batch_end and self.save_freq == "epoch")

    def set_model(self, model: Any) -> None:
        self.model = model
        if not model._is_graph_network and type(model).__name__ != "Sequential":
            self.save_weights_only = True  # A subclassed model has no config to save.

    def on_train_begin(self, logs: Logs | None = None) -> None:
        find = self._get_most_recently_modified_file_matching_pattern
        if self.load_weights_on_restart and (path := find(os.fspath(self.filepath))):
            try:
                self.model.load_weights(path)
            except (OSError, ValueError) as error:
                raise ValueError(f"Error loading file from {path}: {error}") from error

    def _get_most_recently_modified_file_matching_pattern(self, pattern: str) -> str | None:
        """A checkpoint of TensorFlow's format has several files, and its folder notes which is the latest."""
        wildcards = "*".join(map(glob.escape, re.split(r"\{.*?\}", pattern)))
        latest = latest_checkpoint(os.path.dirname(pattern) or ".")
        if latest and fnmatch.fnmatchcase(os.path.basename(latest), os.path.basename(wildcards)):
            return latest
        return max(glob.glob(wildcards), key=lambda path: (os.path.getmtime(path), path), default=None)

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._current_epoch = epoch

    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        if self.save_freq != "epoch":
            self._samples_seen_since_last_saving += (logs or {}).get("size", 1)
            if self._samples_seen_since_last_saving >= self.save_freq:
                self._samples_seen_since_last_saving = 0
                self._save_model(self._current_epoch, logs or {})

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self.epochs_since_last_save += 1
        if self.save_freq == "epoch" and self.epochs_since_last_save >= self.period:
            self._save_model(epoch, logs or {})

    def _save_model(self, epoch: int, logs: Logs) -> None:
        self.epochs_since_last_save = 0
        path, news = os.fspath(self.filepath).format(epoch=epoch + 1, **logs), f"\nEpoch {epoch + 1:05}: "
        if self.save_best_only:
            if (value := self.get_monitor_value(logs)) is None:
                return
            if not self._improves(value):
                self._say(f"{news}{self.monitor} did not improve from {self.best:.5f}")
                return
            news += f"{self.monitor} improved from {self.best:.5f} to {value:.5f}, "
            self.best = value
        self._say(f"{news}saving model to {path}")
        (self.model.save_weights if self.save_weights_only else self.model.save)(path, overwrite=True)
