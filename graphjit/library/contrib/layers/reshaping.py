"""Layers without variables that rearrange or rescale their input."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, name_scope
from graphjit.library.autodiff.custom import custom_gradient
from graphjit.library.contrib.framework.arguments import add_arg_scope
from graphjit.library.contrib.layers import utils
from graphjit.library.contrib.layers.building import channel_order
from graphjit.library.image.arguments import sizes_of
from graphjit.ops import array, math, sparse
from graphjit.ops.parsing.sparse import SparseTensor


@add_arg_scope
def images_to_sequence(
    inputs: Any, data_format: str = "NHWC", outputs_collections: Any = None, scope: str | None = None
) -> Tensor:
    """Makes each row of each image a sequence: [width, batch * height, depth]."""
    order = [3, 0, 2, 1] if channel_order(data_format, ("NCHW", "NHWC")) == "channels_first" else [2, 0, 1, 3]
    with name_scope(scope, "ImagesToSequence", [inputs]) as opened:
        columns = array.transpose(inputs, order)
        width, batch, height, depth = sizes_of(columns)
        sequences = array.reshape(columns, [width, batch * height, depth])
        return utils.collect_named_outputs(outputs_collections, opened, sequences)


@add_arg_scope
def sequence_to_images(
    inputs: Any, height: int, output_data_format: str = "channels_last", outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:  # fmt: skip
    """The inverse of `images_to_sequence`."""
    with name_scope(scope, "SequenceToImages", [inputs]) as opened:
        width, rows, depth = sizes_of(convert_to_tensor(inputs))
        columns = array.reshape(inputs, [width, rows // height, height, depth])
        images = array.transpose(columns, [1, 3, 2, 0] if output_data_format == "channels_first" else [1, 2, 0, 3])
        return utils.collect_named_outputs(outputs_collections, opened, images)


@add_arg_scope
def _inner_flatten(inputs: Any, new_rank: Any, output_collections: Any = None, scope: str | None = None) -> Any:
    """Joins the axes of a dense or sparse tensor from `new_rank - 1` on."""
    with name_scope(scope, "InnerFlatten", [inputs, new_rank]) as opened:
        is_sparse = isinstance(inputs, SparseTensor)
        x: Any = inputs if is_sparse else convert_to_tensor(inputs)
        is_static = isinstance(new_rank, int) and x.shape.rank is not None
        if is_static and x.shape.rank < new_rank:
            raise ValueError(f"inputs has rank less than new_rank, {new_rank}: {x!r}")
        sizes = x.dense_shape if is_sparse else array.shape(x)
        shape = array.concat([sizes[: new_rank - 1], [math.reduce_prod(sizes[new_rank - 1 :])]], 0)
        flat: Any = sparse.sparse_reshape(x, shape) if is_sparse else array.reshape(x, shape)
        if is_static and not is_sparse:
            flat.set_shape([*x.shape[: new_rank - 1], x.shape[new_rank - 1 :].num_elements()])
        return utils.collect_named_outputs(output_collections, opened, flat)


def scale_gradient(inputs: Any, gradient_multiplier: Any) -> Tensor:
    """`inputs`, whose gradient is multiplied on its way back."""

    @custom_gradient
    def scaled(x: Tensor) -> Any:
        return array.identity(x), lambda grad: grad * gradient_multiplier

    return scaled(convert_to_tensor(inputs))


def poincare_normalize(x: Any, axis: Any = 1, epsilon: float = 1e-5, name: str | None = None) -> Tensor:
    """Shortens the vectors that are longer than `1 - epsilon`."""
    with name_scope(name, "poincare_normalize", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        factor = (1 - epsilon) * math.rsqrt(math.reduce_sum(math.square(x), axis, keepdims=True))
        return math.multiply(x, math.minimum(factor, 1), name=scope)
