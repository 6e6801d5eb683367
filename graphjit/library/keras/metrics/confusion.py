"""The metrics that count right and wrong predictions: at thresholds on a probability, or by class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import Tensor, constant, control_dependencies, float32, float64
from graphjit.library.keras import backend
from graphjit.library.keras.metrics.base import Metric
from graphjit.library.keras.weighting import aligned
from graphjit.library.losses.alignment import broadcast_weights
from graphjit.ops import array, control, math

__all__ = [
    "AUC", "FalseNegatives", "FalsePositives", "MeanIoU", "Precision", "Recall", "SensitivityAtSpecificity",
    "SpecificityAtSensitivity", "TrueNegatives", "TruePositives",
]  # fmt: skip

_NEVER = -1e10  # the score of a class outside the top k
# Each outcome's label and prediction.
_OUTCOMES = {
    "true_positives": (True, True),
    "true_negatives": (False, False),
    "false_positives": (False, True),
    "false_negatives": (True, False),
}


def _given_thresholds(thresholds: Any, default: float = 0.5) -> list[float]:
    if thresholds is None:
        return [default]
    values = list(thresholds) if isinstance(thresholds, list | tuple) else [thresholds]
    if invalid := [value for value in values if value is None or not 0 <= value <= 1]:
        raise ValueError(f"Threshold values must be in [0, 1]. Invalid values: {invalid}")
    return values


def _evenly_between(count: int) -> list[float]:
    """The inner ones of `count` thresholds from 0 to 1."""
    return [position / (count - 1) for position in range(1, count - 1)]


def _share(part: Any, rest: Any) -> Tensor:
    return math.div_no_nan(part, part + rest)


class _AtThresholds(Metric):
    top_k: int | None = None
    class_id: int | None = None
    _settings: tuple[str, ...] = ()  # the attributes that belong in the config
    true_positives: Any
    true_negatives: Any
    false_positives: Any
    false_negatives: Any

    def _start(self, name: str | None, dtype: Any, thresholds: list[float], outcomes: dict[str, str]) -> None:
        """`outcomes` says what to count, by the name of the variable for it."""
        super().__init__(name, dtype)
        self.thresholds, self._outcomes = thresholds, outcomes
        vars(self).update({role: self._zeros(role, [len(thresholds)]) for role in outcomes})

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        y_true, y_pred = math.cast(y_true, float32), math.cast(y_pred, float32)
        y_pred.shape.assert_is_compatible_with(y_true.shape)
        in_range = [
            control.assert_greater_equal(y_pred, 0.0, message="predictions must be >= 0"),
            control.assert_less_equal(y_pred, 1.0, message="predictions must be <= 1"),
        ]
        with control_dependencies(in_range):
            y_true, y_pred, weights = aligned(y_true, array.identity(y_pred), sample_weight, float32)
        if self.top_k is not None:
            best = array.one_hot(math.top_k(y_pred, self.top_k)[1], array.shape(y_pred)[-1])
            y_pred = array.where_v2(math.reduce_sum(best, -2) > 0, y_pred, _NEVER)
        if self.class_id is not None:
            y_true, y_pred = y_true[..., self.class_id], y_pred[..., self.class_id]
        weights = array.reshape(broadcast_weights(1.0 if weights is None else weights, y_pred), [-1])
        label = math.cast(array.reshape(y_true, [-1]), "bool")
        above = array.reshape(y_pred, [1, -1]) > constant(self.thresholds, float32, [len(self.thresholds), 1])
        updates = []
        for role, outcome in self._outcomes.items():
            is_true, is_above = _OUTCOMES[outcome]
            hits = math.cast((label if is_true else ~label) & (above if is_above else ~above), float32)
            updates.append(getattr(self, role).assign_add(math.cast(math.reduce_sum(hits * weights, 1), self.dtype)))
        return control.group(updates)

    def _each(self, values: Any) -> Tensor:
        return values[0] if len(self.thresholds) == 1 else array.identity(values)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {name.removeprefix("init_"): getattr(self, name) for name in self._settings}


class _Count(_AtThresholds):
    _outcome: str
    _settings = ("init_thresholds",)
    accumulator: Any

    def __init__(self, thresholds: Any = None, name: str | None = None, dtype: Any = None) -> None:
        self._start(name, dtype, _given_thresholds(thresholds), {"accumulator": self._outcome})
        self.init_thresholds = thresholds

    def result(self) -> Tensor:
        return self._each(self.accumulator)


class TruePositives(_Count):
    _outcome = "true_positives"


class TrueNegatives(_Count):
    _outcome = "true_negatives"


class FalsePositives(_Count):
    _outcome = "false_positives"


class FalseNegatives(_Count):
    _outcome = "false_negatives"


class _ShareOfPositives(_AtThresholds):
    _mistakes: str
    _settings = ("init_thresholds", "top_k", "class_id")

    def __init__(
        self, thresholds: Any = None, top_k: int | None = None, class_id: int | None = None, name: str | None = None,
        dtype: Any = None,
    ) -> None:  # fmt: skip
        values = _given_thresholds(thresholds, 0.5 if top_k is None else _NEVER)
        self._start(name, dtype, values, {role: role for role in ("true_positives", self._mistakes)})
        self.init_thresholds, self.top_k, self.class_id = thresholds, top_k, class_id

    def result(self) -> Tensor:
        return self._each(_share(self.true_positives, getattr(self, self._mistakes)))


class Precision(_ShareOfPositives):
    _mistakes = "false_positives"


class Recall(_ShareOfPositives):
    _mistakes = "false_negatives"


class _OnCurve(_AtThresholds):
    def _start_curve(self, what: str, value: float, num_thresholds: int, name: str | None, dtype: Any) -> None:
        if not 0 <= value <= 1:
            raise ValueError(f"`{what}` must be in the range [0, 1].")
        if num_thresholds <= 0:
            raise ValueError("`num_thresholds` must be > 0.")
        thresholds = [0.5] if num_thresholds == 1 else [0.0, *_evenly_between(num_thresholds), 1.0]
        self._start(name, dtype, thresholds, {role: role for role in _OUTCOMES})
        self._settings, self.value, self.num_thresholds = ("num_thresholds", what), value, num_thresholds
        setattr(self, what, value)

    def _rates(self) -> tuple[Tensor, Tensor]:
        """The sensitivity and the specificity at each threshold."""
        return _share(self.true_positives, self.false_negatives), _share(self.true_negatives, self.false_positives)

    def _nearest(self, fixed: Tensor, wanted: Tensor) -> Tensor:
        return array.gather(wanted, math.argmin(math.abs(fixed - self.value), 0))


class SensitivityAtSpecificity(_OnCurve):
    def __init__(
        self, specificity: float, num_thresholds: int = 200, name: str | None = None, dtype: Any = None
    ) -> None:
        self._start_curve("specificity", specificity, num_thresholds, name, dtype)

    def result(self) -> Tensor:
        return self._nearest(*reversed(self._rates()))


class SpecificityAtSensitivity(_OnCurve):
    def __init__(
        self, sensitivity: float, num_thresholds: int = 200, name: str | None = None, dtype: Any = None
    ) -> None:
        self._start_curve("sensitivity", sensitivity, num_thresholds, name, dtype)

    def result(self) -> Tensor:
        return self._nearest(*self._rates())


class AUC(_AtThresholds):
    """The area under the ROC curve, or under that of precision against recall."""

    _settings = ("num_thresholds", "curve", "summation_method", "init_thresholds")

    def __init__(
        self, num_thresholds: int = 200, curve: str = "ROC", summation_method: str = "interpolation",
        name: str | None = None, dtype: Any = None, thresholds: Sequence[float] | None = None,
    ) -> None:  # fmt: skip
        if thresholds is None and num_thresholds <= 1:
            raise ValueError("`num_thresholds` must be > 1.")
        if curve.upper() not in ("ROC", "PR"):
            raise ValueError(f'Invalid AUC curve value "{curve}".')
        if summation_method.lower() not in ("interpolation", "majoring", "minoring"):
            raise ValueError(f'Invalid AUC summation method value "{summation_method}".')
        inner = _evenly_between(num_thresholds) if thresholds is None else sorted(thresholds)
        self._start(name, dtype, [-backend.epsilon(), *inner, 1 + backend.epsilon()], {x: x for x in _OUTCOMES})
        self.init_thresholds, self.num_thresholds = inner, len(self.thresholds)
        self.curve, self.summation_method = curve.upper(), summation_method.lower()

    def interpolate_pr_auc(self) -> Tensor:
        """Between thresholds, true positives are linear in predicted positives (Davis and Goadrich, 2006)."""
        right, predicted = self.true_positives, self.true_positives + self.false_positives
        gained = right[:-1] - right[1:]
        slope = math.div_no_nan(gained, math.maximum(predicted[:-1] - predicted[1:], 0))
        growth = array.where(predicted[1:] > 0, math.div_no_nan(predicted[:-1], predicted[1:]), array.ones_like(slope))
        areas = slope * (gained + (right[1:] - slope * predicted[1:]) * math.log(growth))
        return math.reduce_sum(math.div_no_nan(areas, right[1:] + self.false_negatives[1:]))

    def result(self) -> Tensor:
        if (self.curve, self.summation_method) == ("PR", "interpolation"):
            return self.interpolate_pr_auc()
        recall = _share(self.true_positives, self.false_negatives)
        if self.curve == "ROC":
            x, y = _share(self.false_positives, self.true_negatives), recall
        else:
            x, y = recall, _share(self.true_positives, self.false_positives)
        choose = {"minoring": math.minimum, "majoring": math.maximum}.get(self.summation_method)
        heights = (y[:-1] + y[1:]) / 2.0 if choose is None else choose(y[:-1], y[1:])
        return math.reduce_sum((x[:-1] - x[1:]) * heights)


class MeanIoU(Metric):
    """The mean, over the classes that occur, of the intersection of labels and predictions over their union."""

    def __init__(self, num_classes: int, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(name, dtype)
        self.num_classes = num_classes
        self.total_cm = self._zeros("total_confusion_matrix", [num_classes, num_classes], float64)

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        labels, predictions = (array.reshape(math.cast(y, self.dtype), [-1]) for y in (y_true, y_pred))
        weights = None if sample_weight is None else array.reshape(math.cast(sample_weight, float64), [-1])
        counts = math.confusion_matrix(labels, predictions, self.num_classes, float64, weights=weights)
        return self.total_cm.assign_add(counts)

    def result(self) -> Tensor:
        counts = math.cast(self.total_cm, self.dtype)
        both = array.diag_part(counts)
        either = math.reduce_sum(counts, 0) + math.reduce_sum(counts, 1) - both
        classes = math.count_nonzero(either, dtype=self.dtype)
        return math.div_no_nan(math.reduce_sum(math.div_no_nan(both, either)), classes)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"num_classes": self.num_classes}
