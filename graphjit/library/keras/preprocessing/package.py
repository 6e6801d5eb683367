"""Loads the modules of Keras-Preprocessing, once it knows which Keras it serves."""

from __future__ import annotations

import importlib.util
import types
from typing import Any

from graphjit.library.keras import backend, extra
from graphjit.library.keras.training.sequences import Sequence


def module(name: str) -> Any:
    if importlib.util.find_spec("keras_preprocessing"):
        # Its iterators take their base class from there as they are defined.
        extra.optional("keras_preprocessing").set_keras_submodules(backend, types.SimpleNamespace(Sequence=Sequence))
    return extra.optional(f"keras_preprocessing.{name}")
