"""`tf.keras.wrappers.scikit_learn`: a function that builds a Keras model, as an estimator of scikit-learn."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from graphjit.library.keras.callbacks.base import History
from graphjit.library.keras.losses import is_categorical_crossentropy
from graphjit.library.keras.training.model import Training
from graphjit.library.keras.utils import to_categorical

_METHODS = (Training.fit, Training.evaluate, Training.predict)


class BaseWrapper:
    """Each of `sk_params` goes to whichever of `build_fn`, `fit`, `evaluate` and `predict` has a parameter of its name.

    `build_fn` returns a compiled model. A subclass may define `__call__` instead.
    """

    n_classes_: int | None = None  # A fold that is scored may lack some classes.

    def __init__(self, build_fn: Callable[..., Any] | None = None, **sk_params: Any) -> None:
        self.build_fn, self.sk_params = build_fn, sk_params
        self.check_params(sk_params)

    def _builder(self) -> Callable[..., Any]:
        if not callable(builder := self if self.build_fn is None else self.build_fn):
            raise ValueError(f"{type(self).__name__} needs a function that builds the model, as `build_fn`")
        return builder

    def check_params(self, params: Mapping[str, Any]) -> None:
        known = {name for each in (self._builder(), *_METHODS) for name in inspect.signature(each).parameters}
        if unknown := sorted(params.keys() - known - {"nb_epoch"}):
            raise ValueError(f"{unknown[0]} is not a legal parameter: neither build_fn nor the model's methods take it")

    def __sklearn_tags__(self) -> Any:
        """scikit-learn asks for these from 1.6 on. As in TensorFlow, there is no type, so folds are unstratified."""
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model")

    def get_params(self, **params: Any) -> dict[str, Any]:
        """scikit-learn's `clone` checks that it gets back the very objects that it passed."""
        return self.sk_params | {"build_fn": self.build_fn}

    def set_params(self, **params: Any) -> Self:
        self.check_params(params)
        self.sk_params.update(params)
        return self

    def filter_sk_params(self, fn: Callable[..., Any], override: Mapping[str, Any] | None = None) -> dict[str, Any]:
        wanted = inspect.signature(fn).parameters
        return {name: value for name, value in self.sk_params.items() if name in wanted} | dict(override or {})

    def _as_targets(self, y: Any) -> Any:
        is_wanted = is_categorical_crossentropy(self.model.loss) and np.ndim(y) != 2
        return to_categorical(y, self.n_classes_) if is_wanted else y

    def fit(self, x: Any, y: Any, **kwargs: Any) -> History:
        """Builds a new model, and trains it."""
        builder = self._builder()
        self.model = builder(**self.filter_sk_params(builder))
        return self.model.fit(x, self._as_targets(y), **copy.deepcopy(self.filter_sk_params(Training.fit)) | kwargs)

    def _scores(self, x: Any, kwargs: Mapping[str, Any]) -> np.ndarray:
        return self.model.predict(x, **self.filter_sk_params(Training.predict, kwargs))

    def _figures(self, x: Any, y: Any, kwargs: Mapping[str, Any]) -> dict[str, Any]:
        figures = self.model.evaluate(x, y, **self.filter_sk_params(Training.evaluate, kwargs))
        return dict(zip(self.model.metrics_names, figures if isinstance(figures, list) else [figures]))


class KerasClassifier(BaseWrapper):
    """Takes labels of any kind, or one-hot rows."""

    def fit(self, x: Any, y: Any, **kwargs: Any) -> History:
        y = np.asarray(y)
        if y.ndim not in (1, 2):
            raise ValueError(f"Invalid shape for y: {y.shape} is neither that of labels nor that of one-hot rows")
        self.classes_ = np.arange(y.shape[1]) if y.ndim == 2 and y.shape[1] > 1 else np.unique(y)
        self.n_classes_ = len(self.classes_)
        return super().fit(x, self._numbered(y), **kwargs)

    def _numbered(self, y: np.ndarray) -> np.ndarray:
        return y if y.ndim == 2 and y.shape[1] > 1 else np.searchsorted(self.classes_, y)

    def predict(self, x: Any, **kwargs: Any) -> np.ndarray:
        scores = self._scores(x, kwargs)
        return self.classes_[scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype(np.int32)]

    def predict_proba(self, x: Any, **kwargs: Any) -> np.ndarray:
        scores = self._scores(x, kwargs)
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores

    def score(self, x: Any, y: Any, **kwargs: Any) -> Any:
        """The accuracy."""
        figures = self._figures(x, self._as_targets(self._numbered(np.asarray(y))), kwargs)
        if (accuracy := figures.get("acc", figures.get("accuracy"))) is None:
            raise ValueError('The model is not configured to compute accuracy: compile it with metrics=["accuracy"]')
        return accuracy


class KerasRegressor(BaseWrapper):
    def predict(self, x: Any, **kwargs: Any) -> np.ndarray:
        return np.squeeze(self._scores(x, kwargs))

    def score(self, x: Any, y: Any, **kwargs: Any) -> Any:
        """The loss, negated so that more is better."""
        return -self._figures(x, y, kwargs)["loss"]
