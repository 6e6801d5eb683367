"""`tf.keras.regularizers`: functions from a weight to a penalty."""

from __future__ import annotations

from typing import Any

from graphjit.graph import constant
from graphjit.library.keras.engine import lookup
from graphjit.ops import math


class Regularizer:
    def __call__(self, x: Any) -> Any:
        return 0.0

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        return cls(**config)


class L1L2(Regularizer):
    """`l1 * sum(|x|) + l2 * sum(x ** 2)`. Unlike `tf.nn.l2_loss`, it does not halve the squares."""

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1, self.l2 = float(l1), float(l2)

    def __call__(self, x: Any) -> Any:
        terms = [(self.l1, math.abs), (self.l2, math.square)]
        penalties = [math.reduce_sum(weight * size(x)) for weight, size in terms if weight]
        return sum(penalties, 0.0) if penalties else constant(0.0)

    def get_config(self) -> dict[str, float]:
        return {"l1": self.l1, "l2": self.l2}


def l1(l: float = 0.01) -> L1L2:  # noqa: E741
    return L1L2(l1=l)


def l2(l: float = 0.01) -> L1L2:  # noqa: E741
    return L1L2(l2=l)


def l1_l2(l1: float = 0.01, l2: float = 0.01) -> L1L2:
    return L1L2(l1, l2)


def serialize(regularizer: Any) -> Any:
    return lookup.serialize(regularizer)


def deserialize(config: Any, custom_objects: dict[str, Any] | None = None) -> Any:
    return lookup.look_up(config, globals(), "regularizer", instantiate=True, custom_objects=custom_objects)


def get(identifier: Any) -> Any:
    return deserialize(identifier)
