"""Turns a program's data into the feeds of a model's steps, and builds those steps."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from graphjit.graph import Graph, Operation, as_dtype, convert_to_tensor, is_tensor, name_scope
from graphjit.library.keras import backend
from graphjit.library.keras.callbacks.base import PREDICT, TEST, TRAIN
from graphjit.library.keras.metrics import Metric
from graphjit.library.keras.training import arrays
from graphjit.library.keras.training.compiled import Compiled, Layout, Objective
from graphjit.util import logs

_TRAINING = np.array(True)


class Data(NamedTuple):
    """Checked arrays or tensors, in the order of a step's inputs."""

    values: list[Any]
    layout: Layout


def _placeholder_like(data: Any, name: str, makes_floats: bool) -> Any:
    shape = arrays.shape_of(data)
    dtype: Any = data.dtype if hasattr(data, "dtype") else np.asarray(data.values).dtype
    dtype = dtype.base_dtype if is_tensor(data) else as_dtype(object if dtype.kind in "SU" else dtype)
    is_float = dtype.is_floating or (makes_floats and (dtype.is_integer or dtype.is_bool))
    sizes = None if shape is None else (None, *(shape[1:] or [1]))
    return backend.placeholder(sizes, dtype=None if is_float else dtype, sparse=hasattr(data, "dense_shape"), name=name)


def set_inputs_like(model: Any, x: Any, is_from_dataset: bool) -> None:
    """Builds a model that has no inputs yet. As in TensorFlow, a dataset's integers become floats."""
    if x is None:
        raise ValueError(f"Model {model.name} has no inputs yet, so it needs data to be built from")
    has_columns = any(getattr(layer, "_is_feature_layer", False) for layer in model.layers)
    if isinstance(x, Mapping) and type(model).__name__ == "Sequential" and not has_columns:
        raise ValueError(
            "Passing a dictionary input to a Sequential Model which doesn't have FeatureLayer as the first layer is an "
            "error: pass an array, or begin with DenseFeatures"
        )
    given = x if isinstance(x, Mapping) else {f"input_{i + 1}": v for i, v in enumerate(arrays.as_list(x, None))}
    made = {k: _placeholder_like(arrays.as_array(v), k, is_from_dataset and not has_columns) for k, v in given.items()}
    model._set_inputs(made if isinstance(x, Mapping) else list(made.values()))


def _fixed_batch_size(layer: Any) -> int | None:
    while getattr(layer, "_layers", None) and hasattr(layer, "inputs"):
        layer = layer._layers[0]
    size = (getattr(layer, "_batch_input_shape", None) or [None])[0]
    return getattr(size, "value", size)


class Steps:
    """Serves one model until it is compiled again or changes its outputs. The functions are the model's attributes."""

    def __init__(self, model: Any, compiled: Compiled | None) -> None:
        self.model, self.compiled = model, compiled
        self.graph: Graph = model.inputs[0].graph
        self.fixed_batch_size = _fixed_batch_size(model)
        self.is_stateful = bool(self.fixed_batch_size and model.stateful)
        self._follow_inputs()

    def _follow_inputs(self) -> None:
        model, compiled = self.model, self.compiled
        self.outputs = list(model.outputs)
        self._inputs, self._names = model._feed_inputs, model._feed_input_names
        self._shapes = [arrays.shape_of(x) for x in self._inputs]
        self._functions: dict[tuple[str, Layout], Any] = {}
        self._layouts = dict.fromkeys((TRAIN, TEST), () if compiled is None else compiled.usual_layout)
        self._resets: list[Callable[[], Any]] | None = None
        self.objective: Objective | None = None
        self.phase: list[np.ndarray] = []  # what a training step is fed after the data
        model.train_function = model.test_function = model.predict_function = None
        if compiled is not None:
            self._use(compiled.objective(compiled.usual_layout))

    # Data

    def inputs(self, x: Any) -> list[Any]:
        given = [*map(arrays.as_column, arrays.in_order(x, self._names, "input"), self._shapes)]
        if not all(map(arrays.fits, map(arrays.shape_of, given), self._shapes)):
            if not self.model._is_graph_network:
                self._widen(given, isinstance(x, Mapping))
            for each in zip(given, self._names, self._shapes):
                arrays.check_input(*each)
        return given

    def _widen(self, given: list[Any], is_dict: bool) -> None:
        """A subclassed model took its shapes from its first batch, but TensorFlow lets later ones have other sizes."""
        model, found = self.model, map(arrays.shape_of, given)
        pairs = [(old, new) for old, new in zip(self._shapes, found) if old and new and len(old) == len(new)]
        if len(pairs) != len(model.inputs):
            return
        shapes = [[a if a == b else None for a, b in zip(*pair)] for pair in pairs]
        before, model.inputs = model.inputs, None
        with self.graph.as_default():
            with contextlib.suppress(ValueError, TypeError):  # The layers need the sizes, so the data is at fault.
                wider = [backend.placeholder(shape, dtype=x.dtype) for shape, x in zip(shapes, before)]
                model._set_inputs(dict(zip(self._names, wider)) if is_dict else wider)
            if model.inputs is None:
                model.inputs = before
                return
            if self.compiled is not None:
                self.compiled.follow_outputs()
            self._follow_inputs()

    def data(self, x: Any, y: Any, sample_weight: Any = None, class_weight: Any = None) -> Data:
        assert self.compiled is not None
        inputs, outputs, names = self.inputs(x), self.compiled.fed, self.compiled.fed_names
        targets = [arrays.as_column(target, None) for target in arrays.in_order(y, names, "target")]
        by_sample = arrays.for_each_output(sample_weight, names, "sample_weight")
        by_class = arrays.for_each_output(class_weight, names, "class_weight")
        values, layout = [], []
        for output, target, samples, classes in zip(outputs, targets, by_sample, by_class):
            if self.model._is_graph_network:
                output.check_target(target)
            if (weights := arrays.weights_for(target, samples, classes, output.is_temporal)) is not None:
                values.append(weights)
            shape = arrays.shape_of(target)
            is_usual = shape is None or output.target.shape.rank is None
            layout.append((output.target.shape.rank if is_usual else len(shape or ()), weights is not None))
        arrays.check_row_counts(inputs, targets, values)
        return Data(inputs + targets + values, tuple(layout))

    # Functions

    def _use(self, objective: Objective) -> None:
        if objective is not self.objective:  # A program may have replaced the loss since.
            self.objective, self.model.total_loss = objective, objective.total_loss

    def function(self, mode: str, layout: Layout | None = None) -> Any:
        """The model's `train_function`, `test_function` or `predict_function`. The default layout is the last."""
        attribute = f"{mode}_function"
        current, last = getattr(self.model, attribute), self._layouts.get(mode, ())
        layout = last if layout is None else layout
        if current is not None and layout == last:
            return current
        if current is None:
            self._functions = {key: each for key, each in self._functions.items() if key[0] != mode}
        if (mode, layout) not in self._functions:
            with self.graph.as_default():
                self._functions[mode, layout] = self._build(mode, layout)
        made = self._functions[mode, layout]
        if hasattr(current, "fetch_callbacks"):  # What callbacks have added holds for every layout.
            made.fetches, made.fetch_callbacks = current.fetches, current.fetch_callbacks
        self._layouts[mode] = layout
        setattr(self.model, attribute, made)
        return made

    def _build(self, mode: str, layout: Layout) -> Any:
        model, inputs = self.model, list(self._inputs)
        updates: list[Operation] = model.get_updates_for(None) + model.get_updates_for(model.inputs)
        if mode != TRAIN:
            carried = set(model.state_updates)
            updates = [update for update in updates if update in carried]
        if mode == PREDICT:  # An output may be an object that stands for a tensor, such as a distribution.
            outputs = [y if backend.is_sparse(y) else convert_to_tensor(y) for y in self.outputs]
        else:
            assert self.compiled is not None
            self._use(objective := self.compiled.objective(layout))
            inputs += objective.targets + [weights for weights in objective.weights if weights is not None]
            outputs = [model.total_loss, *objective.figures, *model._added_figures().values()]
            self._resets = None
        if mode == TRAIN:
            weights = model._collected_trainable_weights
            if len(weights) != len(model.trainable_weights):
                logs.log_first_n(logs.WARN, "Changing `trainable` has no effect until the model is compiled again.", 1)
            with name_scope("training"):
                updates += model.optimizer.get_updates(loss=model.total_loss, params=weights)
            phase = [each for each in [backend.learning_phase()] if is_tensor(each)]
            inputs, self.phase = inputs + phase, [_TRAINING] * len(phase)
        return backend.function(inputs, outputs, updates, f"{mode}_function", **model._function_kwargs or {})

    def reset_metrics(self) -> None:
        """The metrics that merely go back to zero share one run, since `train_on_batch` does this for each batch."""
        if self._resets is None:
            losses = [output.mean_loss for output in self.compiled.outputs] if self.compiled else []
            metrics = [each for each in self.model.metrics + losses if each is not None]
            plain = [each for each in metrics if type(each).reset_states is Metric.reset_states]
            self._resets = [each.reset_states for each in metrics if each not in plain]
            if zeros := [(v, np.zeros(v.shape.as_list(), v.dtype.numpy)) for each in plain for v in each.variables]:
                self._resets.append(lambda: backend.batch_set_value(zeros))
        for reset in self._resets:
            reset()
