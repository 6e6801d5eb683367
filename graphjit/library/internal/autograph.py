"""AutoGraph's decorators, without its rewriting of Python.

Libraries apply them as they are imported. The function then runs as plain Python. That builds the same graph unless it
branches or loops on a tensor, which raises a TypeError.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])
# How Tensor refuses to be a condition or to be looped over.
_REFUSAL = "has no value until it is run"


def to_graph(
    entity: Callable[..., Any], recursive: bool = True, arg_values: Any = None, arg_types: Any = None,
    experimental_optional_features: Any = None,
) -> Callable[..., Any]:  # fmt: skip
    if not callable(entity):
        raise ValueError(f"to_graph takes a function or a class, not {entity!r}")
    if isinstance(entity, type):
        return entity

    @functools.wraps(entity)
    def plain(*args: Any, **kwargs: Any) -> Any:
        try:
            return entity(*args, **kwargs)
        except TypeError as error:
            if _REFUSAL in str(error):
                error.add_note("graphjit has no AutoGraph: write this with tf.cond or tf.while_loop.")
            raise

    return plain


def convert(recursive: bool = False, optional_features: Any = None) -> Callable[..., Any]:
    return to_graph


def do_not_convert(run_as: Any = None, return_dtypes: Any = None) -> Callable[[_Function], _Function]:
    if run_as is not None or return_dtypes is not None:
        raise NotImplementedError("do_not_convert takes no arguments in graphjit; to run Python in a step, use py_func")
    return lambda function: function


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Has no effect, since nothing is converted."""
