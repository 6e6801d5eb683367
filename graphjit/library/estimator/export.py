"""`tf.estimator.export`: what a served model receives, what it gives, and the signatures that join the two."""

from __future__ import annotations

import abc
import collections
from collections.abc import Callable
from typing import Any

from graphjit.graph import Graph, Operation, TensorShape, constant, control_dependencies, is_tensor, string
from graphjit.library.estimator.calling import parse_input_fn_result
from graphjit.library.saved_model import signature_def_utils as signatures
from graphjit.library.saved_model.utils import build_tensor_info
from graphjit.ops import array, parsing
from graphjit.util import logs


def _keyed(tensors: Any, key: str) -> dict[Any, Any]:
    keyed = tensors if isinstance(tensors, dict) else {key: tensors}
    for name, tensor in keyed.items():
        if not is_tensor(tensor):
            raise ValueError(f"The {key} '{name}' must be a Tensor, not {tensor!r}")
    return keyed


def _examples(receiver_tensors: dict[str, Any]) -> Any:
    if len(receiver_tensors) != 1:
        raise ValueError(f"This signature takes one tensor of strings, not {receiver_tensors}")
    return next(iter(receiver_tensors.values()))


class ExportOutput(abc.ABC):
    @abc.abstractmethod
    def as_signature_def(self, receiver_tensors: dict[str, Any]) -> Any:
        """The SignatureDef from these inputs to this output. Raises ValueError if they do not suit it."""


class PredictOutput(ExportOutput):
    def __init__(self, outputs: Any) -> None:
        named = _keyed(outputs, "output").items()
        self.outputs = {"/".join(key) if isinstance(key, tuple) else key: tensor for key, tensor in named}

    def as_signature_def(self, receiver_tensors: dict[str, Any]) -> Any:
        return signatures.predict_signature_def(receiver_tensors, self.outputs)


class RegressionOutput(ExportOutput):
    def __init__(self, value: Any) -> None:
        if not (is_tensor(value) and value.dtype.is_floating):
            raise ValueError(f"A regression's value must be a float tensor, not {value!r}")
        self.value = value

    def as_signature_def(self, receiver_tensors: dict[str, Any]) -> Any:
        return signatures.regression_signature_def(_examples(receiver_tensors), self.value)


class ClassificationOutput(ExportOutput):
    def __init__(self, scores: Any = None, classes: Any = None) -> None:
        if scores is None and classes is None:
            raise ValueError("A classification needs scores or classes")
        if scores is not None and not (is_tensor(scores) and scores.dtype.is_floating):
            raise ValueError(f"scores must be a float tensor, not {scores!r}")
        if classes is not None and not (is_tensor(classes) and classes.dtype == string):
            raise ValueError(f"classes must be a string tensor, not {classes!r}")
        self.scores, self.classes = scores, classes

    def as_signature_def(self, receiver_tensors: dict[str, Any]) -> Any:
        return signatures.classification_signature_def(_examples(receiver_tensors), self.classes, self.scores)


class _SupervisedOutput(ExportOutput):
    """The loss, the predictions and the metrics of a graph that is exported for training or for evaluation."""

    _method_name: str

    def __init__(self, loss: Any = None, predictions: Any = None, metrics: Any = None) -> None:
        self.loss = None if loss is None else _prefixed(_keyed(loss, "loss"), "loss")
        self.predictions = None if predictions is None else _prefixed(_keyed(predictions, "predictions"), "predictions")
        self.metrics: dict[str, Any] | None = None
        if metrics is not None:
            pairs = _prefixed(metrics if isinstance(metrics, dict) else {"metrics": metrics}, "metrics")
            self.metrics = {f"{key}/value": value for key, (value, _) in pairs.items()}
            self.metrics |= {f"{key}/update_op": _as_tensor(update) for key, (_, update) in pairs.items()}

    def as_signature_def(self, receiver_tensors: dict[str, Any]) -> Any:
        outputs = (self.loss or {}) | (self.predictions or {}) | (self.metrics or {})
        infos = [{key: build_tensor_info(x) for key, x in side.items()} for side in (receiver_tensors, outputs)]
        return signatures.build_signature_def(infos[0], infos[1], self._method_name)


class TrainOutput(_SupervisedOutput):
    _method_name = "tensorflow/supervised/training"


class EvalOutput(_SupervisedOutput):
    _method_name = "tensorflow/supervised/eval"


def _prefixed(outputs: dict[Any, Any], prefix: str) -> dict[str, Any]:
    named = {"/".join(key) if isinstance(key, tuple) else key: value for key, value in outputs.items()}
    return {key if key.startswith(prefix) else f"{prefix}/{key}": value for key, value in named.items()}


def _as_tensor(update: Any) -> Any:
    """A signature can name only tensors."""
    if not isinstance(update, Operation):
        return update
    with control_dependencies([update]):
        return constant([], name="metric_op_wrapper")


class _Receiver(collections.namedtuple("_Receiver", "features receiver_tensors receiver_tensors_alternatives")):
    def __new__(cls, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None) -> Any:
        others = receiver_tensors_alternatives
        others = others and {name: _keyed(tensors, "input") for name, tensors in others.items()}
        return super().__new__(cls, cls._checked(features), _keyed(receiver_tensors, "input"), others)

    @staticmethod
    def _checked(features: Any) -> Any:
        return _keyed(features, "feature")


class ServingInputReceiver(_Receiver):
    """The model function gets `features` as a dict. They are computed from the `receiver_tensors`, which are fed."""


class TensorServingInputReceiver(_Receiver):
    """A receiver for a model function whose features are one tensor."""

    @staticmethod
    def _checked(features: Any) -> Any:
        if not is_tensor(features):
            raise ValueError(f"features must be a Tensor, not {features!r}")
        return features


class SupervisedInputReceiver(collections.namedtuple("SupervisedInputReceiver", "features labels receiver_tensors")):
    """A receiver for training or evaluation, which has labels too."""

    def __new__(cls, features: Any, labels: Any, receiver_tensors: Any) -> Any:
        _keyed(features, "feature"), _keyed(labels, "label")
        return super().__new__(cls, features, labels, _keyed(receiver_tensors, "input"))


def _placeholders_like(tensors: Any, batch_size: int | None) -> Any:
    if isinstance(tensors, dict):
        return {key: _placeholders_like(like, batch_size) for key, like in tensors.items()}
    return array.placeholder(tensors.dtype, TensorShape([batch_size]).concatenate(tensors.shape[1:]), tensors.op.name)


def build_raw_serving_input_receiver_fn(features: Any, default_batch_size: int | None = None) -> Callable[[], Any]:
    """Receives each feature in a placeholder like the given tensor."""

    def receive() -> ServingInputReceiver:
        fed = _placeholders_like(dict(features), default_batch_size)
        return ServingInputReceiver(fed, fed)

    return receive


def build_raw_supervised_input_receiver_fn(
    features: Any, labels: Any, default_batch_size: int | None = None
) -> Callable[[], Any]:
    """Receives the features and the labels in placeholders like the given tensors."""
    if shared := sorted(_keyed(features, "input").keys() & _keyed(labels, "label").keys()):
        raise ValueError(f"Features and labels must have distinct keys, but both have {shared}")

    def receive() -> SupervisedInputReceiver:
        fed_features, fed_labels = (_placeholders_like(x, default_batch_size) for x in (features, labels))
        receivers = _keyed(fed_features, "input") | _keyed(fed_labels, "label")
        return SupervisedInputReceiver(fed_features, fed_labels, receivers)

    return receive


def build_supervised_input_receiver_fn_from_input_fn(input_fn: Callable[..., Any], **input_fn_args: Any) -> Any:
    """Receives tensors like those that the input function gives."""
    with Graph().as_default():
        features, labels, _ = parse_input_fn_result(input_fn(**input_fn_args))
    return build_raw_supervised_input_receiver_fn(features, labels)


def build_parsing_serving_input_receiver_fn(
    feature_spec: Any, default_batch_size: int | None = None
) -> Callable[[], Any]:
    """Receives serialized Examples."""

    def receive() -> ServingInputReceiver:
        examples = array.placeholder(string, [default_batch_size], "input_example_tensor")
        return ServingInputReceiver(parsing.parse_example(examples, feature_spec), {"examples": examples})

    return receive


def all_signatures(receiver: Any, outputs: dict[str, ExportOutput]) -> dict[str, Any]:
    """A signature for each pair of inputs and outputs that can be served."""
    others = getattr(receiver, "receiver_tensors_alternatives", None) or {}
    inputs = {f"{name}:": tensors for name, tensors in others.items()}
    found = {}
    for prefix, tensors in ({"": receiver.receiver_tensors} | inputs).items():
        for key, output in outputs.items():
            try:
                found[f"{prefix}{key}"] = output.as_signature_def(tensors)
            except ValueError as error:
                logs.warning("The signature '%s%s' is not exported: %s", prefix, key, error)
    return found
