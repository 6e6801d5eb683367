"""The ready-made estimators of `contrib.learn`. A feature that is not in a dict has the key ""."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Tensor, control_dependencies
from graphjit.library.contrib.layers.optimizers import OPTIMIZER_CLS_NAMES, optimize_loss
from graphjit.library.contrib.learn.estimator import Estimator
from graphjit.library.contrib.learn.model_fn import ModelFnOps, PredictionKey
from graphjit.library.contrib.learn.models import Head, Network, linear_logits, one_part
from graphjit.library.estimator.extenders import clip_gradients_by_norm
from graphjit.library.train.steps import get_global_step
from graphjit.library.variables import trainable_variables
from graphjit.ops import control, math, state
from graphjit.ops.nn import relu

_ModelFn = Callable[[Any, Any, str], ModelFnOps]


def _refuse(**options: Any) -> None:
    if chosen := [name for name, value in options.items() if value]:
        raise NotImplementedError(f"graphjit's contrib.learn has no {chosen[0]}; leave it out")


def _named(features: Any) -> dict[str, Any]:
    return features if isinstance(features, dict) else {"": features}


def _made(optimizer: Any) -> Any:
    return optimizer() if callable(optimizer) else optimizer


def _linear(head: Head, columns: Any, optimizer: Any, clip_norm: float | None) -> _ModelFn:
    columns = tuple(columns or ())

    def train(loss: Tensor) -> Any:
        chosen = _made(optimizer or "Ftrl")
        if isinstance(chosen, str):
            chosen = OPTIMIZER_CLS_NAMES[chosen](0.2 if optimizer else min(0.2, len(columns) ** -0.5))
        chosen = clip_gradients_by_norm(chosen, clip_norm) if clip_norm else chosen
        return chosen.minimize(loss, get_global_step(), trainable_variables("linear/"))

    def model_fn(features: Any, labels: Any, mode: str) -> ModelFnOps:
        with one_part("linear") as scope:
            logits = linear_logits(_named(features), columns, head.logits_dimension, scope)
            return head.model_fn_ops(_named(features), labels, mode, logits, train)

    return model_fn


def _step(loss: Tensor, part: str, optimizer: Any, rate: float, clip_norm: float | None, **options: Any) -> Tensor:
    return optimize_loss(
        loss, get_global_step(), rate, _made(optimizer), clip_gradients=clip_norm, name=part, summaries=[],
        variables=trainable_variables(f"{part}/"), **options,
    )  # fmt: skip


def _deep(head: Head, network: Network, optimizer: Any, clip_norm: float | None) -> _ModelFn:
    def train(loss: Tensor) -> Any:
        factors = network.gradient_multipliers()
        return _step(loss, "dnn", optimizer or "Adagrad", 0.05, clip_norm, gradient_multipliers=factors)

    def model_fn(features: Any, labels: Any, mode: str) -> ModelFnOps:
        with one_part("dnn"):
            logits = network.logits(_named(features), mode, head.logits_dimension)
            return head.model_fn_ops(_named(features), labels, mode, logits, train)

    return model_fn


def _wide_and_deep(
    head: Head, columns: Any, wide_optimizer: Any, network: Network, deep_optimizer: Any, clip_norm: float | None,
    counts_once: bool,
) -> _ModelFn:  # fmt: skip
    """Unless it `counts_once`, each of the two optimizers adds one to the global step, as in TensorFlow."""
    columns = tuple(columns or ())
    if not (columns or network.columns):
        raise ValueError("Either linear_feature_columns or dnn_feature_columns must be defined")
    if network.columns and not network.hidden_units:
        raise ValueError("dnn_hidden_units must be defined when there are dnn_feature_columns")

    def train(loss: Tensor) -> Any:
        steps, options = [], {"increment_global_step": not counts_once}
        if network.columns:
            factors = {"gradient_multipliers": network.gradient_multipliers()}
            steps.append(_step(loss, "dnn", deep_optimizer or "Adagrad", 0.05, clip_norm, **factors, **options))
        if columns:
            rate = min(0.2, len(columns) ** -0.5)
            steps.append(_step(loss, "linear", wide_optimizer or "Ftrl", rate, clip_norm, **options))
        with control_dependencies(steps):
            return state.assign_add(get_global_step(), 1).op if counts_once else control.no_op()

    def model_fn(features: Any, labels: Any, mode: str) -> ModelFnOps:
        terms, features = [], _named(features)
        if network.columns:
            with one_part("dnn"):
                terms.append(network.logits(features, mode, head.logits_dimension))
        if columns:
            with one_part("linear") as scope:
                terms.append(linear_logits(features, columns, head.logits_dimension, scope))
        return head.model_fn_ops(features, labels, mode, math.add_n(terms), train)

    return model_fn


class _Canned(Estimator):
    """Without `outputs`, `predict` gives just the classes or the scores."""

    _main_key: str

    def _only(self, key: str, x: Any, input_fn: Any, batch_size: int | None, as_iterable: bool) -> Any:
        found = super().predict(x, input_fn, batch_size, [key], as_iterable)
        return (example[key] for example in found) if as_iterable else found[key]

    def predict(  # type: ignore[override]
        self, x: Any = None, input_fn: Any = None, batch_size: int | None = None, outputs: Any = None,
        as_iterable: bool = True,
    ) -> Any:  # fmt: skip
        if outputs:
            return super().predict(x, input_fn, batch_size, outputs, as_iterable)
        return self._only(self._main_key, x, input_fn, batch_size, as_iterable)


class _Classifier(_Canned):
    _main_key = PredictionKey.CLASSES

    def predict_classes(
        self, x: Any = None, input_fn: Any = None, batch_size: int | None = None, as_iterable: bool = True
    ) -> Any:
        return self._only(PredictionKey.CLASSES, x, input_fn, batch_size, as_iterable)

    def predict_proba(
        self, x: Any = None, input_fn: Any = None, batch_size: int | None = None, as_iterable: bool = True
    ) -> Any:
        return self._only(PredictionKey.PROBABILITIES, x, input_fn, batch_size, as_iterable)


class _Regressor(_Canned):
    _main_key = PredictionKey.SCORES

    def predict_scores(
        self, x: Any = None, input_fn: Any = None, batch_size: int | None = None, as_iterable: bool = True
    ) -> Any:
        return self._only(PredictionKey.SCORES, x, input_fn, batch_size, as_iterable)


def _classes(n_classes: int, weight_column_name: str | None, label_keys: Sequence[str] | None) -> Head:
    if n_classes is None or n_classes < 2:
        raise ValueError(f"n_classes must be > 1 for classification, not {n_classes}")
    if label_keys and (n_classes == 2 or len(label_keys) != n_classes):
        raise ValueError("label_keys must name each of three or more classes")
    return Head(n_classes, weight_column_name, 1, label_keys)


class LinearClassifier(_Classifier):
    def __init__(
        self, feature_columns: Any, model_dir: Any = None, n_classes: int = 2, weight_column_name: str | None = None,
        optimizer: Any = None, gradient_clip_norm: float | None = None, enable_centered_bias: bool = False,
        _joint_weight: bool = False, config: Any = None, feature_engineering_fn: Any = None, label_keys: Any = None,
    ) -> None:  # fmt: skip
        _refuse(enable_centered_bias=enable_centered_bias, _joint_weight=_joint_weight)
        head = _classes(n_classes, weight_column_name, label_keys)
        model = _linear(head, feature_columns, optimizer, gradient_clip_norm)
        super().__init__(model, model_dir, config, None, feature_engineering_fn)


class LinearRegressor(_Regressor):
    def __init__(
        self, feature_columns: Any, model_dir: Any = None, weight_column_name: str | None = None, optimizer: Any = None,
        gradient_clip_norm: float | None = None, enable_centered_bias: bool = False, label_dimension: int = 1,
        _joint_weights: bool = False, config: Any = None, feature_engineering_fn: Any = None,
    ) -> None:  # fmt: skip
        _refuse(enable_centered_bias=enable_centered_bias, _joint_weights=_joint_weights)
        model = _linear(Head(None, weight_column_name, label_dimension), feature_columns, optimizer, gradient_clip_norm)
        super().__init__(model, model_dir, config, None, feature_engineering_fn)


class DNNClassifier(_Classifier):
    def __init__(
        self, hidden_units: Sequence[int], feature_columns: Any, model_dir: Any = None, n_classes: int = 2,
        weight_column_name: str | None = None, optimizer: Any = None, activation_fn: Any = relu,
        dropout: float | None = None, gradient_clip_norm: float | None = None, enable_centered_bias: bool = False,
        config: Any = None, feature_engineering_fn: Any = None, embedding_lr_multipliers: Any = None,
        input_layer_min_slice_size: int | None = None, label_keys: Any = None,
    ) -> None:  # fmt: skip
        _refuse(enable_centered_bias=enable_centered_bias)
        network = Network(tuple(feature_columns or ()), hidden_units, activation_fn, dropout, embedding_lr_multipliers)
        model = _deep(_classes(n_classes, weight_column_name, label_keys), network, optimizer, gradient_clip_norm)
        super().__init__(model, model_dir, config, None, feature_engineering_fn)


class DNNRegressor(_Regressor):
    def __init__(
        self, hidden_units: Sequence[int], feature_columns: Any, model_dir: Any = None,
        weight_column_name: str | None = None, optimizer: Any = None, activation_fn: Any = relu,
        dropout: float | None = None, gradient_clip_norm: float | None = None, enable_centered_bias: bool = False,
        config: Any = None, feature_engineering_fn: Any = None, label_dimension: int = 1,
        embedding_lr_multipliers: Any = None, input_layer_min_slice_size: int | None = None,
    ) -> None:  # fmt: skip
        _refuse(enable_centered_bias=enable_centered_bias)
        network = Network(tuple(feature_columns or ()), hidden_units, activation_fn, dropout, embedding_lr_multipliers)
        model = _deep(Head(None, weight_column_name, label_dimension), network, optimizer, gradient_clip_norm)
        super().__init__(model, model_dir, config, None, feature_engineering_fn)


class DNNLinearCombinedClassifier(_Classifier):
    def __init__(
        self, model_dir: Any = None, n_classes: int = 2, weight_column_name: str | None = None,
        linear_feature_columns: Any = None, linear_optimizer: Any = None, _joint_linear_weights: bool = False,
        dnn_feature_columns: Any = None, dnn_optimizer: Any = None, dnn_hidden_units: Any = None,
        dnn_activation_fn: Any = relu, dnn_dropout: float | None = None, gradient_clip_norm: float | None = None,
        enable_centered_bias: bool = False, config: Any = None, feature_engineering_fn: Any = None,
        embedding_lr_multipliers: Any = None, input_layer_min_slice_size: int | None = None, label_keys: Any = None,
        fix_global_step_increment_bug: bool = False,
    ) -> None:  # fmt: skip
        _refuse(enable_centered_bias=enable_centered_bias, _joint_linear_weights=_joint_linear_weights)
        layers = dnn_hidden_units, dnn_activation_fn or relu, dnn_dropout, embedding_lr_multipliers
        model = _wide_and_deep(
            _classes(n_classes, weight_column_name, label_keys), linear_feature_columns, linear_optimizer,
            Network(tuple(dnn_feature_columns or ()), *layers), dnn_optimizer, gradient_clip_norm,
            fix_global_step_increment_bug,
        )  # fmt: skip
        super().__init__(model, model_dir, config, None, feature_engineering_fn)


class DNNLinearCombinedRegressor(_Regressor):
    def __init__(
        self, model_dir: Any = None, weight_column_name: str | None = None, linear_feature_columns: Any = None,
        linear_optimizer: Any = None, _joint_linear_weights: bool = False, dnn_feature_columns: Any = None,
        dnn_optimizer: Any = None, dnn_hidden_units: Any = None, dnn_activation_fn: Any = relu,
        dnn_dropout: float | None = None, gradient_clip_norm: float | None = None, enable_centered_bias: bool = False,
        label_dimension: int = 1, config: Any = None, feature_engineering_fn: Any = None,
        embedding_lr_multipliers: Any = None, input_layer_min_slice_size: int | None = None,
        fix_global_step_increment_bug: bool = False,
    ) -> None:  # fmt: skip
        _refuse(enable_centered_bias=enable_centered_bias, _joint_linear_weights=_joint_linear_weights)
        layers = dnn_hidden_units, dnn_activation_fn or relu, dnn_dropout, embedding_lr_multipliers
        model = _wide_and_deep(
            Head(None, weight_column_name, label_dimension), linear_feature_columns, linear_optimizer,
            Network(tuple(dnn_feature_columns or ()), *layers), dnn_optimizer, gradient_clip_norm,
            fix_global_step_increment_bug,
        )  # fmt: skip
        super().__init__(model, model_dir, config, None, feature_engineering_fn)
