"""`model_to_estimator`: an Estimator that builds a compiled Keras model anew in each of its graphs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from graphjit.graph import Graph
from graphjit.library.estimator.estimator import Estimator
from graphjit.library.estimator.model_fn import EstimatorSpec, ModeKeys
from graphjit.library.estimator.run_config import RunConfig
from graphjit.library.train.saver import Saver
from graphjit.library.train.steps import get_or_create_global_step
from graphjit.library.variables import global_variables_initializer
from graphjit.ops import math
from graphjit.ops.sparse.building import convert_to_tensor_or_sparse_tensor
from graphjit.runtime.session import Session
from graphjit.util import logs, nest


def _as_floats(value: Any, floatx: str) -> Any:
    tensor = convert_to_tensor_or_sparse_tensor(value)
    return math.cast(tensor, floatx) if tensor.dtype.is_floating or tensor.dtype.is_integer else tensor


def _in_order(given: Any, names: Sequence[str], role: str) -> list[Any]:
    if not isinstance(given, Mapping):
        return nest.flatten(given)
    if given.keys() != set(names):
        raise KeyError(f"The {role} of input_fn have the keys {sorted(given)}, but the Keras model's are {[*names]}")
    return [given[name] for name in names]


def _numbered(stem: str, given: Any) -> list[str]:
    return [f"{stem}_{number + 1}" for number in range(len(nest.flatten(given)))]


class _Builder:
    """Keras is imported late, since other estimators do not need it."""

    def __init__(self, model: Any, custom_objects: Mapping[str, Any] | None) -> None:
        from graphjit.library.keras.optimizers import TFOptimizer

        self._model, self._custom_objects = model, custom_objects
        # Reading the config runs Keras' session, which belongs to the model's own graph.
        self._optimizer_config = None if isinstance(model.optimizer, TFOptimizer) else model.optimizer.get_config()

    def _inputs(self, features: Any, floatx: str) -> Any:
        model, numbered = self._model, _numbered("input", features)
        if not model._is_graph_network and isinstance(features, Mapping) and features.keys() != set(numbered):
            return features  # They are for feature columns, which have types of their own.
        names = model.input_names if model._is_graph_network else numbered
        return [_as_floats(x, floatx) for x in _in_order(features, names, "features")]

    def clone(self, mode: str, features: Any = None, labels: Any = None) -> Any:
        from graphjit.library.keras import backend, cloning

        backend.set_learning_phase(int(mode == ModeKeys.TRAIN))
        model, floatx = self._model, backend.floatx()
        inputs = None if features is None else self._inputs(features, floatx)
        if labels is not None:
            names = model.output_names if model._is_graph_network else _numbered("output", labels)
            labels = [_as_floats(y, floatx) for y in _in_order(labels, names, "labels")]
        return cloning.clone_and_build_model(
            model, inputs, labels, self._custom_objects, mode != ModeKeys.PREDICT, True, get_or_create_global_step(),
            self._optimizer_config,
        )  # fmt: skip

    def model_fn(self, features: Any, labels: Any, mode: str) -> EstimatorSpec:
        model = self.clone(mode, features, labels)
        predictions = dict(zip(model.output_names, model.outputs))
        if mode == ModeKeys.PREDICT:
            return EstimatorSpec(mode, predictions)
        if mode == ModeKeys.EVAL:
            metrics = {metric.name: metric for metric in model._compile_metric_functions}
            return EstimatorSpec(mode, predictions, model.total_loss, eval_metric_ops=metrics)
        model._make_train_function()
        return EstimatorSpec(mode, predictions, model.total_loss, model.train_function.updates_op)

    def save_first_checkpoint(self, path: str) -> None:
        weights = self._model.get_weights()
        with Session(graph=Graph()) as session:
            model = self.clone(ModeKeys.TRAIN)
            model._make_train_function()
            session.run(global_variables_initializer())
            model.set_weights(weights)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            Saver().save(session, path)


def model_to_estimator(
    keras_model: Any = None, keras_model_path: Any = None, custom_objects: Mapping[str, Any] | None = None,
    model_dir: Any = None, config: RunConfig | None = None,
) -> Estimator:  # fmt: skip
    """The estimator starts from the trainable weights that the model has when `model_dir` is first used."""
    from graphjit.library.keras.saving.save import load_model

    if (keras_model is None) == (keras_model_path is None):
        raise ValueError("Either `keras_model` or `keras_model_path` needs to be provided, but not both")
    model = load_model(keras_model_path, custom_objects) if keras_model is None else keras_model
    if not getattr(model, "optimizer", None):
        raise ValueError("The Keras model has not been compiled; call its `compile` before `model_to_estimator`")
    builder = _Builder(model, custom_objects)
    estimator = Estimator(builder.model_fn, model_dir, config)
    if not model._is_graph_network:
        if model.built:
            logs.warning("The estimator does not start from the weights of a model that has no Input layers.")
        return estimator
    path = os.path.join(estimator.model_dir, "keras", "keras_model.ckpt")
    if not os.path.exists(f"{path}.index"):
        builder.save_first_checkpoint(path)
    return Estimator(builder.model_fn, config=estimator.config, warm_start_from=path)
