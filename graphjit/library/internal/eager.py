"""The parts of `contrib.eager` and `python.eager` that also work while a graph is being built."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor
from graphjit.library.autodiff.gradient_tape import GradientTape
from graphjit.library.functions.function import function
from graphjit.ops import array
from graphjit.util import nest

_Function = Callable[..., Any]


def defun(
    func: _Function | None = None, input_signature: Sequence[Any] | None = None, autograph: bool = True,
    experimental_autograph_options: Any = None, experimental_relax_shapes: bool = False,
) -> Any:  # fmt: skip
    """`tf.function`, under its earlier name."""
    return function(func, input_signature)


def _positions(f: _Function, params: Sequence[int | str] | None, count: int) -> list[int]:
    if params is None:
        return list(range(count))
    names = list(inspect.signature(f).parameters) if any(isinstance(param, str) for param in params) else []
    return [names.index(param) if isinstance(param, str) else param for param in params]


def val_and_grad_function(f: _Function, params: Sequence[int | str] | None = None) -> _Function:
    """A function that gives `f`'s value, and its gradients for the arguments in `params`, or else for all.

    Its keyword `dy` weights the value.
    """

    def differentiated(*args: Any, dy: Any = None) -> tuple[Any, list[Any]]:
        given, positions = list(args), _positions(f, params, len(args))
        with GradientTape(watch_accessed_variables=False) as tape:
            for position in positions:
                # A copy keeps two arguments apart when they are the same tensor.
                given[position] = array.identity(convert_to_tensor(given[position]))
                tape.watch(given[position])
            value = f(*given)
        if value is None:
            raise ValueError(f"Cannot differentiate a function that returns None; did {f!r} forget to return a value?")
        weights = None if dy is None else [convert_to_tensor(x) for x in nest.flatten(dy)]
        return value, tape.gradient(nest.flatten(value), [given[position] for position in positions], weights)

    return differentiated


def implicit_val_and_grad(f: _Function) -> _Function:
    """A function that gives `f`'s value, and a (gradient, variable) pair for each trainable variable that it reads."""

    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, list[tuple[Tensor, Any]]]:
        with GradientTape() as tape:
            value = f(*args, **kwargs)
        if value is None:
            raise ValueError(f"Cannot differentiate a function that returns None; did {f!r} forget to return a value?")
        if not (variables := list(tape.watched_variables())):
            raise ValueError(f"No trainable variables were accessed by {f!r}; only resource variables count")
        return value, list(zip(tape.gradient(value, variables), variables))

    return differentiated


def _without_value(differentiated: _Function) -> _Function:
    return functools.wraps(differentiated)(lambda *args, **kwargs: differentiated(*args, **kwargs)[1])


def gradients_function(f: _Function, params: Sequence[int | str] | None = None) -> _Function:
    return _without_value(val_and_grad_function(f, params))


def implicit_grad(f: _Function) -> _Function:
    return _without_value(implicit_val_and_grad(f))
