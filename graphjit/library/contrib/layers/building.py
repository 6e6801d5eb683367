"""The steps that slim's layers share. `given` is always the dict of a layer function's arguments.

Most of them wrap a `tf.layers` class, whose variables become model variables under slim's names.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from graphjit.graph import convert_to_tensor, name_scope
from graphjit.library.contrib.framework.variables import add_once, model_variable
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.initializers import xavier_initializer
from graphjit.library.layers.base import Layer
from graphjit.library.variables import VariableScope, variable_scope
from graphjit.library.variables.initializers import Ones, Zeros

Given = Mapping[str, Any]
XAVIER, ZEROS, ONES = xavier_initializer(), Zeros(), Ones()
_SLIM_NAMES = {
    "kernel": "weights",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
    "bias": "biases",
}
_UNSUPPORTED_BY_MODEL_VARIABLE = ("reuse", "validate_shape", "constraint")


def _get_model_variable(names: Mapping[str, str], getter: Any, name: str, **options: Any) -> Any:
    scope, slash, own = name.rpartition("/")
    options = {key: value for key, value in options.items() if key not in _UNSUPPORTED_BY_MODEL_VARIABLE}
    return model_variable(scope + slash + names.get(own, own), custom_getter=getter, **options)


def model_scope(given: Given, default_name: str, renames: bool = True) -> variable_scope:
    """The layer's scope, in which every variable is a model variable."""
    getter = functools.partial(_get_model_variable, _SLIM_NAMES if renames else {})
    return variable_scope(given["scope"], default_name, [given["inputs"]], custom_getter=getter, reuse=given["reuse"])


def channel_order(data_format: str | None, allowed: tuple[str | None, ...]) -> str:
    """The data_format as `tf.layers` spells it."""
    if data_format not in allowed:
        raise ValueError(
            f"data_format has to be either {' or '.join(sorted(filter(None, allowed)))}, not {data_format!r}"
        )
    return "channels_first" if data_format and data_format.startswith("NC") else "channels_last"


def parameter(given: Given, name: str, shape: Any, dtype: Any, initializer: Any, role: str = "", **options: Any) -> Any:
    """A model variable, in the collections and with the initializer that the arguments give to its role or name."""
    return model_variable(
        name, shape, dtype, initializer=(given.get("param_initializers") or {}).get(name, initializer),
        collections=utils.get_variable_collections(given["variables_collections"], role or name),
        **{"trainable": given["trainable"], **options},
    )  # fmt: skip


def regularizer_in(scope: VariableScope, name: str, regularizer: Any) -> Any:
    """Puts a layer's penalty under its name scope, where programs with several towers or networks look for it."""

    def scoped(weights: Any) -> Any:
        with name_scope(f"{scope.original_name_scope}{name}/Regularizer/"):
            return regularizer(weights)

    return scoped if callable(regularizer) else regularizer


def collect_variables(given: Given, role: str, *variables: Any) -> None:
    for collection in utils.get_variable_collections(given["variables_collections"], role) or ():
        for variable in variables:
            if variable is not None:
                add_once(collection, variable)


def has_biases(given: Given) -> bool:
    """A normalizer takes the place of the biases."""
    return given["normalizer_fn"] is None and given["biases_initializer"] is not None


def finish(given: Given, scope: VariableScope, outputs: Any) -> Any:
    """Applies the normalizer and the activation, and collects the result under the scope's name."""
    if given.get("normalizer_fn") is not None:
        outputs = given["normalizer_fn"](outputs, **(given["normalizer_params"] or {}))
    if given["activation_fn"] is not None:
        outputs = given["activation_fn"](outputs)
    return utils.collect_named_outputs(given["outputs_collections"], scope.name, outputs)


def affine(
    given: Given, default_name: str, make_layer: Callable[..., Layer], kernels: tuple[str, ...] = ("kernel",)
) -> Any:
    """Applies a layer with weights and biases. `make_layer` also gets the input; `kernels` name its weights."""
    with model_scope(given, default_name) as scope:
        inputs = convert_to_tensor(given["inputs"])
        options = {
            "bias_initializer": given["biases_initializer"],
            "bias_regularizer": regularizer_in(scope, "bias", given["biases_regularizer"]),
        }
        for kernel in kernels:
            role = kernel.removesuffix("_kernel")
            options[f"{role}_initializer"] = given.get(f"{role}_initializer") or given["weights_initializer"]
            options[f"{role}_regularizer"] = regularizer_in(scope, kernel, given["weights_regularizer"])
        layer: Any = make_layer(
            inputs, use_bias=has_biases(given), trainable=given["trainable"], name=scope.name, dtype=inputs.dtype,
            _scope=scope, _reuse=given["reuse"], **options,
        )  # fmt: skip
        outputs = layer(inputs)
        collect_variables(given, "weights", *(getattr(layer, kernel) for kernel in kernels))
        collect_variables(given, "biases", layer.bias)
        return finish(given, scope, outputs)
