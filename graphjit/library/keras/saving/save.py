"""A whole model in one HDF5 file: its config, its weights, how it was compiled and its optimizer's state."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from graphjit.library.keras import backend, losses, metrics, optimizers
from graphjit.library.keras.backend.state import graph_state
from graphjit.library.keras.engine import configs, lookup
from graphjit.library.keras.engine.sequential import Stack
from graphjit.library.keras.engine.summary import count_params
from graphjit.library.keras.saving import hdf5, model_config, weights
from graphjit.util import logs

_MOST_STATE_GROWTH = 4  # standalone Keras lists some arrays that this optimizer does not have


def may_write(path: Any, overwrite: bool) -> bool:
    return overwrite or not (hdf5.is_path(path) and os.path.isfile(path)) or hdf5.ask_to_proceed_with_overwrite(path)


def save_model(
    model: Any, filepath: Any, overwrite: bool = True, include_optimizer: bool = True, save_format: str | None = None
) -> None:
    """`filepath` may also be an open `h5py.File`."""
    if save_format == "tf":
        raise NotImplementedError(
            "Saving the model as SavedModel is not supported in TensorFlow 1.X graph mode. Use save_format='h5', or "
            "tf.keras.experimental.export_saved_model"
        )
    if not (model._is_graph_network or isinstance(model, Stack)):
        raise NotImplementedError(
            "Saving the model to HDF5 format requires the model to be a Functional model or a Sequential model, since "
            "the code of a subclass cannot be saved. Use save_weights"
        )
    save_model_to_hdf5(model, filepath, overwrite, include_optimizer)


def save_model_to_hdf5(model: Any, filepath: Any, overwrite: bool = True, include_optimizer: bool = True) -> None:
    if not may_write(filepath, overwrite):
        return
    optimizer = model.optimizer if include_optimizer else None
    if isinstance(optimizer, optimizers.TFOptimizer):
        logs.warning("An optimizer of tf.train cannot be saved with a model. Compile the model again after loading it")
        optimizer = None
    with hdf5.writing(filepath) as file:
        weights.write_origin(file)
        file.attrs["model_config"] = model_config.to_json(configs.serialize(model)).encode()
        weights.save_weights_to_hdf5_group(file.create_group("model_weights"), model.layers)
        if optimizer:
            file.attrs["training_config"] = model_config.to_json(_training_config(model)).encode()
            save_optimizer_weights_to_hdf5_group(file, optimizer)


def _training_config(model: Any) -> dict[str, Any]:
    return {
        "optimizer_config": configs.serialize(model.optimizer), "loss": model.loss, "metrics": model._compile_metrics,
        "weighted_metrics": model._compile_weighted_metrics, "sample_weight_mode": model.sample_weight_mode,
        "loss_weights": model.loss_weights,
    }  # fmt: skip


def save_optimizer_weights_to_hdf5_group(hdf5_group: Any, optimizer: Any) -> None:
    if state := optimizer.weights:
        group = hdf5_group.create_group("optimizer_weights")
        hdf5.write_weights(group, [weight.name for weight in state], backend.batch_get_value(state))


def load_optimizer_weights_from_hdf5_group(hdf5_group: Any) -> list[Any]:
    with hdf5.watching(hdf5_group, "the optimizer's state"):
        return hdf5.weight_datasets(hdf5.member(hdf5_group, "optimizer_weights"))


def _stored_config(file: Any, name: str) -> Any:
    with hdf5.watching(file, f"its {name}"):
        return None if (text := hdf5.text(file, name)) is None else json.loads(text)


@contextlib.contextmanager
def _blaming(file: Any, step: str) -> Iterator[None]:
    """A config goes through every layer's constructor, so a bad one can raise anything."""
    try:
        yield
    except Exception as error:
        place = f"layer {error.layer_name}" if hasattr(error, "layer_name") else step
        cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        advice = ". Give it in custom_objects" if str(error).startswith("Unknown ") else ""
        raise ValueError(f"Cannot load {file.file.filename}, at {place}: {cause}{advice}") from error


def load_model(
    filepath: Any, custom_objects: Mapping[str, Any] | None = None, compile: bool = True, *, allow_code: bool = False
) -> Any:
    """The model that `save_model` wrote. With `allow_code`, the bytecode of its Lambda layers may run."""
    state = graph_state()
    earlier = {id(variable) for variable in state.unchecked}
    with hdf5.reading(filepath) as file:
        if (config := _stored_config(file, "model_config")) is None:
            raise ValueError(f"No model found in {file.file.filename}. If it has only weights, use load_weights")
        try:
            with _blaming(file, "its config"):
                model = model_config.model_from_config(config, custom_objects, allow_code=allow_code)
                layers = model.layers
            with hdf5.watching(file, "its weights"):
                group = hdf5.member(file, "model_weights")
            weights.load_weights_from_hdf5_group(group, layers)
        except BaseException:
            # Keras' session would initialise the lost model's variables, at whatever sizes the file claimed.
            state.unchecked = [variable for variable in state.unchecked if id(variable) in earlier]
            raise
        if compile:
            _compile(model, file, custom_objects or {})
    return model


load_model_from_hdf5 = load_model


def _revived(value: Any, deserialize: Callable[[Any], Any]) -> Any:
    """The losses or metrics of a config, as `compile` takes them."""
    if isinstance(value, list):
        return [_revived(item, deserialize) for item in value]
    if isinstance(value, dict):
        is_object = value.keys() == {"class_name", "config"}
        return deserialize(value) if is_object else {key: _revived(item, deserialize) for key, item in value.items()}
    return lookup.get_custom_objects().get(value, value)


def _compile(model: Any, file: Any, custom_objects: Mapping[str, Any]) -> None:
    if (config := _stored_config(file, "training_config")) is None:
        logs.warning("%s has no training configuration, so the model is not compiled", file.file.filename)
        return
    with (
        _blaming(file, "its training configuration, which compile=False skips"),
        lookup.CustomObjectScope(custom_objects),
    ):
        model.compile(
            optimizers.deserialize(config["optimizer_config"]), _revived(config["loss"], losses.deserialize),
            _revived(config["metrics"], metrics.deserialize), config["loss_weights"], config["sample_weight_mode"],
            _revived(config.get("weighted_metrics"), metrics.deserialize),
        )  # fmt: skip
        with hdf5.watching(file, "the optimizer's state"):
            has_state = "optimizer_weights" in file
        if has_state and model._is_graph_network:
            model._make_train_function()
    if has_state and not (model._is_graph_network and _restore_optimizer(model.optimizer, file)):
        logs.warning("The optimizer's state in %s does not fit the model, so it starts afresh", file.file.filename)


def _restore_optimizer(optimizer: Any, file: Any) -> bool:
    datasets = load_optimizer_weights_from_hdf5_group(file)
    if sum(dataset.size for dataset in datasets) > _MOST_STATE_GROWTH * count_params(optimizer.weights):
        return False
    with hdf5.watching(file, "the optimizer's state"):
        values = [np.asarray(dataset[()]) for dataset in datasets]
    try:
        optimizer.set_weights(values)
    except ValueError:
        return False
    return True
