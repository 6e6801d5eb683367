"""`tf.gradients` and `tf.hessians`: they check and convert their arguments, and leave the rest to `backpropagate`."""

from __future__ import annotations

import contextlib
import enum
from typing import Any, NoReturn

from graphjit.graph import (
    IndexedSlices,
    Tensor,
    build,
    constant,
    convert_to_tensor,
    convert_to_tensor_or_indexed_slices,
    name_scope,
    resource,
    variant,
)
from graphjit.library.autodiff.backprop import Options, backpropagate
from graphjit.library.autodiff.sparse import Gradient
from graphjit.library.control_flow import map_fn
from graphjit.ops import array, math, state


class AggregationMethod:
    """How the gradients from several uses of a tensor are added: by one AddN, or two at a time."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


class UnconnectedGradients(enum.Enum):
    """What `gradients` gives for an x that no y depends on."""

    NONE = "none"
    ZERO = "zero"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise ValueError(f"Unknown value for unconnected_gradients: {value!r}; expected 'none' or 'zero'")


def _as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, list | tuple) else [values]


def target_of(x: Any) -> Tensor:
    """The tensor that every use of `x` starts from."""
    target = getattr(x, "_gradient_target", None)
    return convert_to_tensor(x, name="x", as_ref=True) if target is None else target


def seed_for(y: Tensor, grad_y: Any, name: str) -> Gradient:
    if grad_y is None:
        if y.dtype.is_complex:
            raise TypeError(f"Gradients of complex tensors must set grad_ys (y.dtype = {y.dtype!r}), as for {y.name}")
        if not (y.dtype.is_floating or y.dtype.is_integer):
            raise TypeError(f"Cannot differentiate {y.name}, which has type {y.dtype.name}")
        return build("Fill", array.shape(y), constant(1, y.dtype.base_dtype, name=name))
    grad = convert_to_tensor_or_indexed_slices(grad_y, name="grad_y")
    are_real = all(x.dtype.is_floating or x.dtype.is_integer for x in (y, grad))
    if y.dtype not in (resource, variant) and not are_real and not (y.dtype.is_complex and grad.dtype.is_complex):
        raise TypeError(f"{y.name} has type {y.dtype.name}, so its gradient cannot have type {grad.dtype.name}")
    # A copy, because the walk adds to the static shapes of gradients.
    if isinstance(grad, IndexedSlices):
        return IndexedSlices(array.identity(grad.values, name=name), grad.indices, grad.dense_shape)
    return array.identity(grad, name=name)


def zeros_like_target(x: Tensor) -> Tensor:
    if x.dtype is resource:
        x = build("ReadVariableOp", x, dtype=(state.handle_op(x) or x.op).get_attr("dtype"))
    return array.zeros_like(x)


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str | None = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Any = None,
    unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
) -> list[Any]:
    """For each of `xs`, the derivative of the sum of all elements of `ys`, each weighted by its one in `grad_ys`.

    A result is a Tensor, an IndexedSlices where it comes from a gather, or None where no gradient arrives.
    """
    fill = UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO
    if aggregation_method not in (None, 0, 1, 2):
        raise ValueError(f"aggregation_method must be one of tf.AggregationMethod, not {aggregation_method!r}")
    ys, xs = _as_list(ys), _as_list(xs)
    stops = [] if stop_gradients is None else _as_list(stop_gradients)
    grad_ys = [None] * len(ys) if grad_ys is None else _as_list(grad_ys)
    if len(grad_ys) != len(ys):
        raise ValueError(f"There are {len(grad_ys)} grad_ys for {len(ys)} ys")
    with name_scope(name, "gradients", ys + xs + stops + grad_ys):
        ys = [convert_to_tensor(y, name="y") for y in ys]
        xs = [target_of(x) for x in xs]
        seeds = []
        for position, (y, grad_y) in enumerate(zip(ys, grad_ys)):
            with y.graph.colocate_with(y) if colocate_gradients_with_ops else contextlib.nullcontext():
                seeds.append(seed_for(y, grad_y, f"grad_ys_{position}"))
        options = Options(
            stop_at={target_of(stop).op for stop in stops},
            colocate=colocate_gradients_with_ops,
            gate=gate_gradients,
            add_in_pairs=bool(aggregation_method),
        )
        results = backpropagate(ys, seeds, xs, options)
        return [zeros_like_target(x) if fill and grad is None else grad for x, grad in zip(xs, results)]


def hessians(
    ys: Any,
    xs: Any,
    name: str | None = "hessians",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
) -> list[Tensor]:
    """For each of `xs`, the second derivatives of the sum of `ys`, in a tensor with the shape of x twice over."""
    xs = _as_list(xs)
    options: dict[str, Any] = {
        "colocate_gradients_with_ops": colocate_gradients_with_ops,
        "gate_gradients": gate_gradients,
        "aggregation_method": aggregation_method,
    }
    results = []
    with name_scope(name, "hessians", _as_list(ys) + xs):
        for x, grad in zip(xs, gradients(ys, xs, **options)):
            if grad is None:
                raise ValueError(f"There is no Hessian for {x!r}: no gradient reaches it")
            results.append(_jacobian(grad, x, options))
    return results


def _jacobian(y: Any, x: Any, options: dict[str, Any]) -> Tensor:
    """One backward pass for each element of `y`, which has the shape of `x`."""
    flat, shape = array.reshape(y, [-1]), array.shape(x)

    def row(position: Tensor) -> Any:
        return gradients(flat[position], x, unconnected_gradients="zero", **options)[0]

    rows = map_fn(row, math.range(array.size(x)), flat.dtype)
    result = array.reshape(rows, array.concat([shape, shape], 0))
    result.set_shape(x.shape.concatenate(x.shape))
    return result
