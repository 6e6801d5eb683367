"""What the exporters of TensorFlow and its libraries ask of a model."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import convert_to_tensor, is_tensor
from graphjit.library.keras.engine.nodes import only
from graphjit.util import nest

# Keras and Estimators have different words for the last two modes.
EXPORT_TAG_MAP = {"train": ["train"], "test": ["eval"], "eval": ["eval"], "predict": ["serve"], "infer": ["serve"]}
SIGNATURE_KEY_MAP = {mode: "serving_default" if tag == "serve" else tag for mode, (tag,) in EXPORT_TAG_MAP.items()}


class KerasModeKeys:
    TRAIN, TEST, PREDICT = "train", "test", "predict"


def extract_model_metrics(model: Any) -> dict[str, Any] | None:
    """The metrics that the model was compiled with, by name."""
    return {metric.name: metric for metric in model._compile_metric_functions} or None


def trace_model_call(model: Any, input_signature: Any = None) -> Callable[..., dict[str, Any]]:
    """A function from the model's inputs to a dict of its outputs."""
    if input_signature is None and not model.inputs:
        raise ValueError(
            f"Model {model.name} cannot be saved because the input shapes have not been set. Call it first"
        )
    dtypes = [spec.dtype for spec in nest.flatten(input_signature or model.inputs)]

    def as_tensors(value: Any, remaining: Any) -> Any:
        if isinstance(value, dict):
            return {key: as_tensors(value[key], remaining) for key in sorted(value)}
        if isinstance(value, list | tuple) and any(hasattr(item, "shape") for item in value):
            return [as_tensors(item, remaining) for item in value]
        dtype = next(remaining)
        return value if is_tensor(value) else convert_to_tensor(value, dtype)

    def traced(*args: Any) -> dict[str, Any]:
        remaining = iter(dtypes)
        outputs = model(only([as_tensors(value, remaining) for value in args]))
        return dict(zip(model.output_names, nest.flatten(outputs)))

    return traced
