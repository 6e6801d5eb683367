"""The base class of callbacks, and the list that a loop calls them through."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

TRAIN, TEST, PREDICT = "train", "test", "predict"

Logs = dict[str, Any]


class Callback:
    """A subclass overrides the hooks that it needs. `model` and `params` are set before the first is called."""

    model: Any = None
    validation_data: Any = None

    def __init__(self) -> None:
        pass

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def set_model(self, model: Any) -> None:
        self.model = model

    def _is_idle(self, hook: Callable[..., None]) -> bool:
        """Whether this function, found as one of the batch hooks, is known to do nothing."""
        return hook is vars(Callback).get(getattr(hook, "__name__", ""))

    def on_train_begin(self, logs: Logs | None = None) -> None: ...

    def on_train_end(self, logs: Logs | None = None) -> None: ...

    def on_test_begin(self, logs: Logs | None = None) -> None: ...

    def on_test_end(self, logs: Logs | None = None) -> None: ...

    def on_predict_begin(self, logs: Logs | None = None) -> None: ...

    def on_predict_end(self, logs: Logs | None = None) -> None: ...

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None: ...

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None: ...

    def on_batch_begin(self, batch: int, logs: Logs | None = None) -> None: ...

    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None: ...

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        self.on_batch_begin(batch, logs=logs)

    def on_train_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        self.on_batch_end(batch, logs=logs)

    def on_test_batch_begin(self, batch: int, logs: Logs | None = None) -> None: ...

    def on_test_batch_end(self, batch: int, logs: Logs | None = None) -> None: ...

    def on_predict_batch_begin(self, batch: int, logs: Logs | None = None) -> None: ...

    def on_predict_batch_end(self, batch: int, logs: Logs | None = None) -> None: ...


def _acts(callback: Any, name: str) -> bool:
    """A callback that was made for standalone Keras has another base class, and may lack some hooks."""
    if (hook := getattr(callback, name, None)) is None:
        return False
    return not (isinstance(callback, Callback) and callback._is_idle(getattr(hook, "__func__", hook)))


def _run_hook(name: str) -> Callable[..., None]:
    def call(self: CallbackList, logs: Logs | None = None) -> None:
        for callback in self.callbacks:
            if hasattr(callback, name):
                getattr(callback, name)(logs)

    return call


def _epoch_hook(name: str) -> Callable[..., None]:
    def call(self: CallbackList, epoch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        for callback in self.callbacks:
            getattr(callback, name)(epoch, logs)

    return call


def _batch_hook(mode: str, moment: str) -> Callable[..., None]:
    def call(self: CallbackList, batch: int, logs: Logs | None = None) -> None:
        self._call_batch_hook(mode, moment, batch, logs)

    return call


class CallbackList:
    """Passes each call on to its callbacks, in order."""

    def __init__(self, callbacks: Iterable[Any] | None = None, queue_length: int = 10) -> None:
        self.callbacks = list(callbacks or ())
        self.params: dict[str, Any] = {}
        self.model: Any = None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.callbacks)

    def append(self, callback: Any) -> None:
        self.callbacks.append(callback)

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params
        for callback in self.callbacks:
            callback.set_params(params)

    def set_model(self, model: Any) -> None:
        self.model = model
        for callback in self.callbacks:
            callback.set_model(model)

    def announce(self, names: list[str]) -> None:
        """Adds the names of the model's figures to `params["metrics"]`, where callbacks may have put their own."""
        known = self.params.setdefault("metrics", [])
        validated = [f"val_{name}" for name in names if self.params.get("do_validation")]
        known[:] = dict.fromkeys([*names, *validated, *known])
        for callback in self.callbacks:
            if isinstance(callback, Averaging):
                callback.stateful_metrics = set(names[1:])

    def batch_hooks(self, mode: str, moment: str) -> list[Callable[..., None]]:
        """The hooks that do something at the "begin" or the "end" of a batch."""
        name, older = f"on_{mode}_batch_{moment}", f"on_batch_{moment}"
        return [
            getattr(callback, name, None) or getattr(callback, older)
            for callback in self.callbacks
            if _acts(callback, name) or (mode == TRAIN and _acts(callback, older))
        ]

    def _call_batch_hook(self, mode: str, hook: str, batch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        for each in self.batch_hooks(mode, hook):
            each(batch, logs)

    on_train_begin, on_train_end = _run_hook("on_train_begin"), _run_hook("on_train_end")
    on_test_begin, on_test_end = _run_hook("on_test_begin"), _run_hook("on_test_end")
    on_predict_begin, on_predict_end = _run_hook("on_predict_begin"), _run_hook("on_predict_end")
    on_epoch_begin, on_epoch_end = _epoch_hook("on_epoch_begin"), _epoch_hook("on_epoch_end")
    on_batch_begin = on_train_batch_begin = _batch_hook(TRAIN, "begin")
    on_batch_end = on_train_batch_end = _batch_hook(TRAIN, "end")
    on_test_batch_begin, on_test_batch_end = _batch_hook(TEST, "begin"), _batch_hook(TEST, "end")
    on_predict_batch_begin, on_predict_batch_end = _batch_hook(PREDICT, "begin"), _batch_hook(PREDICT, "end")


class Averaging(Callback):
    """A callback that averages the batches' figures, apart from `stateful_metrics`, which are running values."""

    def __init__(self, stateful_metrics: Iterable[str] | None = None) -> None:
        self.stateful_metrics = set(stateful_metrics or ())


class History(Callback):
    """What `fit` returns. `history` has a list of each figure's values, one for each epoch."""

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.epoch: list[int] = []
        self.history: dict[str, list[Any]] = {}

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self.epoch.append(epoch)
        for name, value in (logs or {}).items():
            self.history.setdefault(name, []).append(value)


class LambdaCallback(Callback):
    """Its hooks are the functions that it is given."""

    def __init__(
        self, on_epoch_begin: Any = None, on_epoch_end: Any = None, on_batch_begin: Any = None,
        on_batch_end: Any = None, on_train_begin: Any = None, on_train_end: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        hooks = {
            "on_epoch_begin": on_epoch_begin, "on_epoch_end": on_epoch_end, "on_batch_begin": on_batch_begin,
            "on_batch_end": on_batch_end, "on_train_begin": on_train_begin, "on_train_end": on_train_end,
        }  # fmt: skip
        vars(self).update(kwargs | {name: hook for name, hook in hooks.items() if hook is not None})
