"""`tf.custom_gradient`: a function's results pass through an IdentityN op that carries the user's gradient."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import GraphKeys, Operation, Tensor, build, convert_to_tensor, graph_of, resource
from graphjit.library.autodiff.paths import producers, reachable
from graphjit.util import nest


def variables_read(results: Sequence[Tensor], since: int) -> list[Any]:
    """The trainable resource variables that `results` depend on through ops made after version `since` of the graph."""
    ops = reachable((result.op for result in results), producers, lambda op: op._id > since)
    handles = {tensor for op in ops for tensor in op.inputs if tensor.dtype is resource}
    if not handles:
        return []
    trainable = results[0].graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
    return [variable for variable in dict.fromkeys(trainable) if variable._gradient_target in handles]


def _takes_variables(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters
    return "variables" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def custom_gradient(f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates `f(*args)`, which returns `(result, grad_fn)`, into a function that returns the result alone.

    `grad_fn` takes a gradient for each tensor of the result and returns one for each argument. If `f` reads trainable
    resource variables, it also gets `variables=`, and returns `(argument gradients, variable gradients)`.
    """
    label = getattr(f, "__name__", repr(f))

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        if kwargs:
            raise ValueError(f"{label} has a custom gradient, so it cannot take keyword arguments")
        inputs = [convert_to_tensor(arg) for arg in args]
        graph = graph_of(inputs)
        version, known = graph.version, len(graph.get_collection_ref(GraphKeys.GLOBAL_VARIABLES))
        result, grad_fn = f(*inputs)
        for variable in graph.get_collection_ref(GraphKeys.GLOBAL_VARIABLES)[known:]:
            if not variable._is_resource:
                raise TypeError(
                    f"{label} has a custom gradient, so its variables must be `ResourceVariable`s: "
                    f"make {variable.name} with use_resource=True"
                )
        outputs = [convert_to_tensor(output) for output in nest.flatten(result)]
        variables = [x for x in variables_read(outputs, version) if x._gradient_target not in inputs]
        if variables and not _takes_variables(grad_fn):
            raise TypeError(f"{label} reads {variables[0].name}, so its gradient function must take `variables=`")

        def gradient(op: Operation, *grads: Any) -> list[Any]:
            grads = grads[: len(outputs)]
            for_inputs, for_variables = grad_fn(*grads, variables=variables) if variables else (grad_fn(*grads), [])
            if len(for_variables) != len(variables):
                raise ValueError(f"{label} reads {len(variables)} variables, but gave {len(for_variables)} gradients")
            return [None] * len(outputs) + nest.flatten(for_inputs) + list(for_variables)

        copies = build("IdentityN", outputs + inputs + [convert_to_tensor(variable) for variable in variables])
        copies[0].op.custom_gradient = gradient
        return nest.pack_sequence_as(result, copies[: len(outputs)])

    return decorated
