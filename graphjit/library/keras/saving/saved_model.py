"""A Keras model as a SavedModel: a graph to serve, and for a compiled model, graphs to train and to evaluate."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from graphjit.formats.files import file_errors
from graphjit.graph import Graph, GraphKeys
from graphjit.library.estimator.export import EvalOutput, PredictOutput, TrainOutput
from graphjit.library.keras import backend, optimizers
from graphjit.library.keras.cloning import clone_and_build_model
from graphjit.library.keras.engine.nodes import only
from graphjit.library.keras.models import Sequential
from graphjit.library.keras.saving.model_config import model_from_json
from graphjit.library.keras.saving.saving_utils import extract_model_metrics
from graphjit.library.saved_model.builder import _SavedModelBuilder
from graphjit.library.tracking.base import is_trackable
from graphjit.library.tracking.object_graph import ObjectGraph, SaveableCache
from graphjit.library.train.saver import Saver
from graphjit.library.variables import variables_initializer
from graphjit.runtime.session import Session
from graphjit.util import logs, nest

_CONFIG, _WEIGHTS = os.path.join("assets", "saved_model.json"), os.path.join("variables", "variables")


def export_saved_model(
    model: Any, saved_model_path: Any, custom_objects: dict[str, Any] | None = None, as_text: bool = False,
    input_signature: Any = None, serving_only: bool = False,
) -> None:  # fmt: skip
    """The graphs have the tags "serve", "train" and "eval". `input_signature` has a TensorSpec for each input."""
    has_config = model._is_graph_network or isinstance(model, Sequential)
    if not (has_config or serving_only):
        raise NotImplementedError("Subclassed models can only be exported for serving. Set serving_only=True")
    if not model.built:
        raise ValueError(f"Weights for {'sequential ' * has_config}model have not yet been created: call {model.name}")
    tags, optimizer_config = ["serve"], None
    if model.optimizer and not serving_only:
        if is_trackable(model.optimizer):
            tags[:0] = "train", "eval"
            optimizer_config = (
                None if isinstance(model.optimizer, optimizers.TFOptimizer) else model.optimizer.get_config()
            )
        else:
            logs.warning("The state of %s cannot be exported, so there is only the serving graph", model.optimizer)
    folder, config = os.fsdecode(saved_model_path), model.to_json() if has_config else None
    builder, weights = _SavedModelBuilder(folder), os.path.join(folder, _WEIGHTS)
    model.save_weights(weights)
    builder._has_saved_variables = True
    for tag in tags:
        # A default session keeps Keras' own, which has the model's weights, from being replaced.
        with Graph().as_default(), Session(), backend.learning_phase_scope(int(tag == "train")):
            inputs = _placeholders(input_signature or (None if has_config else model.inputs))
            clone = clone_and_build_model(
                model, inputs, None, custom_objects, tag != "serve", True, None, optimizer_config
            )
            _add_graph(builder, clone, tag, weights, is_first=tag == tags[0])
    builder.save(as_text)
    if config is not None:
        with file_errors(path := Path(folder, _CONFIG)):
            path.parent.mkdir(exist_ok=True)
            path.write_text(config)


def _placeholders(specs: Any) -> Any:
    def like(spec: Any) -> Any:
        return backend.placeholder(spec.shape, dtype=spec.dtype, name=None if hasattr(spec, "op") else spec.name)

    return None if specs is None else only(nest.map_structure(like, specs))


def _add_graph(builder: _SavedModelBuilder, model: Any, tag: str, weights: str, is_first: bool) -> None:
    graph, train_op = model.outputs[0].graph, None
    inputs, outputs = dict(zip(model.input_names, model.inputs)), dict(zip(model.output_names, model.outputs))
    if tag == "serve":
        signatures = {"serving_default": PredictOutput(outputs).as_signature_def(inputs)}
    else:
        graph.add_to_collection(GraphKeys.GLOBAL_STEP, model.optimizer.iterations)
        if tag == "train":
            model._make_train_function()
            train_op = model.train_function.updates_op
        inputs |= {target.op.name: target for target in model._targets}
        metrics = {name: (x.result(), x.updates[0]) for name, x in (extract_model_metrics(model) or {}).items()}
        output = (TrainOutput if tag == "train" else EvalOutput)(model.total_loss, outputs, metrics or None)
        signatures = {tag: output.as_signature_def(inputs)}
    graph.get_collection_ref(GraphKeys.UPDATE_OPS).extend(model.state_updates)
    model.load_weights(weights)
    if is_first:  # it may have variables that the original has not made yet, such as the optimizer's
        model.save_weights(weights)
    saveables, _ = ObjectGraph(model).serialize(SaveableCache())
    local = [variable for metric in model.metrics for variable in metric.weights]
    local += [state for layer in model._family() for state in nest.flatten(getattr(layer, "_keras_states", []))]
    graph.get_collection_ref(GraphKeys.LOCAL_VARIABLES).extend(local)
    saver = Saver(saveables, allow_empty=True)
    builder.add_meta_graph([tag], signatures, init_op=variables_initializer(local), train_op=train_op, saver=saver)


def load_from_saved_model(
    saved_model_path: Any, custom_objects: dict[str, Any] | None = None, *, allow_code: bool = False
) -> Any:
    """The model that `export_saved_model` wrote, with its weights but not compiled."""
    folder = os.fsdecode(saved_model_path)
    with file_errors(path := Path(folder, _CONFIG)):
        config = path.read_bytes()
    model = model_from_json(config, custom_objects, allow_code=allow_code)
    model.load_weights(os.path.join(folder, _WEIGHTS))
    return model
