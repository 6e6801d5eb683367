"""Ops that make, reshape, move and pick elements. Importing this gives Tensor its `[...]` operator."""

from graphjit.ops.array.broadcasting import (
    broadcast_dynamic_shape,
    broadcast_gradient_args,
    broadcast_static_shape,
    broadcast_to,
    meshgrid,
    sum_to_shape_of,
    tile,
)
from graphjit.ops.array.filling import fill, ones, ones_like, zeros, zeros_like
from graphjit.ops.array.forwarding import (
    ensure_shape,
    guarantee_const,
    identity,
    identity_n,
    placeholder,
    placeholder_with_default,
    prevent_gradient,
    snapshot,
    stop_gradient,
)
from graphjit.ops.array.joining import concat, parallel_stack, split, stack, unstack
from graphjit.ops.array.padding import pad
from graphjit.ops.array.reordering import (
    invert_permutation,
    matrix_transpose,
    reverse,
    reverse_sequence,
    roll,
    transpose,
)
from graphjit.ops.array.shaping import bitcast, expand_dims, rank, reshape, shape, shape_n, size, squeeze
from graphjit.ops.array.slicing import SLICE_ATTRS, resolve_slice, slice, slice_by_spec, sliced_shape, strided_slice
