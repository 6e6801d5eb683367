"""Small helpers that programs' own layers import from `python.keras.utils` and `python.keras.engine`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from graphjit.library.keras.engine import lookup
from graphjit.library.keras.engine.calls import is_in_call, mask_of
from graphjit.library.keras.engine.code import func_dump, func_load
from graphjit.library.keras.engine.nodes import are_keras_tensors
from graphjit.library.keras.engine.specs import check_inputs
from graphjit.util import nest

__all__ = ["func_dump", "func_load"]

_GLOBAL_CUSTOM_OBJECTS = lookup.get_custom_objects()
have_all_keras_metadata = are_keras_tensors
is_in_call_context = is_in_call


def assert_input_compatibility(input_spec: Any, inputs: Any, layer_name: str) -> None:
    check_inputs(input_spec, inputs, layer_name)


def assert_no_legacy_layers(layers: Iterable[Any]) -> None:
    if names := [layer.name for layer in layers if not getattr(layer, "_keras_style", True)]:
        raise TypeError(f"The following are legacy tf.layers.Layers: {names}")


def collect_previous_mask(input_tensors: Any) -> Any:
    return nest.map_structure(mask_of, input_tensors)


def maybe_init_scope(layer: Any) -> contextlib.nullcontext[None]:
    """In graph mode, TensorFlow opens no scope either."""
    return contextlib.nullcontext()


def default(method: Any) -> Any:
    """Marks a method as one that subclasses are expected to replace."""
    method._is_default = True
    return method


def serialize_keras_class_and_config(cls_name: str, cls_config: Any) -> dict[str, Any]:
    return {"class_name": cls_name, "config": cls_config}


def class_and_config_for_serialized_keras_object(
    config: Any, module_objects: Mapping[str, Any] | None = None, custom_objects: Mapping[str, Any] | None = None,
    printable_module_name: str = "object",
) -> tuple[Any, Any]:  # fmt: skip
    if not (isinstance(config, dict) and {"class_name", "config"} <= config.keys()):
        raise ValueError(f"Improper config format: {config}")
    known = {**(module_objects or {}), **lookup.get_custom_objects(), **(custom_objects or {})}
    if config["class_name"] not in known:
        raise ValueError(f"Unknown {printable_module_name}: {config['class_name']}")
    return known[config["class_name"]], config["config"]


def validate_kwargs(
    kwargs: Iterable[str], allowed_kwargs: Any, error_message: str = "Keyword argument not understood:"
) -> None:
    for name in kwargs:
        if name not in allowed_kwargs:
            raise TypeError(error_message, name)


def check_for_unexpected_keys(name: str, input_dict: Mapping[str, Any], expected_values: Iterable[str]) -> None:
    if unknown := sorted(input_dict.keys() - set(expected_values)):
        raise ValueError(f"Unknown entries in {name} dictionary: {unknown}. The keys may be {expected_values}")


def slice_arrays(arrays: Any, start: Any = None, stop: int | None = None) -> Any:
    """Some rows of an array, or of each in a list. `start` may be a list of rows."""
    if hasattr(start, "__len__") and stop is not None:
        raise ValueError("The stop argument has to be None if the value of start is a list")
    rows = np.asarray(start).tolist() if hasattr(start, "__len__") else slice(start, stop)
    if isinstance(arrays, list):
        return [x[rows] if hasattr(x, "__getitem__") else None for x in arrays]
    return arrays[rows] if hasattr(arrays, "__getitem__") else [None]
