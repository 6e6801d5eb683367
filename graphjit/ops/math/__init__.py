"""Arithmetic, reductions and matrix products."""

from graphjit.ops.math.arithmetic import (
    accumulate_n,
    add,
    add_n,
    add_v2,
    maximum,
    minimum,
    multiply,
    multiply_no_nan,
    polyval,
    scalar_mul,
    squared_difference,
    subtract,
)
from graphjit.ops.math.broadcasting import unbroadcast
from graphjit.ops.math.casts import (
    cast,
    saturate_cast,
    to_bfloat16,
    to_complex64,
    to_complex128,
    to_double,
    to_float,
    to_int32,
    to_int64,
)
from graphjit.ops.math.clipping import clip_by_average_norm, clip_by_global_norm, clip_by_norm, clip_by_value
from graphjit.ops.math.complex import angle, complex, conj, imag, real
from graphjit.ops.math.contractions import cross, einsum, tensordot, trace
from graphjit.ops.math.counting import bincount, confusion_matrix, histogram_fixed_width, histogram_fixed_width_bins
from graphjit.ops.math.division import (
    div,
    div_no_nan,
    divide,
    floor_div,
    floordiv,
    floormod,
    mod,
    realdiv,
    truediv,
    truncatediv,
    truncatemod,
    xdivy,
    xlogy,
)
from graphjit.ops.math.floats import approximate_equal, nextafter, unravel_index
from graphjit.ops.math.logic import (
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    equal,
    greater,
    greater_equal,
    invert,
    left_shift,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    not_equal,
    right_shift,
)
from graphjit.ops.math.matrices import adjoint, matmul, matvec, sparse_matmul
from graphjit.ops.math.norms import global_norm, l2_loss, l2_normalize, norm
from graphjit.ops.math.ordering import arg_max, arg_min, argmax, argmin, argsort, in_top_k, sort, top_k
from graphjit.ops.math.power import pow
from graphjit.ops.math.reductions import (
    reduce_all,
    reduce_any,
    reduce_euclidean_norm,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
)
from graphjit.ops.math.scans import cumprod, cumsum
from graphjit.ops.math.segments import (
    segment_max,
    segment_mean,
    segment_min,
    segment_prod,
    segment_sum,
    sparse_segment_mean,
    sparse_segment_sqrt_n,
    sparse_segment_sum,
    unsorted_segment_max,
    unsorted_segment_mean,
    unsorted_segment_min,
    unsorted_segment_prod,
    unsorted_segment_sqrt_n,
    unsorted_segment_sum,
)
from graphjit.ops.math.sequences import lin_space, linspace, range
from graphjit.ops.math.special import digamma, erf, erfc, lbeta, lgamma, polygamma, zeta
from graphjit.ops.math.statistics import count_nonzero, reduce_logsumexp, reduce_std, reduce_variance, zero_fraction
from graphjit.ops.math.transcendental import bessel_i0, bessel_i0e, bessel_i1, bessel_i1e, betainc, igamma, igammac
from graphjit.ops.math.unary import (
    abs,
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    ceil,
    cos,
    cosh,
    exp,
    expm1,
    floor,
    is_finite,
    is_inf,
    is_nan,
    log,
    log1p,
    log_sigmoid,
    negative,
    reciprocal,
    rint,
    round,
    rsqrt,
    sigmoid,
    sign,
    sin,
    sinh,
    sqrt,
    square,
    tan,
    tanh,
)
