"""Makes the function that goes with a layer's class, such as `dense` for `Dense`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from graphjit.graph import graph_of
from graphjit.library.keras.engine import naming
from graphjit.library.layers.base import Layer


def as_function(layer_class: type[Layer], shares_variables: bool = True) -> Callable[..., Any]:
    """The function that makes a layer and calls it once. It takes `inputs`, the class's arguments, and `reuse`."""
    keyword = inspect.Parameter.POSITIONAL_OR_KEYWORD
    own = [p for p in inspect.signature(layer_class).parameters.values() if p.kind is keyword]
    reuse = [inspect.Parameter("reuse", keyword, default=None)] * shares_variables
    signature = inspect.Signature([inspect.Parameter("inputs", keyword), *own, *reuse])

    def function(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs).arguments
        inputs = arguments.pop("inputs")
        if shares_variables:  # the name is then the scope's, exactly
            arguments.update(_scope=arguments.get("name"), _reuse=arguments.pop("reuse", None))
        with graph_of([inputs]).as_default():
            return layer_class(**arguments)(inputs)

    function.__name__ = function.__qualname__ = naming.snake_case(layer_class.__name__)
    function.__doc__, function.__signature__ = layer_class.__doc__, signature  # type: ignore[attr-defined]
    return function
