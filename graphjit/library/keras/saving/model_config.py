"""A model's layers and their connections as JSON or YAML text, without its weights."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphjit.graph import Dimension, DType, TensorShape
from graphjit.library.keras import __version__, backend, extra
from graphjit.library.keras.engine import code, configs

_Objects = Mapping[str, Any] | None


def get_json_type(obj: Any) -> Any:
    """The plain form of what `json` cannot write itself."""
    if hasattr(obj, "get_config") and not isinstance(obj, type):
        return configs.serialize(obj)
    if isinstance(obj, np.ndarray | np.generic):
        return obj.tolist()
    if callable(obj) and hasattr(obj, "__name__"):
        return obj.__name__
    if isinstance(obj, TensorShape):
        return obj.as_list()
    if isinstance(obj, Dimension | DType):
        return obj.name if isinstance(obj, DType) else obj.value
    if isinstance(obj, Mapping):
        return dict(obj)
    raise TypeError(f"Not JSON Serializable: {obj!r}")


def described(model: Any) -> dict[str, Any]:
    return configs.serialize(model) | {"keras_version": __version__, "backend": backend.backend()}


def to_json(value: Any, **options: Any) -> str:
    return json.dumps(value, default=get_json_type, **options)


def to_yaml(value: Any, **options: Any) -> str:
    return extra.required("yaml", "to_yaml").safe_dump(json.loads(to_json(value)), **options)


def model_from_config(config: Any, custom_objects: _Objects = None, *, allow_code: bool = False) -> Any:
    """A new model, not compiled. With `allow_code`, the bytecode of its Lambda layers may run."""
    if isinstance(config, list):
        raise TypeError("`model_from_config` expects a dictionary, not a list. For that, use `Sequential.from_config`")
    with code.allowing(allow_code):
        return configs.deserialize(config, custom_objects)


def model_from_json(json_string: str | bytes, custom_objects: _Objects = None, *, allow_code: bool = False) -> Any:
    return model_from_config(json.loads(json_string), custom_objects, allow_code=allow_code)


def model_from_yaml(yaml_string: Any, custom_objects: _Objects = None, *, allow_code: bool = False) -> Any:
    """Reads plain data, and the tuples and wrapped lists that TensorFlow writes. No other object is made."""
    yaml = extra.required("yaml", "model_from_yaml")
    loader: Any = type("ConfigLoader", (yaml.SafeLoader,), {})
    python = "tag:yaml.org,2002:python"
    loader.add_constructor(f"{python}/tuple", lambda self, node: tuple(self.construct_sequence(node, deep=True)))
    loader.add_constructor(f"{python}/unicode", loader.construct_yaml_str)
    loader.add_constructor(
        f"{python}/object/apply:tensorflow.python.training.tracking.data_structures._ListWrapper",
        lambda self, node: self.construct_sequence(node, deep=True)[0],
    )
    try:
        config = yaml.load(yaml_string, loader)
    except yaml.YAMLError as error:
        raise ValueError(f"The text is not a model's config in plain YAML: {error}") from None
    return model_from_config(config, custom_objects, allow_code=allow_code)
