"""`tf.keras.Model` and `Sequential`: networks that can be trained and saved."""

from __future__ import annotations

from graphjit.library.keras.engine.sequential import Stack
from graphjit.library.keras.saving.methods import Saving
from graphjit.library.keras.training.model import Classifying, Training


class Model(Training, Saving):
    """`Model(inputs, outputs)` is the graph of layers between those tensors. A subclass defines `call` instead."""


class Sequential(Stack, Model, Classifying):
    """A model whose layers follow one another."""
