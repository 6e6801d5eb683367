"""The workloads in each library's own idiom. Each module has a function per formula, and `build(workload, variant)`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Sequence

import numpy as np


@dataclass
class Workload:
    formula: str  # the function that each module of `models` has for it, from weights and inputs to the step's result
    weights: list[np.ndarray]
    inputs: list[np.ndarray]
    optimizer: str | None = None  # "sgd" or "adam"
    learning_rate: float = 0.0
    # Arrays whose batches the steps take in turn, if each is not to get `inputs`, which is then the first batch.
    rows: list[np.ndarray] | None = None
    through_dataset: bool = False  # whether a library that has tf.data reads the rows through it
    settings: dict[str, Any] = field(default_factory=dict)  # the formula's keyword arguments
    # A real model has no `weights` here. It makes its own variables, and `real.weights` gives them values by this gain.
    gain: float = 0.0
    frozen_graph: str = ""  # the file in which graphjit leaves a real model, for a peer that reads such graphs


@dataclass
class Model:
    step: Callable[..., Any]  # takes the NumPy inputs, updates the weights, and returns the finished result on the host
    weights: Callable[[], Sequence[Any]]
    reset: Callable[[], object]  # puts the weights and the optimizer back to their initial state
    count_kernels: Callable[[], int | None] = lambda: None
    verify: Callable[[], None] = lambda: None  # raises if the model is not running the way its label says
    reads_rows: bool = False  # whether each step takes the next batch of the workload's rows by itself
    # The rest are a real model's. `movements` stands for `weights`: how far each variable has moved, by its name.
    movements: Callable[[], dict[str, np.ndarray]] = dict
    freeze: Callable[[], None] = lambda: None  # writes the workload's `frozen_graph`
    weight_bytes: int | None = None


def dense_layers(weights: Sequence[Any], x: Any, affine: Callable[..., Any], activation: Callable[..., Any]) -> Any:
    """Applies `affine(x, matrix, bias)` for each layer, with `activation` between the layers."""
    for index in range(0, len(weights), 2):
        x = affine(activation(x) if index else x, weights[index], weights[index + 1])
    return x


def affine(x: Any, matrix: Any, bias: Any) -> Any:
    return x @ matrix + bias


def product(weights: Sequence[Any], x: Any, flip_a: bool, flip_b: bool) -> Any:
    return (x.swapaxes(-1, -2) if flip_a else x) @ (weights[0].swapaxes(-1, -2) if flip_b else weights[0])


def regression(weights: Sequence[Any], x: Any, y: Any) -> Any:
    """Nothing but operators, so every library spells it alike."""
    error = weights[0] * x + weights[1] - y
    return error * error
