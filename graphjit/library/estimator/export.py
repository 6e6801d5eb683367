"""`tf.estimator.export`: what a served model receives, what it gives, and the signatures that join the two."""

from __future__ import annotations

import abc
import collections
from collections.abc import Callable
from typing import Any

from graphjit.graph import is_tensor, string
from graphjit.library.saved_model import signature_def_utils as signatures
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


def build_raw_serving_input_receiver_fn(features: Any, default_batch_size: int | None = None) -> Callable[[], Any]:
    """Receives each feature in a placeholder like the given tensor."""

    def receive() -> ServingInputReceiver:
        fed = {
            key: array.placeholder(like.dtype, [default_batch_size, *like.shape.as_list()[1:]], like.op.name)
            for key, like in features.items()
        }
        return ServingInputReceiver(fed, fed)

    return receive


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
    inputs = {f"{name}:": tensors for name, tensors in (receiver.receiver_tensors_alternatives or {}).items()}
    found = {}
    for prefix, tensors in ({"": receiver.receiver_tensors} | inputs).items():
        for key, output in outputs.items():
            try:
                found[f"{prefix}{key}"] = output.as_signature_def(tensors)
            except ValueError as error:
                logs.warning("The signature '%s%s' is not exported: %s", prefix, key, error)
    return found
