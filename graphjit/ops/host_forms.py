"""Marks the host functions that a dataset may call once for many elements, even if those differ in shape.

Such a function has no effect, and gives the same results whenever it is called.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The values of all elements' results end to end, and their shape, in which a size is a number or one for each element.
Joined = tuple[np.ndarray, Sequence[int | np.ndarray]]


def elementwise(function: _Function, position: int = 0) -> _Function:
    """Each value of its results follows from the value in the same place of that argument, which may have any shape."""
    vars(function)["elementwise_in"] = position
    return function


def with_joined_form(function: _Function, joined: Callable[..., Sequence[Joined]]) -> _Function:
    """`joined` takes the first argument's values for all elements end to end, how many each has, and the other ones."""
    vars(function)["joined_form"] = joined
    return function
