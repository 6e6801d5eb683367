"""Keras' global state: its settings, its session, and the variables of each graph."""

from __future__ import annotations

import collections
import dataclasses
import json
import os
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from graphjit.formats import protos
from graphjit.graph import Graph, get_default_graph, get_default_session, reset_default_graph
from graphjit.library import variables
from graphjit.library.control_flow import smart_cond
from graphjit.library.keras.engine import naming
from graphjit.library.keras.engine.arguments import one_of
from graphjit.library.keras.engine.phase import is_training, learning_phase, learning_phase_scope, set_learning_phase
from graphjit.runtime.session import Session

__all__ = [
    "backend", "batch_get_value", "batch_set_value", "cast_to_floatx", "clear_session", "epsilon", "eval", "floatx",
    "get_graph", "get_session", "get_uid", "get_value", "image_data_format", "in_test_phase",
    "in_train_phase", "learning_phase", "learning_phase_scope", "manual_variable_initialization", "reset_uids",
    "set_epsilon", "set_floatx", "set_image_data_format", "set_learning_phase", "set_session", "set_value",
    "track_variable",
]  # fmt: skip

_settings = types.SimpleNamespace(floatx="float32", epsilon=1e-7, layout="channels_last", session=None, manual=False)


@dataclasses.dataclass
class _GraphState:
    unchecked: list[Any] = dataclasses.field(default_factory=list)  # variables that may still lack a value
    uids: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    late_loads: dict[int, Callable[[Session], None]] = dataclasses.field(default_factory=dict)  # by their model
    has_inputs: bool = False  # whether there is a Keras Input
    searched_ops: set[Any] = dataclasses.field(default_factory=set)  # those that became layers, or follow from no Input


def graph_state(graph: Graph | None = None) -> _GraphState:
    # Kept on the graph: it refers to the graph, so a weak dictionary would never let go of either.
    held = vars(graph or get_default_graph())
    return held.get("_keras_state") or held.setdefault("_keras_state", _GraphState())


def backend() -> str:
    return "tensorflow"


def floatx() -> str:
    return _settings.floatx


def set_floatx(value: str) -> None:
    _settings.floatx = one_of(value, ("float16", "float32", "float64"), "floatx")


def cast_to_floatx(x: Any) -> np.ndarray:
    return np.asarray(x, floatx())


def epsilon() -> float:
    return _settings.epsilon


def set_epsilon(value: float) -> None:
    _settings.epsilon = value


def image_data_format() -> str:
    return _settings.layout


def set_image_data_format(data_format: str) -> None:
    _settings.layout = one_of(data_format, ("channels_last", "channels_first"), "data_format")


def keras_home() -> Path:
    return Path(os.environ.get("KERAS_HOME") or "~/.keras").expanduser()


def _read_settings() -> None:
    """As in TensorFlow, a `keras.json` that cannot be read counts as absent."""
    try:
        settings = dict(json.loads((keras_home() / "keras.json").read_bytes()))
    except (OSError, RuntimeError, TypeError, ValueError):
        return
    set_floatx(settings.get("floatx", floatx()))
    set_epsilon(settings.get("epsilon", epsilon()))
    set_image_data_format(settings.get("image_data_format", image_data_format()))


_read_settings()


def get_uid(prefix: str = "") -> int:
    graph_state().uids[prefix] += 1
    return graph_state().uids[prefix]


def reset_uids() -> None:
    graph_state().uids.clear()
    naming.forget_numbers()


get_graph = get_default_graph


# The learning phase


def in_train_phase(x: Any, alt: Any, training: Any = None) -> Any:
    return smart_cond(is_training(training), x if callable(x) else lambda: x, alt if callable(alt) else lambda: alt)


def in_test_phase(x: Any, alt: Any, training: Any = None) -> Any:
    return in_train_phase(alt, x, training)


# The session


def track_variable(variable: Any) -> Any:
    graph_state(variable.graph).unchecked.append(variable)
    vars(variable)["_keras_is_tracked"] = True
    return variable


def manual_variable_initialization(value: bool) -> None:
    _settings.manual = value


def set_session(session: Session) -> None:
    _settings.session = session


def clear_session() -> None:
    reset_default_graph()
    _settings.session = None


def get_session(op_input_list: Any = ()) -> Session:
    """The default session, or else Keras' own. Keras variables that have no value yet are initialised."""
    session = get_default_session()
    if session is None:
        graph = next((x.graph for x in op_input_list), None) or get_default_graph()
        if _settings.session is None or _settings.session.graph is not graph:
            _settings.session = Session(graph=graph, config=protos.ConfigProto(allow_soft_placement=True))
        session = _settings.session
    if graph_state(session.graph).unchecked and not _settings.manual:
        _initialize_variables(session)
    return session


def _initialize_variables(session: Session) -> None:
    state = graph_state(session.graph)
    with session.graph.as_default():
        ready = session.run([variables.is_variable_initialized(v) for v in state.unchecked])
    session.run([v.initializer for v, has_value in zip(state.unchecked, ready) if not has_value])
    state.unchecked = []
    for load in state.late_loads.values():  # a checkpoint may have values for the new variables
        load(session)


def _get_available_gpus() -> list[str]:
    return [device.name for device in get_session().list_devices() if device.device_type == "GPU"]


def batch_get_value(tensors: Any) -> list[Any]:
    return get_session(tensors).run(list(tensors)) if tensors else []


def get_value(x: Any) -> Any:
    return batch_get_value([x])[0] if hasattr(x, "graph") else x


eval = get_value


def batch_set_value(tuples: Any) -> None:
    """Assigns values to variables through their initializers, so that no ops are added."""
    pairs = list(tuples)
    if pairs:
        feeds = {variable.initializer.inputs[1]: value for variable, value in pairs}
        targets = [variable for variable, _ in pairs]
        get_session(targets).run([variable.initializer for variable in targets], feeds)


def set_value(x: Any, value: Any) -> None:
    batch_set_value([(x, value)])
