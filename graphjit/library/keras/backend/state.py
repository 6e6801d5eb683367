"""Keras' global state: its settings, its session, and the variables of each graph."""

from __future__ import annotations

import collections
import dataclasses
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from graphjit.formats import protos
from graphjit.graph import Graph, get_default_graph, get_default_session, is_tensor, reset_default_graph
from graphjit.library import variables
from graphjit.library.control_flow import smart_cond
from graphjit.library.keras.engine import naming
from graphjit.library.keras.engine.arguments import one_of
from graphjit.library.keras.engine.phase import is_training, learning_phase, learning_phase_scope, set_learning_phase
from graphjit.runtime.session import Session
from graphjit.util import nest

__all__ = [
    "backend", "batch_get_value", "batch_set_value", "cast_to_floatx", "clear_session", "epsilon", "eval", "floatx",
    "function", "get_graph", "get_session", "get_uid", "get_value", "image_data_format", "in_test_phase",
    "in_train_phase", "learning_phase", "learning_phase_scope", "manual_variable_initialization", "reset_uids",
    "set_epsilon", "set_floatx", "set_image_data_format", "set_learning_phase", "set_session", "set_value",
    "track_variable",
]  # fmt: skip

_settings = types.SimpleNamespace(floatx="float32", epsilon=1e-7, layout="channels_last", session=None, manual=False)


@dataclasses.dataclass
class _GraphState:
    unchecked: list[Any] = dataclasses.field(default_factory=list)  # variables that may still lack a value
    uids: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)


def _state(graph: Graph | None = None) -> _GraphState:
    # Kept on the graph: it refers to the graph, so a weak dictionary would never let go of either.
    return vars(graph or get_default_graph()).setdefault("_keras_state", _GraphState())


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


def get_uid(prefix: str = "") -> int:
    _state().uids[prefix] += 1
    return _state().uids[prefix]


def reset_uids() -> None:
    _state().uids.clear()
    naming.forget_numbers()


get_graph = get_default_graph


# The learning phase


def in_train_phase(x: Any, alt: Any, training: Any = None) -> Any:
    return smart_cond(is_training(training), x if callable(x) else lambda: x, alt if callable(alt) else lambda: alt)


def in_test_phase(x: Any, alt: Any, training: Any = None) -> Any:
    return in_train_phase(alt, x, training)


# The session


def track_variable(variable: Any) -> Any:
    _state(variable.graph).unchecked.append(variable)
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
        graph = next((x.graph for x in op_input_list), get_default_graph())
        if _settings.session is None or _settings.session.graph is not graph:
            _settings.session = Session(graph=graph, config=protos.ConfigProto(allow_soft_placement=True))
        session = _settings.session
    state = _state(session.graph)
    if state.unchecked and not _settings.manual:
        with session.graph.as_default():
            ready = session.run([variables.is_variable_initialized(v) for v in state.unchecked])
        session.run([v.initializer for v, has_value in zip(state.unchecked, ready) if not has_value])
        state.unchecked = []
    return session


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


class Function:
    """Computes `outputs` from the values of `inputs`, and then runs `updates`: ops, or pairs (variable, new value).

    Each call also feeds `feed_dict` and runs `fetches`, whose values go to `fetch_callbacks`.
    """

    def __init__(
        self, inputs: Any, outputs: Any, updates: Any = None, name: str | None = None, feed_dict: Any = None,
        fetches: Any = (), options: Any = None, run_metadata: Any = None,
    ) -> None:  # fmt: skip
        self._structure, self._results = inputs, [] if outputs is None else outputs
        self.inputs, self.outputs, self.name = nest.flatten(inputs), nest.flatten(self._results), name
        with get_default_graph().control_dependencies(self.outputs[:1]):
            self._effects = [each[0].assign(each[1]) if isinstance(each, tuple) else each for each in updates or ()]
        self.feed_dict, self.fetches = feed_dict, nest.flatten(fetches)
        self.run_options, self.run_metadata = options, run_metadata
        self.fetch_callbacks: dict[Any, Callable[[Any], Any]] = {}

    def __call__(self, inputs: Any) -> Any:
        is_nested, session = nest.is_nested(self._structure), get_session(self.outputs)
        given = nest.flatten_up_to(self._structure, inputs, check_types=False) if is_nested else [inputs]
        feeds = dict(self.feed_dict or {})
        for x, value in zip(self.inputs, given):
            if hasattr(value, "tocoo"):
                entries = value.tocoo()
                value = np.stack([entries.row, entries.col], 1), entries.data, entries.shape
            if hasattr(x, "graph") and value is not None:  # a learning phase that was set is a number
                feeds[x] = session.run(value) if is_tensor(value) else value
        wanted = [self._results, self.fetches, self._effects]
        results, fetched, _ = session.run(wanted, feeds, self.run_options, self.run_metadata)
        for fetch, value in zip(self.fetches, fetched):
            if fetch in self.fetch_callbacks:
                self.fetch_callbacks[fetch](value)
        return results


def function(inputs: Any, outputs: Any, updates: Any = None, name: str | None = None, **kwargs: Any) -> Function:
    if unknown := sorted(kwargs.keys() - {"feed_dict", "fetches", "options", "run_metadata"}):
        raise ValueError(f"Invalid argument {unknown[0]!r} passed to K.function")
    return Function(inputs, outputs, updates, name, **kwargs)
