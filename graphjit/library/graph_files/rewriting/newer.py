"""The numeric op types of TensorFlow 1.15 and 2, and the attrs that they added to older ones, in ops that 1.14 has."""

from __future__ import annotations

import functools
import string
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphjit.graph import (
    DType,
    Operation,
    Tensor,
    build,
    constant,
    control_dependencies,
    dtypes,
    float32,
    int32,
    static_value,
)
from graphjit.library.control_flow import list_ops, scan, while_loop
from graphjit.library.distributions import special_math
from graphjit.library.graph_files.rewrites import rebuild, rewrite
from graphjit.library.graph_files.rewriting.diagonals import known
from graphjit.library.graph_files.versions import channel_groups
from graphjit.ops import array, control, math
from graphjit.ops.control import tensor_lists

_Attrs = Mapping[str, Any]
_PHILOX, _ANY_ALGORITHM = 1, 3
_GROWS = "resize_if_index_out_of_bounds"

rewrite("Ndtri")(lambda x: special_math.ndtri(x))
rewrite("Erfinv")(lambda x: special_math.erfinv(x))
rewrite("BesselI0")(lambda x: build("BesselI0e", x) * math.exp(math.abs(x)))
rewrite("BesselI1")(lambda x: build("BesselI1e", x) * math.exp(math.abs(x)))
rewrite("DisableCopyOnRead")(lambda variable: control.no_op())


@rewrite("Einsum")
def einsum(*inputs: Tensor, equation: str) -> Tensor:
    given, arrow, wanted = equation.partition("->")
    terms, operands = given.split(","), list(inputs)
    spare = next(letter for letter in string.ascii_letters if letter not in equation)
    for k, term in enumerate(terms):
        # A label that an operand has twice picks a diagonal.
        while label := next((x for x in term if x != "." and term.count(x) > 1), None):
            if term.count(label) > 2:
                raise ValueError(f"graphjit takes a label at most twice in one operand, not as in {equation!r}")
            apart, term = term.replace(label, spare, 1), term.replace(label, "") + label
            operands[k] = array.matrix_diag_part(math.einsum(f"{apart}->{term}{spare}", operands[k]))
        terms[k] = term
    return math.einsum(",".join(terms) + arrow + wanted, *operands)


@rewrite("BatchMatMulV3")
def batch_matmul(x: Tensor, y: Tensor, *, Tout: DType, adj_x: bool = False, adj_y: bool = False) -> Tensor:
    return build("BatchMatMulV2", math.cast(x, Tout), math.cast(y, Tout), adj_x=adj_x, adj_y=adj_y)


@rewrite("Xlog1py")
def xlog1py(x: Tensor, y: Tensor) -> Tensor:
    return build("MulNoNan", math.log1p(y), x)


@rewrite("CumulativeLogsumexp")
def cumulative_logsumexp(x: Tensor, axis: Tensor, *, exclusive: bool = False, reverse: bool = False) -> Tensor:
    def add(a: Tensor, b: Tensor) -> Tensor:
        larger = math.maximum(a, b)
        return array.where(math.is_inf(larger), larger, larger + math.log1p(math.exp(-math.abs(a - b))))

    axes = math.range(array.rank(x))
    first = math.cast(axis, int32) % array.rank(x)
    order = array.concat([[first], axes[:first], axes[first + 1 :]], 0)
    rows = array.transpose(x, order)
    nothing = array.fill(array.shape(rows)[1:], constant(-np.inf, x.dtype.base_dtype))
    totals = scan(add, rows, nothing, reverse=reverse)
    if exclusive:
        totals = array.concat([totals[1:], nothing[None]] if reverse else [nothing[None], totals[:-1]], 0)
    return array.transpose(totals, array.invert_permutation(order))


def _scattered(op_type: str, combine: Callable[..., Tensor], x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    shape, depth = array.shape(x, out_type=indices.dtype.base_dtype), array.shape(indices)[-1]
    count = math.reduce_prod(shape[:depth])
    rows = array.gather_nd(array.reshape(math.range(count), shape[:depth]), indices)  # this checks the indices
    return combine(x, array.reshape(build(op_type, updates, rows, count), shape))


rewrite("TensorScatterMax")(functools.partial(_scattered, "UnsortedSegmentMax", math.maximum))
rewrite("TensorScatterMin")(functools.partial(_scattered, "UnsortedSegmentMin", math.minimum))


@rewrite("DenseBincount")
def dense_bincount(values: Tensor, size: Tensor, weights: Tensor, *, binary_output: bool = False) -> Tensor:
    shape = array.shape(values, out_type=size.dtype.base_dtype)
    rows, dtype = math.reduce_prod(shape[:-1]), weights.dtype.base_dtype
    with control_dependencies([control.assert_non_negative(values)]):
        values = array.reshape(values, [rows, math.reduce_prod(shape[-1:])])
    bins = array.where(values < size, values + size * math.range(rows)[:, None], -array.ones_like(values))
    # No weights at all stand for ones.
    ones = array.ones([array.size(values) - array.size(weights)], dtype)
    counted = array.ones_like(values, dtype) if binary_output else array.concat([array.reshape(weights, [-1]), ones], 0)
    totals = build("UnsortedSegmentSum", array.reshape(counted, array.shape(bins)), bins, rows * size)
    totals = math.minimum(totals, 1) if binary_output else totals
    return array.reshape(totals, array.concat([shape[:-1], [size]], 0))


def _has_type(name: str, attrs: _Attrs) -> bool:
    return name in attrs and attrs[name].type != int32.as_datatype_enum


def _sparse_segments(op_type: str, data: Tensor, indices: Tensor, ids: Tensor, *rest: Tensor, **attrs: Any) -> Any:
    return rebuild(op_type, [data, indices, math.cast(ids, int32), *rest], attrs)


for _kind in "Sum", "Mean", "SqrtN":
    for _type in (f"SparseSegment{_kind}{ending}" for ending in ("", "WithNumSegments", "Grad")):
        rewrite(_type, functools.partial(_has_type, "Tsegmentids"))(functools.partial(_sparse_segments, _type))


@rewrite("SparseSegmentSumGrad")
def sparse_segment_sum_grad(grad: Tensor, indices: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    return build("UnsortedSegmentSum", array.gather(grad, ids), indices, count)


@rewrite("TopKV2", lambda attrs: _has_type("Tk", attrs) or _has_type("index_type", attrs))
def top_k(x: Tensor, k: Tensor, *, sorted: bool = True, index_type: DType = int32) -> dict[str, Tensor]:
    values, indices = build("TopKV2", x, math.cast(k, int32), sorted=sorted)
    return {"values": values, "indices": math.cast(indices, index_type)}


def _is_averaged(attrs: _Attrs) -> bool:
    return "exponential_avg_factor" in attrs and attrs["exponential_avg_factor"].f != 1


def _batch_norm(op_type: str, *inputs: Tensor, exponential_avg_factor: float, **attrs: Any) -> Any:
    """In training, the statistics that it gives are running averages of those that it gets and the batch's."""
    if not attrs.get("is_training", True):
        return rebuild(op_type, inputs, attrs)
    results = rebuild(op_type, [*inputs[:3], *[constant([], float32)] * 2], attrs)
    for name, earlier in zip(("batch_mean", "batch_variance"), inputs[3:], strict=True):
        results[name] = (1 - exponential_avg_factor) * earlier + exponential_avg_factor * results[name]
    return results


for _type in "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3":
    rewrite(_type, _is_averaged)(functools.partial(_batch_norm, _type))


def _padded(op_type: str, x: Tensor, *rest: Tensor, explicit_paddings: Any, **attrs: Any) -> Any:
    filler = constant(x.dtype.min if op_type == "MaxPool" else 0, x.dtype.base_dtype)
    padded = build("PadV2", x, np.reshape(np.int32(explicit_paddings), (4, 2)), filler)
    return rebuild(op_type, [padded, *rest], attrs | {"padding": "VALID"})


for _type in "MaxPool", "DepthwiseConv2dNative":
    rewrite(_type, lambda attrs: "padding" in attrs and attrs["padding"].s == b"EXPLICIT")(
        functools.partial(_padded, _type)
    )


@rewrite("_GroupedConv2D")
def grouped_convolution(x: Tensor, weights: Tensor, **attrs: Any) -> Tensor:
    layout = attrs.get("data_format", "NHWC")
    groups, axis = channel_groups(x, weights, layout), layout.index("C")
    if weights.shape[2] == 1 and attrs["padding"] != "EXPLICIT":
        kernel = array.reshape(weights, [*array.unstack(array.shape(weights)[:2]), groups, -1])
        own = {name: attrs[name] for name in ("strides", "padding", "data_format", "dilations") if name in attrs}
        return build("DepthwiseConv2dNative", x, kernel, **own)
    pairs = zip(array.split(x, groups, axis), array.split(weights, groups, 3))
    return array.concat([rebuild("Conv2D", pair, attrs)["output"] for pair in pairs], axis)


@rewrite("ResourceApplyAdagradV2 ResourceSparseApplyAdagradV2")
def adagrad(
    variable: Tensor, accumulator: Tensor, rate: Tensor, epsilon: Tensor, grad: Tensor, *rows: Tensor,
    use_locking: bool = False, update_slots: bool = True,
) -> Operation:  # fmt: skip
    add, read = ("ResourceScatterAdd", "ResourceGather") if rows else ("AssignAddVariableOp", "ReadVariableOp")
    with control_dependencies([build(add, accumulator, *rows, grad * grad)] if update_slots else []):
        squares = build(read, accumulator, *rows, dtype=grad.dtype.base_dtype)
    return build(add, variable, *rows, -rate * grad / (math.sqrt(squares) + epsilon))


@rewrite("QuantizeAndDequantizeV4")
def quantize_and_dequantize(*inputs: Tensor, **attrs: Any) -> Any:
    """Unlike the earlier versions, it passes no gradient to a value outside the range that it is given."""
    x, least, most = inputs
    if attrs.get("range_given"):
        x = array.where_v2((x >= least) & (x <= most), x, array.stop_gradient(x))
    return rebuild("QuantizeAndDequantizeV2", [x, least, most], attrs)


@rewrite("QuantizeAndDequantizeV4Grad")
def quantize_and_dequantize_grad(grad: Tensor, x: Tensor, least: Tensor, most: Tensor) -> dict[str, Tensor]:
    return {
        "input_backprop": array.where((x >= least) & (x <= most), grad, array.zeros_like(grad)),
        "input_min_backprop": array.zeros_like(least),
        "input_max_backprop": array.zeros_like(most),
    }


def _overlaps(boxes: Tensor, box: Tensor) -> Tensor:
    def area(low: Tensor, high: Tensor) -> Tensor:
        return math.reduce_prod(math.maximum(high - low, 0), -1)

    shared = area(math.maximum(boxes[:, :2], box[:2]), math.minimum(boxes[:, 2:], box[2:]))
    return build("DivNoNan", shared, area(boxes[:, :2], boxes[:, 2:]) + area(box[:2], box[2:]) - shared)


def _soft_suppression(boxes: Tensor, scores: Tensor, most: Tensor, *limits: Tensor) -> tuple[Tensor, Tensor]:
    """Each box that is chosen lowers the scores of those that it overlaps."""
    allowed, lowest, sigma = limits
    boxes = array.concat([math.minimum(boxes[:, :2], boxes[:, 2:]), math.maximum(boxes[:, :2], boxes[:, 2:])], 1)
    gone = constant(-np.inf, scores.dtype.base_dtype)

    def choose(count: Tensor, left: Tensor, indices: Tensor, values: Tensor) -> list[Tensor]:
        best = math.argmax(left, output_type=int32)
        overlaps, here = _overlaps(boxes, boxes[best]), math.equal(math.range(most), count)
        lowered = left * math.exp(build("DivNoNan", -0.5 * overlaps * overlaps, sigma))
        stays = (left > lowest) & ((sigma > 0) | (overlaps <= allowed))
        stays &= math.not_equal(math.range(array.size(left)), best)
        chosen = array.where_v2(here, best, indices), array.where_v2(here, left[best], values)
        return [count + 1, array.where_v2(stays, lowered, gone), *chosen]

    start = [0, scores, array.zeros([most], int32), array.zeros([most], scores.dtype.base_dtype)]
    count, _, indices, values = while_loop(
        lambda count, left, *_: (count < most) & math.reduce_any(left > lowest),
        choose,
        start,
        [(), None, None, None],
        back_prop=False,
    )
    return array.reshape(indices[:count], [-1]), array.reshape(values[:count], [-1])


@rewrite("NonMaxSuppressionV5")
def non_max_suppression(
    boxes: Tensor, scores: Tensor, most: Tensor, allowed: Tensor, lowest: Tensor, sigma: Tensor, *,
    pad_to_max_output_size: bool = False,
) -> dict[str, Tensor]:  # fmt: skip
    if static_value(sigma) == 0:
        indices = build("NonMaxSuppressionV3", boxes, scores, most, *[math.cast(x, float32) for x in (allowed, lowest)])
        values = array.gather(scores, indices)
    else:
        indices, values = _soft_suppression(boxes, scores, most, allowed, lowest, sigma)
    count = array.size(indices)
    if pad_to_max_output_size:
        indices, values = (array.pad(x, [[0, most - count]]) for x in (indices, values))
    return {"selected_indices": indices, "selected_scores": values, "valid_outputs": count}


# The second versions of the stateless random ops take a key and a counter, which another op makes from the seed. The
# first versions do both steps, so the seed is handed past. The key and the counter themselves cannot be fetched.


@rewrite("StatelessRandomGetAlg")
def random_algorithm() -> Tensor:
    return constant(_PHILOX)


@rewrite("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg")
def key_and_counter(seed: Tensor) -> dict[str, Tensor]:
    key, counter = (array.placeholder(dtypes.uint64, [size], "not_computed") for size in (1, 2))
    key.op.attrs["_seed"] = seed
    return {"key": key, "counter": counter, "alg": constant(_PHILOX)}


def _stateless(
    op_type: str, shape: Tensor, key: Tensor, counter: Tensor, algorithm: Tensor, *bounds: Tensor, dtype: Any = float32
) -> Tensor:
    source = key.op.inputs[0].op if key.op.type == "IdentityN" and counter.op is key.op else key.op
    if "_seed" not in source.attrs or known(algorithm, "alg") not in (_PHILOX, _ANY_ALGORITHM):
        raise ValueError("graphjit draws only by Philox, with a key and a counter from StatelessRandomGetKeyCounter")
    return build(op_type, shape, source.attrs["_seed"], *bounds, dtype=None if bounds else dtype)


for _type in "StatelessRandomUniform", "StatelessRandomUniformInt", "StatelessRandomNormal", "StatelessTruncatedNormal":
    rewrite(f"{_type}V2")(functools.partial(_stateless, _type))


def _is_of_lists(attrs: _Attrs) -> bool:
    return "T" in attrs and attrs["T"].type == dtypes.variant.as_datatype_enum


rewrite("AddN", _is_of_lists)(lambda *handles: tensor_lists.add_n(handles))
rewrite("ZerosLike", _is_of_lists)(lambda handle: tensor_lists.zeros_like(handle))


@rewrite("TensorListSetItem", lambda attrs: _GROWS in attrs and attrs[_GROWS].b)
def set_item(handle: Tensor, index: Tensor, item: Tensor, *, resize_if_index_out_of_bounds: bool) -> Tensor:
    return list_ops.tensor_list_set_item(handle, index, item, resize_if_index_out_of_bounds)
