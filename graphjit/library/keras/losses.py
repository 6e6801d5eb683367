"""`tf.keras.losses`: functions of `(y_true, y_pred)` that reduce the last axis, leaving a loss per example."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from graphjit.graph import convert_to_tensor
from graphjit.library.keras import backend
from graphjit.library.keras.engine import lookup
from graphjit.ops import array, math, nn


def _loss(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the function two tensors of the prediction's dtype."""

    @functools.wraps(function)
    def converted(y_true: Any, y_pred: Any, *args: Any, **kwargs: Any) -> Any:
        y_pred = convert_to_tensor(y_pred)
        return function(math.cast(y_true, y_pred.dtype), y_pred, *args, **kwargs)

    return converted


def _mean(x: Any) -> Any:
    return math.reduce_mean(x, -1)


def _margins(y_true: Any, y_pred: Any) -> Any:
    """Labels that are all 0 or 1 stand for -1 and 1."""
    is_binary = math.cast(math.reduce_all(math.equal(y_true, 0) | math.equal(y_true, 1)), y_true.dtype)
    return math.maximum(1.0 - (y_true + is_binary * (y_true - 1.0)) * y_pred, 0.0)


@_loss
def mean_squared_error(y_true: Any, y_pred: Any) -> Any:
    return _mean(math.squared_difference(y_pred, y_true))


@_loss
def mean_absolute_error(y_true: Any, y_pred: Any) -> Any:
    return _mean(math.abs(y_pred - y_true))


@_loss
def mean_absolute_percentage_error(y_true: Any, y_pred: Any) -> Any:
    return 100.0 * _mean(math.abs((y_true - y_pred) / math.maximum(math.abs(y_true), backend.epsilon())))


@_loss
def mean_squared_logarithmic_error(y_true: Any, y_pred: Any) -> Any:
    return mean_squared_error(*(math.log(math.maximum(y, backend.epsilon()) + 1.0) for y in (y_true, y_pred)))


@_loss
def hinge(y_true: Any, y_pred: Any) -> Any:
    return _mean(_margins(y_true, y_pred))


@_loss
def squared_hinge(y_true: Any, y_pred: Any) -> Any:
    return _mean(math.square(_margins(y_true, y_pred)))


@_loss
def categorical_hinge(y_true: Any, y_pred: Any) -> Any:
    right, wrong = math.reduce_sum(y_true * y_pred, -1), math.reduce_max((1.0 - y_true) * y_pred, -1)
    return math.maximum(array.zeros_like(right), wrong - right + 1.0)


@_loss
def logcosh(y_true: Any, y_pred: Any) -> Any:
    error = y_pred - y_true
    return _mean(error + nn.softplus(-2.0 * error) - 0.6931471805599453)


@_loss
def categorical_crossentropy(y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: Any = 0) -> Any:
    classes = math.cast(array.shape(y_true)[1], y_pred.dtype)
    smoothed = y_true * (1.0 - label_smoothing) + label_smoothing / classes
    return backend.categorical_crossentropy(smoothed, y_pred, from_logits)


def sparse_categorical_crossentropy(y_true: Any, y_pred: Any, from_logits: bool = False, axis: int = -1) -> Any:
    return backend.sparse_categorical_crossentropy(y_true, y_pred, from_logits, axis)


@_loss
def binary_crossentropy(y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: Any = 0) -> Any:
    smoothed = y_true * (1.0 - label_smoothing) + 0.5 * label_smoothing
    return _mean(backend.binary_crossentropy(smoothed, y_pred, from_logits))


@_loss
def kullback_leibler_divergence(y_true: Any, y_pred: Any) -> Any:
    p, q = (math.clip_by_value(y, backend.epsilon(), 1.0) for y in (y_true, y_pred))
    return math.reduce_sum(p * math.log(p / q), -1)


@_loss
def poisson(y_true: Any, y_pred: Any) -> Any:
    return _mean(y_pred - y_true * math.log(y_pred + backend.epsilon()))


@_loss
def cosine_similarity(y_true: Any, y_pred: Any, axis: int = -1) -> Any:
    return math.reduce_sum(backend.l2_normalize(y_true, axis) * backend.l2_normalize(y_pred, axis), axis)


mse = MSE = mean_squared_error
mae = MAE = mean_absolute_error
mape = MAPE = mean_absolute_percentage_error
msle = MSLE = mean_squared_logarithmic_error
kld = KLD = kullback_leibler_divergence
cosine = cosine_proximity = cosine_similarity


def is_categorical_crossentropy(loss: Any) -> bool:
    """For a name, a function or a Loss."""
    return "categorical_crossentropy" in (loss, getattr(getattr(loss, "fn", loss), "__name__", None))


def serialize(loss: Any) -> Any:
    return lookup.serialize(loss)


def deserialize(name: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
    from graphjit.library.keras import loss_classes  # which wraps the functions here

    return lookup.look_up(name, vars(loss_classes) | globals(), "loss function", custom_objects=custom_objects)


def get(identifier: Any) -> Any:
    return deserialize(identifier)
