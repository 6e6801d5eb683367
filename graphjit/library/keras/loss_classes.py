"""The classes of `tf.keras.losses`, which weight a loss function's results and reduce them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, float32, is_tensor, name_scope
from graphjit.library.keras import backend, losses
from graphjit.library.keras.weighting import weighted
from graphjit.ops import array, math


class Reduction:
    AUTO = "auto"
    NONE = "none"
    SUM = "sum"
    SUM_OVER_BATCH_SIZE = "sum_over_batch_size"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        return cls.AUTO, cls.NONE, cls.SUM, cls.SUM_OVER_BATCH_SIZE

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in cls.all():
            raise ValueError(f"Invalid Reduction Key {key}; expected one of {cls.all()}")


def compute_weighted_loss(
    losses: Any, sample_weight: Any = None, reduction: str = Reduction.SUM_OVER_BATCH_SIZE, name: str | None = None
) -> Tensor:
    Reduction.validate(reduction)
    with name_scope(name or "weighted_loss"):
        losses = convert_to_tensor(losses)
        values, weights = weighted(math.cast(losses, float32), sample_weight)
        result = each = values * weights
        if reduction != Reduction.NONE:
            result = math.reduce_sum(each)
        if reduction in (Reduction.AUTO, Reduction.SUM_OVER_BATCH_SIZE):
            result = math.div_no_nan(result, math.cast(array.size(each), float32), name="value")
        return math.cast(result, losses.dtype)


def huber_loss(y_true: Any, y_pred: Any, delta: float = 1.0) -> Tensor:
    """For each element: unlike the other functions, it reduces no axis."""
    error = math.abs(math.cast(y_pred, backend.floatx()) - math.cast(y_true, backend.floatx()))
    near = math.minimum(error, delta)
    return 0.5 * near * near + delta * (error - near)


class Loss:
    """A subclass defines `call(y_true, y_pred)`, which gives a loss for each example."""

    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = None) -> None:
        Reduction.validate(reduction)
        self.reduction, self.name = reduction, name

    def call(self, y_true: Any, y_pred: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define call")

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Tensor:
        with name_scope((self.name or type(self).__name__).strip("<>_"), values=[y_true, y_pred, sample_weight]):
            return compute_weighted_loss(self.call(y_true, y_pred), sample_weight, self.reduction)

    def get_config(self) -> dict[str, Any]:
        return {"reduction": self.reduction, "name": self.name}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Any:
        return cls(**config)


class LossFunctionWrapper(Loss):
    def __init__(
        self, fn: Callable[..., Any], reduction: str = Reduction.AUTO, name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(reduction, name)
        self.fn, self._fn_kwargs = fn, kwargs
        vars(self).update(kwargs)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        return self.fn(y_true, y_pred, **self._fn_kwargs)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {k: backend.eval(v) if is_tensor(v) else v for k, v in self._fn_kwargs.items()}


class MeanAbsoluteError(LossFunctionWrapper):
    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = "mean_absolute_error") -> None:
        super().__init__(losses.mean_absolute_error, reduction, name)


class MeanAbsolutePercentageError(LossFunctionWrapper):
    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = "mean_absolute_percentage_error") -> None:
        super().__init__(losses.mean_absolute_percentage_error, reduction, name)


class MeanSquaredError(LossFunctionWrapper):
    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = "mean_squared_error") -> None:
        super().__init__(losses.mean_squared_error, reduction, name)


class MeanSquaredLogarithmicError(LossFunctionWrapper):
    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = "mean_squared_logarithmic_error") -> None:
        super().__init__(losses.mean_squared_logarithmic_error, reduction, name)


class SquaredHinge(LossFunctionWrapper):
    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = "squared_hinge") -> None:
        super().__init__(losses.squared_hinge, reduction, name)


class CategoricalHinge(LossFunctionWrapper):
    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = "categorical_hinge") -> None:
        super().__init__(losses.categorical_hinge, reduction, name)


class Poisson(LossFunctionWrapper):
    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = "poisson") -> None:
        super().__init__(losses.poisson, reduction, name)


class Hinge(LossFunctionWrapper):
    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = None) -> None:
        super().__init__(losses.hinge, reduction, name)


class LogCosh(LossFunctionWrapper):
    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = "logcosh") -> None:
        super().__init__(losses.logcosh, reduction, name)


class KLDivergence(LossFunctionWrapper):
    def __init__(self, reduction: str = Reduction.AUTO, name: str | None = "kullback_leibler_divergence") -> None:
        super().__init__(losses.kullback_leibler_divergence, reduction, name)


class Huber(LossFunctionWrapper):
    def __init__(self, delta: float = 1.0, reduction: str = Reduction.AUTO, name: str | None = "huber_loss") -> None:
        super().__init__(huber_loss, reduction, name, delta=delta)


class CosineSimilarity(LossFunctionWrapper):
    def __init__(self, axis: int = -1, reduction: str = Reduction.AUTO, name: str | None = "cosine_similarity") -> None:
        super().__init__(losses.cosine_similarity, reduction, name, axis=axis)


class BinaryCrossentropy(LossFunctionWrapper):
    def __init__(
        self, from_logits: bool = False, label_smoothing: Any = 0, reduction: str = Reduction.AUTO,
        name: str | None = "binary_crossentropy",
    ) -> None:  # fmt: skip
        super().__init__(
            losses.binary_crossentropy, reduction, name, from_logits=from_logits, label_smoothing=label_smoothing
        )


class CategoricalCrossentropy(LossFunctionWrapper):
    def __init__(
        self, from_logits: bool = False, label_smoothing: Any = 0, reduction: str = Reduction.AUTO,
        name: str | None = "categorical_crossentropy",
    ) -> None:  # fmt: skip
        super().__init__(
            losses.categorical_crossentropy, reduction, name, from_logits=from_logits, label_smoothing=label_smoothing
        )


class SparseCategoricalCrossentropy(LossFunctionWrapper):
    def __init__(self, from_logits: bool = False, reduction: str = Reduction.AUTO, name: str | None = None) -> None:
        super().__init__(losses.sparse_categorical_crossentropy, reduction, name, from_logits=from_logits)
