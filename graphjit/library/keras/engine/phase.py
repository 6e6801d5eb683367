"""Each graph's learning phase, which a layer follows when its `training` is None."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from graphjit.graph import get_default_graph, init_scope, is_tensor, name_scope
from graphjit.ops import array, math

# Kept on the graph: the phase refers to the graph, so a weak dictionary would never let go of either.
_KEY = "_learning_phase"


def learning_phase() -> Any:
    """The 0 or 1 that was set, or else a bool tensor that is false unless it is fed."""
    held = vars(get_default_graph())
    if held.get(_KEY) is None:
        with init_scope(), name_scope(""):
            held[_KEY] = array.placeholder_with_default(False, (), "keras_learning_phase")
    return held[_KEY]


def set_learning_phase(value: Any) -> None:
    if value not in (0, 1):
        raise ValueError(f"The learning phase must be 0 or 1, not {value!r}")
    vars(get_default_graph())[_KEY] = value


@contextlib.contextmanager
def learning_phase_scope(value: Any) -> Iterator[None]:
    held = vars(get_default_graph())
    before = held.get(_KEY)
    set_learning_phase(value)
    try:
        yield
    finally:
        held[_KEY] = before


def is_training(training: Any) -> Any:
    """A layer's `training` argument as a bool or a bool tensor. None stands for the learning phase."""
    training = learning_phase() if training is None else training
    if not is_tensor(training):
        return bool(training)
    return training if training.dtype.is_bool else math.cast(training, "bool")
