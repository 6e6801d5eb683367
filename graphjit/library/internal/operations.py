"""The private helpers of `math_ops`, `array_ops`, `nn_ops` and the like."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.graph import (
    IndexedSlices,
    Tensor,
    TensorShape,
    as_shape,
    convert_to_tensor,
    int32,
    int64,
    is_tensor,
)
from graphjit.library.autodiff import gradients, sparse
from graphjit.library.control_flow import conditionals
from graphjit.library.losses import alignment
from graphjit.ops import array, convolution, math
from graphjit.ops.array import slicing

_SLICE_TYPE_ERROR = slicing.VALID_INDICES


def _as_indexed_slices(x: Any, optimize: bool = True) -> IndexedSlices:
    if not isinstance(x, Tensor | IndexedSlices):
        raise TypeError(f"Not a Tensor or IndexedSlices: {x!r}")
    return sparse.as_slices(x)


def _as_indexed_slices_list(inputs: Sequence[Any], optimize: bool = True) -> list[IndexedSlices]:
    """If any has int64 indices, all get them."""
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"Expected a list or tuple, not {inputs!r}")
    parts = [_as_indexed_slices(x) for x in inputs]
    dtype = int64 if any(part.indices.dtype.base_dtype is int64 for part in parts) else int32
    return [IndexedSlices(part.values, math.cast(part.indices, dtype), part.dense_shape) for part in parts]


def _AggregateIndexedSlicesGradients(grads: Sequence[Any]) -> Any:
    terms = [grad for grad in grads if grad is not None]
    return sparse.join(terms) if len(terms) > 1 else next(iter(terms), None)


def _AsList(x: Any) -> Any:
    return x if isinstance(x, list | tuple) else [x]


def _hessian_vector_product(ys: Any, xs: Sequence[Any], v: Sequence[Any]) -> list[Any]:
    if len(v) != len(xs):
        raise ValueError(f"xs and v must have the same length, not {len(xs)} and {len(v)}")
    pairs = zip(gradients(ys, xs), v)
    return gradients([math.multiply(grad, array.stop_gradient(w)) for grad, w in pairs if grad is not None], xs)


def _case_helper(
    cond_fn: Callable[..., Any], pred_fn_pairs: Any, default: Any, exclusive: bool, name: str | None,
    allow_python_preds: bool = False, **cond_kwargs: Any,
) -> Any:  # fmt: skip
    """`tf.case`, built from the caller's own kind of `cond`."""

    def choose(pred: Any, true_fn: Any, false_fn: Any) -> Any:
        return cond_fn(pred, true_fn=true_fn, false_fn=false_fn, **cond_kwargs)

    pairs = conditionals._read_pairs(pred_fn_pairs, allow_python_preds)
    return conditionals._case(choose, pairs, default, exclusive, name)


def reduced_shape(input_shape: Any, axes: Any) -> Tensor:
    """The shape after a reduction that keeps its axes."""
    sizes, axes = math.cast(input_shape, int32), array.reshape(math.cast(axes, int32), [-1, 1])
    rank = array.size(sizes)
    is_reduced = math.reduce_any(math.equal(axes % rank, math.range(rank)), 0)
    return array.where(is_reduced, array.ones_like(sizes), sizes)


def shape_internal(input: Any, name: str | None = None, optimize: bool = True, out_type: Any = int32) -> Tensor:
    return array.shape(input, name, out_type)


def size_internal(input: Any, name: str | None = None, optimize: bool = True, out_type: Any = int32) -> Tensor:
    return array.size(input, name, out_type)


def rank_internal(input: Any, name: str | None = None, optimize: bool = True) -> Tensor:
    return array.rank(input, name)


def batch_gather_nd(params: Any, indices: Any, batch_dims: int, name: str | None = None) -> Tensor:
    return array.gather_nd(params, indices, name, batch_dims)


def _get_noise_shape(x: Tensor, noise_shape: Any) -> Any:
    """The shape of a dropout mask. A size of None stands for that of `x`."""
    if noise_shape is None:
        return array.shape(x)
    is_static = isinstance(noise_shape, list | tuple | TensorShape) and not any(map(is_tensor, noise_shape))
    if not is_static or x.shape.rank != len(noise_shape):
        return noise_shape
    pairs = zip(as_shape(noise_shape).as_list(), x.shape.as_list())
    return TensorShape([own if size is None else size for size, own in pairs])


class Convolution:
    """`tf.nn.convolution` with its settings given beforehand."""

    def __init__(
        self, input_shape: Any, filter_shape: Any, padding: str, strides: Any = None, dilation_rate: Any = None,
        name: str | None = None, data_format: str | None = None,
    ) -> None:  # fmt: skip
        self._settings = padding, strides, dilation_rate, name, data_format

    def __call__(self, inp: Any, filter: Any) -> Tensor:
        return convolution.convolution(inp, filter, *self._settings)


def _remove_squeezable_dimensions(predictions: Any, labels: Any, weights: Any) -> tuple[Any, Any, Any]:
    predictions = convert_to_tensor(predictions)
    if labels is not None:
        labels, predictions = alignment.remove_squeezable_dimensions(labels, predictions)
        predictions.shape.assert_is_compatible_with(labels.shape)
    if weights is not None:
        weights = alignment.squeezed_against(convert_to_tensor(weights), predictions)
        weights = alignment.expanded_against(weights, predictions)
    return predictions, labels, weights


def _safe_scalar_div(numerator: Any, denominator: Any, name: str | None) -> Tensor:
    return math.div_no_nan(numerator, denominator, name=name)
