"""SignatureDef messages: a model's named inputs and outputs, and the serving method that they follow."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphjit.formats import protos
from graphjit.graph import DType, Tensor, float32, string
from graphjit.library.saved_model import signature_constants as keys
from graphjit.library.saved_model.utils import build_tensor_info, build_tensor_info_from_op

# The methods that take serialized Examples, with the outputs that each may have.
_OUTPUTS = {
    keys.REGRESS_METHOD_NAME: {keys.REGRESS_OUTPUTS: float32},
    keys.CLASSIFY_METHOD_NAME: {keys.CLASSIFY_OUTPUT_CLASSES: string, keys.CLASSIFY_OUTPUT_SCORES: float32},
}


def build_signature_def(
    inputs: Mapping[str, Any] | None = None, outputs: Mapping[str, Any] | None = None, method_name: str | None = None
) -> Any:
    """A signature from dictionaries of TensorInfo messages."""
    return protos.SignatureDef(inputs=dict(inputs or {}), outputs=dict(outputs or {}), method_name=method_name)


def _of_tensors(inputs: Mapping[str, Any], outputs: Mapping[str, Any], method_name: str) -> Any:
    infos = [{key: build_tensor_info(tensor) for key, tensor in side.items()} for side in (inputs, outputs)]
    return build_signature_def(infos[0], infos[1], method_name)


def _check(tensor: Any, dtype: DType, role: str) -> None:
    if not isinstance(tensor, Tensor) or tensor.dtype is not dtype:
        raise ValueError(f"The {role} of the signature must be a {dtype.name} tensor, not {tensor!r}")


def _of_examples(examples: Any, outputs: Mapping[str, Any], method_name: str) -> Any:
    _check(examples, string, "examples")
    for key, tensor in outputs.items():
        _check(tensor, _OUTPUTS[method_name][key], key)
    return _of_tensors({keys.CLASSIFY_INPUTS: examples}, outputs, method_name)


def regression_signature_def(examples: Tensor, predictions: Tensor) -> Any:
    return _of_examples(examples, {keys.REGRESS_OUTPUTS: predictions}, keys.REGRESS_METHOD_NAME)


def classification_signature_def(examples: Tensor, classes: Tensor | None, scores: Tensor | None) -> Any:
    given = {keys.CLASSIFY_OUTPUT_CLASSES: classes, keys.CLASSIFY_OUTPUT_SCORES: scores}
    outputs = {key: tensor for key, tensor in given.items() if tensor is not None}
    if not outputs:
        raise ValueError("A classification signature needs classes or scores")
    return _of_examples(examples, outputs, keys.CLASSIFY_METHOD_NAME)


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    if not inputs or not outputs:
        raise ValueError("A prediction signature needs at least one input and one output")
    return _of_tensors(inputs, outputs, keys.PREDICT_METHOD_NAME)


def is_valid_signature(signature_def: Any) -> bool:
    """Whether the signature follows one of the three serving methods."""
    if signature_def is None or not signature_def.inputs or not signature_def.outputs:
        return False
    allowed = _OUTPUTS.get(signature_def.method_name)
    if allowed is None:
        return signature_def.method_name == keys.PREDICT_METHOD_NAME
    inputs = {key: info.dtype for key, info in signature_def.inputs.items()}
    return inputs == {keys.CLASSIFY_INPUTS: string.as_datatype_enum} and all(
        key in allowed and allowed[key] == info.dtype for key, info in signature_def.outputs.items()
    )


def op_signature_def(op: Any, key: str) -> Any:
    """A signature whose one output names an op, as that of a SavedModel's initializer does."""
    return build_signature_def(outputs={key: build_tensor_info_from_op(op)})
