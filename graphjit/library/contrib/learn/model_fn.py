"""What a model function of `contrib.learn` returns, and the metrics that a caller can add to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphjit.library.contrib.learn.modes import ModeKeys as ModeKeys
from graphjit.library.estimator.calling import parameters


class PredictionKey:
    CLASSES, PROBABILITIES, LOGITS, LOGISTIC = "classes", "probabilities", "logits", "logistic"
    SCORES, TOP_K, GENERIC = "scores", "top_k", "output"


class ModelFnOps(NamedTuple):
    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metric_ops: Any = None
    output_alternatives: Any = None
    training_chief_hooks: Any = None
    training_hooks: Any = None
    scaffold: Any = None


def _pick(role: str, tensors: Any, key: str | None) -> Any:
    if key and not (isinstance(tensors, dict) and key in tensors):
        raise KeyError(f"The metric's {role}_key is '{key}', but the {role}s are {tensors!r}")
    if key or not isinstance(tensors, dict):
        return tensors[key] if key else tensors
    if len(tensors) != 1:
        raise ValueError(f"The metric needs a {role}_key, one of {list(tensors)}")
    return next(iter(tensors.values()))


@dataclass(frozen=True)
class MetricSpec:
    """A metric function, and the keys of its predictions, its labels, and the feature that holds its weights."""

    metric_fn: Callable[..., Any]
    prediction_key: str | None = None
    label_key: str | None = None
    weight_key: str | None = None

    def create_metric_ops(self, inputs: Any, labels: Any, predictions: Any) -> Any:
        """Labels and weights are passed by their usual names, and the predictions in the first place that is left."""
        names = parameters(self.metric_fn)
        given = {x: _pick("label", labels, self.label_key) for x in names if x.rstrip("s") in ("label", "target")}
        if self.weight_key:
            given["weight" if "weight" in names else "weights"] = inputs[self.weight_key]
        free = [x for x in names if x.rstrip("s") in ("prediction", "logit")] or [x for x in names if x not in given]
        return self.metric_fn(**given, **{free[0]: _pick("prediction", predictions, self.prediction_key)})


def metric_ops(metrics: Mapping[Any, Any], features: Any, labels: Any, predictions: Any) -> dict[str, Any]:
    """A metric is a MetricSpec, or a function of predictions and labels, whose key may be (name, prediction key)."""
    made = {}
    for key, metric in metrics.items():
        name, wanted = key if isinstance(key, tuple) else (key, None)
        if isinstance(metric, MetricSpec):
            made[name] = metric.create_metric_ops(features, labels, predictions)
        else:
            label_key = wanted if isinstance(labels, dict) and wanted in labels else None
            made[name] = metric(_pick("prediction", predictions, wanted), _pick("label", labels, label_key))
    return made
