"""The workloads in each library's own idiom. Each module has a function per formula, and `build(workload, variant)`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Sequence


@dataclass
class Model:
    step: Callable[..., Any]  # takes the NumPy inputs, updates the weights, and returns the finished result on the host
    weights: Callable[[], Sequence[Any]]
    reset: Callable[[], object]  # puts the weights and the optimizer back to their initial state
    count_kernels: Callable[[], int | None] = lambda: None
    verify: Callable[[], None] = lambda: None  # raises if the model is not running the way its label says
    reads_rows: bool = False  # whether each step takes the next batch of the workload's rows by itself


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
