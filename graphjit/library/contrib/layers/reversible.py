"""Reversible residual blocks, and `recompute_grad`.

TensorFlow recomputes their activations for the gradient, to save memory. Here they are kept, with the same results.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.layers.base import Layer
from graphjit.library.variables import get_variable_scope, variable_scope


def recompute_grad(fn: Callable[..., Any] | None = None, use_data_dep: Any = None, tupleize_grads: bool = False) -> Any:
    """A decorator, with or without arguments. A function that takes `is_recomputing` always gets False."""
    if fn is None:
        return recompute_grad
    if "is_recomputing" not in inspect.signature(fn).parameters:
        return fn
    return functools.wraps(fn)(functools.partial(fn, is_recomputing=False))


class RevBlock(Layer):
    """Layers of `y1 = x1 + f(x2)` and `y2 = x2 + g(y1)`. `f` and `g` may be lists, of one for each layer."""

    def __init__(
        self, f: Any, g: Any, num_layers: int = 1, f_side_input: Any = None, g_side_input: Any = None,
        use_efficient_backprop: bool = True, name: Any = "revblock", **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(name=name, **kwargs)
        self.f, self.g = (given if isinstance(given, list) else [given] * num_layers for given in (f, g))
        if not len(self.f) == len(self.g) == num_layers:
            raise ValueError(f"There are {len(self.f)} and {len(self.g)} functions for {num_layers} layers")
        self.num_layers, self.f_side_input, self.g_side_input = num_layers, f_side_input or [], g_side_input or []

    def _residual(self, layer: int, which: str, x: Tensor) -> Tensor:
        functions, side = (self.f, self.f_side_input) if which == "f" else (self.g, self.g_side_input)
        with variable_scope(f"revlayer_{layer}/{which}", use_resource=True):
            return functions[layer](x, side) if side else functions[layer](x)

    def call(self, inputs: Any, forward: bool = True) -> tuple[Tensor, Tensor]:
        a, b = inputs
        for layer in range(self.num_layers)[:: 1 if forward else -1]:
            if forward:
                a += self._residual(layer, "f", b)
                b += self._residual(layer, "g", a)
            else:
                b -= self._residual(layer, "g", a)
                a -= self._residual(layer, "f", b)
        made = [x for x in get_variable_scope().global_variables() if x.name.startswith(f"{self.scope_name}/")]
        self._trainable_weights[:] = [x for x in made if x.trainable]
        self._non_trainable_weights[:] = [x for x in made if not x.trainable]
        return a, b

    def forward(self, x1: Any, x2: Any) -> tuple[Tensor, Tensor]:
        return self([x1, x2])

    def backward(self, y1: Any, y2: Any) -> tuple[Tensor, Tensor]:
        """The inputs that give these outputs."""
        return self([y1, y2], forward=False)


def rev_block(
    x1: Any, x2: Any, f: Any, g: Any, num_layers: int = 1, f_side_input: Any = None, g_side_input: Any = None,
    is_training: bool = True,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    return RevBlock(f, g, num_layers, f_side_input, g_side_input, _reuse=get_variable_scope().reuse).forward(x1, x2)
