"""EstimatorSpec, which a model function returns. Its fields are checked against the mode that it is built for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from graphjit.graph import GraphKeys, Operation, add_to_collection, get_collection, get_default_graph, is_tensor
from graphjit.library.estimator import export
from graphjit.library.estimator.calling import parameters
from graphjit.library.saved_model.signature_constants import DEFAULT_SERVING_SIGNATURE_DEF_KEY
from graphjit.library.train.hooks import SessionRunHook
from graphjit.library.train.scaffold import Scaffold
from graphjit.ops import array, control
from graphjit.util import nest

LOSS_METRIC_KEY, AVERAGE_LOSS_METRIC_KEY = "loss", "average_loss"


class ModeKeys:
    TRAIN, EVAL, PREDICT = "train", "eval", "infer"


def verify_model_fn_args(model_fn: Callable[..., Any], params: Any) -> None:
    if not callable(model_fn) or "features" not in parameters(model_fn):
        raise ValueError(f"model_fn must be a function with an argument named features, not {model_fn!r}")
    if unknown := sorted(set(parameters(model_fn)) - {"features", "labels", "mode", "params", "config"}):
        raise ValueError(f"model_fn has arguments that an Estimator cannot give: {unknown}")
    if params is not None and "params" not in parameters(model_fn):
        raise ValueError("The Estimator was given params, but model_fn has no argument of that name")


def checked_hooks(hooks: Any) -> tuple[SessionRunHook, ...]:
    hooks = tuple(hooks or ())
    for hook in hooks:
        if not isinstance(hook, SessionRunHook):
            raise TypeError(f"A hook must be a SessionRunHook, not {hook!r}")
    return hooks


def _check_tensors(what: str, values: Any, ops_too: bool = False) -> None:
    for value in nest.flatten(values):
        if not (is_tensor(value) or (ops_too and isinstance(value, Operation))):
            raise TypeError(f"{what} must be a Tensor{' or an Operation' * ops_too}, not {value!r}")
        if value.graph is not get_default_graph():
            raise ValueError(f"{what} must be from the default graph: make it inside the model function")


def _as_pair(name: str, metric: Any) -> Any:
    if not hasattr(metric, "update_state"):
        return metric
    if not metric.updates:
        raise ValueError(f"Please call update_state on the metric '{name}' in the model function")
    for variable in metric.variables:  # Keras keeps them out of the collections, where an evaluation looks for them
        if variable not in get_collection(GraphKeys.LOCAL_VARIABLES):
            add_to_collection(GraphKeys.LOCAL_VARIABLES, variable)
    return metric.result(), control.group(*metric.updates)


def metric_pairs(metrics: Any) -> dict[str, tuple[Any, Any]]:
    """Each metric's value and update. A metric is given as that pair, or as a Keras Metric."""
    pairs = {name: _as_pair(name, metric) for name, metric in metrics.items()} if isinstance(metrics, dict) else None
    if pairs is None or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs.values()):
        raise TypeError(f"eval_metric_ops must be a dict of (value, update op) pairs, not {metrics!r}")
    _check_tensors("Each part of eval_metric_ops", pairs, ops_too=True)
    return pairs


def _served(outputs: Any, predictions: Any) -> dict[str, export.ExportOutput]:
    if outputs is None:
        return {DEFAULT_SERVING_SIGNATURE_DEF_KEY: export.PredictOutput(predictions)}
    if not isinstance(outputs, dict) or not all(isinstance(x, export.ExportOutput) for x in outputs.values()):
        raise TypeError(f"export_outputs must be a dict of ExportOutputs, not {outputs!r}")
    if DEFAULT_SERVING_SIGNATURE_DEF_KEY in outputs:
        return outputs
    if len(outputs) != 1:
        raise ValueError(f"One of several export_outputs must have the key '{DEFAULT_SERVING_SIGNATURE_DEF_KEY}'")
    return outputs | {DEFAULT_SERVING_SIGNATURE_DEF_KEY: next(iter(outputs.values()))}


class _SpecFields(NamedTuple):
    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metric_ops: Any = None
    export_outputs: Any = None
    training_chief_hooks: Any = None
    training_hooks: Any = None
    scaffold: Any = None
    evaluation_hooks: Any = None
    prediction_hooks: Any = None


class EstimatorSpec(_SpecFields):
    """Training needs `loss` and `train_op`, evaluation `loss`, and prediction `predictions`."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        given = _SpecFields(*args, **kwargs)
        needs = {ModeKeys.TRAIN: ["train_op", "loss"], ModeKeys.EVAL: ["loss"], ModeKeys.PREDICT: ["predictions"]}
        for field in ("train_op", "loss", "predictions"):
            if getattr(given, field) is not None:
                _check_tensors(field, getattr(given, field), ops_too=field == "train_op")
            elif field in needs.get(given.mode, ()):
                raise ValueError(f"Missing {field}, which an EstimatorSpec needs in the mode '{given.mode}'")
        fields = given._asdict()
        if given.loss is not None:
            if given.loss.shape.num_elements() not in (None, 1):
                raise ValueError(f"Loss must be scalar, but has shape {given.loss.shape}")
            fields["loss"] = given.loss if given.loss.shape.rank == 0 else array.reshape(given.loss, [])
        fields["eval_metric_ops"] = metric_pairs({} if given.eval_metric_ops is None else given.eval_metric_ops)
        if not isinstance(given.scaffold, Scaffold | None):
            raise TypeError(f"scaffold must be a Scaffold, not {given.scaffold!r}")
        fields |= {name: checked_hooks(value) for name, value in fields.items() if name.endswith("_hooks")}
        fields["scaffold"] = given.scaffold or Scaffold()
        fields["predictions"] = {} if given.predictions is None else given.predictions
        if given.mode == ModeKeys.PREDICT:
            fields["export_outputs"] = _served(given.export_outputs, given.predictions)
        return super().__new__(cls, **fields)


class _TPUEstimatorSpec(NamedTuple):
    """The fields of a TPUEstimatorSpec. Programs that carry their own TPUEstimator subclass this."""

    mode: str
    predictions: Any = None
    loss: Any = None
    train_op: Any = None
    eval_metrics: Any = None
    export_outputs: Any = None
    scaffold_fn: Any = None
    host_call: Any = None
    training_hooks: Any = None
    evaluation_hooks: Any = None
    prediction_hooks: Any = None
