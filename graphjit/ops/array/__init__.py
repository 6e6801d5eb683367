"""Ops that make, reshape, move and pick elements."""

from graphjit.ops.array.blocks import (
    batch_to_space,
    batch_to_space_nd,
    depth_to_space,
    required_space_to_batch_paddings,
    space_to_batch,
    space_to_batch_nd,
    space_to_depth,
)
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
from graphjit.ops.array.gathering import (
    batch_gather,
    flat_rows,
    gather,
    gather_nd,
    scatter_nd,
    scatter_nd_into,
    tensor_scatter_add,
    tensor_scatter_sub,
    tensor_scatter_update,
)
from graphjit.ops.array.joining import concat, parallel_stack, split, stack, unstack
from graphjit.ops.array.matrices import (
    diag,
    diag_part,
    eye,
    matrix_band_part,
    matrix_diag,
    matrix_diag_part,
    matrix_set_diag,
)
from graphjit.ops.array.padding import pad
from graphjit.ops.array.partitioning import dynamic_partition, dynamic_stitch, parallel_dynamic_stitch
from graphjit.ops.array.reordering import (
    invert_permutation,
    matrix_transpose,
    reverse,
    reverse_sequence,
    roll,
    transpose,
)
from graphjit.ops.array.searching import searchsorted, setdiff1d, unique, unique_with_counts
from graphjit.ops.array.selecting import boolean_mask, getitem, one_hot, sequence_mask, where, where_v2
from graphjit.ops.array.shaping import bitcast, expand_dims, rank, reshape, shape, shape_n, size, squeeze
from graphjit.ops.array.slicing import SLICE_ATTRS, resolve_slice, slice, slice_by_spec, sliced_shape, strided_slice
