"""Functions that give an Estimator, a model function or an optimizer one more feature."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.estimator.calling import call_with, parameters
from graphjit.library.estimator.estimator import Estimator
from graphjit.library.estimator.export import PredictOutput
from graphjit.library.estimator.model_fn import EstimatorSpec, ModeKeys, metric_pairs
from graphjit.library.train.optimizer import Optimizer
from graphjit.library.train.wrapping import WrappingOptimizer
from graphjit.ops import math, sparse


def _extended(estimator: Estimator, change: Callable[..., EstimatorSpec]) -> Estimator:
    def model_fn(features: Any, labels: Any, mode: str, config: Any) -> EstimatorSpec:
        return change(estimator.model_fn(features, labels, mode, config), features, labels, config)

    return Estimator(model_fn, estimator.model_dir, estimator.config, None, estimator._warm_start_settings)


def add_metrics(estimator: Estimator, metric_fn: Callable[..., Mapping[str, Any]]) -> Estimator:
    """`metric_fn` takes any of `features`, `labels`, `predictions` and `config`, and gives a dict of metrics."""
    if unknown := sorted(set(parameters(metric_fn)) - {"features", "labels", "predictions", "config"}):
        raise ValueError(f"metric_fn has arguments that an Estimator cannot give: {unknown}")

    def with_metrics(spec: EstimatorSpec, features: Any, labels: Any, config: Any) -> EstimatorSpec:
        if spec.mode != ModeKeys.EVAL:
            return spec
        added = call_with(metric_fn, features=features, labels=labels, predictions=spec.predictions, config=config)
        return spec._replace(eval_metric_ops=spec.eval_metric_ops | metric_pairs(added))

    return _extended(estimator, with_metrics)


def forward_features(
    estimator: Estimator, keys: str | Sequence[str] | None = None,
    sparse_default_values: Mapping[str, Any] | None = None,
) -> Estimator:  # fmt: skip
    """Copies features, by default all, into the predictions. A sparse one needs a default value, to be made dense."""
    wanted = [keys] if isinstance(keys, str) else keys
    if wanted is not None and not (isinstance(wanted, list | tuple) and all(isinstance(key, str) for key in wanted)):
        raise TypeError(f"keys should be either a string or a list of strings, not {keys!r}")

    def dense(features: Mapping[str, Any], key: str) -> Tensor:
        if key not in features:
            raise ValueError(f"'{key}' cannot be forwarded, since the features are {list(features)}")
        feature = sparse.convert_to_tensor_or_sparse_tensor(features[key])
        if isinstance(feature, sparse.SparseTensor) != (key in (sparse_default_values or ())):
            raise ValueError(f"The feature '{key}' must be in sparse_default_values just if it is a SparseTensor")
        if sparse_default_values and key in sparse_default_values:
            return sparse.sparse_tensor_to_dense(feature, sparse_default_values[key])
        return feature

    def with_features(spec: EstimatorSpec, features: Any, labels: Any, config: Any) -> EstimatorSpec:
        if not isinstance(spec.predictions, dict):
            raise ValueError("Predictions should be a dict, for features to be forwarded into it")
        added = {key: dense(features, key) for key in (features if wanted is None else wanted)}
        if taken := sorted(added.keys() & spec.predictions.keys()):
            raise ValueError(f"Cannot forward the features {taken}, since the predictions have those keys")
        for name, output in (spec.export_outputs or {}).items():
            if name in ("predict", "serving_default") and isinstance(output, PredictOutput):
                output.outputs |= added
        return spec._replace(predictions=spec.predictions | added)

    return _extended(estimator, with_features)


class _ClippingOptimizer(WrappingOptimizer):
    def __init__(self, optimizer: Optimizer, clip_norm: Any) -> None:
        super().__init__(optimizer, False, f"ClipByNorm{optimizer.get_name()}")
        self._clip_norm = clip_norm

    def apply_gradients(self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None) -> Any:
        gradients, variables = zip(*grads_and_vars)
        clipped, _ = math.clip_by_global_norm(gradients, self._clip_norm)
        return self._opt.apply_gradients(list(zip(clipped, variables)), global_step, name)


def clip_gradients_by_norm(optimizer: Optimizer, clip_norm: Any) -> Optimizer:
    """An optimizer that first scales the gradients down to a global norm of at most `clip_norm`."""
    return _ClippingOptimizer(optimizer, clip_norm)


class TowerOptimizer(WrappingOptimizer):
    """The optimizer of a replicated model function. With one tower it has nothing to add up."""

    def __init__(self, optimizer_or_optimizer_fn: Any) -> None:
        given = optimizer_or_optimizer_fn
        optimizer = given() if callable(given) else given
        super().__init__(optimizer, False, optimizer.get_name())

    def apply_gradients(self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None) -> Any:
        return self._opt.apply_gradients(grads_and_vars, global_step, name)


def replicate_model_fn(
    model_fn: Callable[..., Any], loss_reduction: Any = None, devices: Sequence[str] | None = None
) -> Callable[..., Any]:
    """For one device, the model function as it is: one tower takes the whole batch."""
    if devices is not None and len(devices) > 1:
        raise NotImplementedError(f"graphjit runs an Estimator on one device, not on {len(devices)}")
    return model_fn


def export_saved_model_for_mode(
    estimator: Estimator, export_dir_base: Any, input_receiver_fn: Any, assets_extra: Any = None, as_text: bool = False,
    checkpoint_path: Any = None, mode: str = ModeKeys.PREDICT,
) -> bytes:  # fmt: skip
    arguments = export_dir_base, input_receiver_fn, assets_extra, as_text, checkpoint_path, mode
    return estimator.export_saved_model(*arguments)


def export_all_saved_models(
    estimator: Estimator, export_dir_base: Any, input_receiver_fn_map: Any, assets_extra: Any = None,
    as_text: bool = False, checkpoint_path: Any = None,
) -> bytes:  # fmt: skip
    arguments = export_dir_base, input_receiver_fn_map, assets_extra, as_text, checkpoint_path
    return estimator.experimental_export_all_saved_models(*arguments)
