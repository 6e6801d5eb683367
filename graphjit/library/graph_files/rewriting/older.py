"""Op types that TensorFlow 1.14 no longer builds, and those that its graph tools and servers put in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import UNKNOWN, DType, Tensor, build, constant, float32, int32, int64
from graphjit.library.graph_files.rewrites import Built, Function, rebuild, rewrite
from graphjit.ops import array, math


@rewrite("Stack")
def stack(*, elem_type: DType, stack_name: str = "") -> Tensor:
    return build("StackV2", -1, elem_type=elem_type, stack_name=stack_name)


@rewrite("TensorArrayPack")
def tensor_array_pack(handle: Tensor, flow: Tensor, *, dtype: DType, element_shape: Any = UNKNOWN) -> Tensor:
    indices = math.range(build("TensorArraySizeV3", handle, flow))
    return build("TensorArrayGatherV3", handle, indices, flow, dtype=dtype, element_shape=element_shape)


@rewrite("TensorArrayUnpack")
def tensor_array_unpack(handle: Tensor, value: Tensor, flow: Tensor) -> Tensor:
    return build("TensorArrayScatterV3", handle, math.range(array.shape(value)[0]), value, flow)


@rewrite("TileGrad")
def tile_grad(x: Tensor, multiples: Tensor) -> Tensor:
    split = array.reshape(array.stack([multiples, array.shape(x) // multiples], 1), [-1])
    return math.reduce_sum(array.reshape(x, split), math.range(0, array.size(split), 2))


@rewrite("AdjustContrast")
def adjust_contrast(images: Tensor, factor: Tensor, least: Tensor, most: Tensor) -> Tensor:
    """If the bounds cross, the lower one wins."""
    return math.maximum(math.minimum(build("AdjustContrastv2", math.cast(images, float32), factor), most), least)


@rewrite("RandomCrop")
def random_crop(image: Tensor, size: Tensor, *, seed: int = 0, seed2: int = 0) -> Tensor:
    size = array.concat([size, array.shape(image, out_type=int64)[2:]], 0)
    draws = build("RandomUniformInt", [3], constant(0, int64), constant(2**32, int64), seed=seed, seed2=seed2)
    return array.slice(image, draws % (array.shape(image, out_type=int64) - size + 1), size)


@rewrite("Conv3DBackpropInput")
def conv3d_backprop_input(x: Tensor, weights: Tensor, grad: Tensor, **attrs: Any) -> Any:
    return rebuild("Conv3DBackpropInputV2", [array.shape(x), weights, grad], attrs)


@rewrite("Conv3DBackpropFilter")
def conv3d_backprop_filter(x: Tensor, weights: Tensor, grad: Tensor, **attrs: Any) -> Any:
    return rebuild("Conv3DBackpropFilterV2", [x, array.shape(weights), grad], attrs)


@rewrite("BatchNormWithGlobalNormalizationGrad")
def global_normalization_grad(
    t: Tensor, m: Tensor, v: Tensor, gamma: Tensor, grad: Tensor, *,
    variance_epsilon: float, scale_after_normalization: bool,
) -> dict[str, Tensor]:  # fmt: skip
    inverse = math.rsqrt(v + variance_epsilon)
    factor = inverse * gamma if scale_after_normalization else inverse
    total, moment = math.reduce_sum(grad, [0, 1, 2]), math.reduce_sum(grad * (t - m), [0, 1, 2])
    dg = moment * inverse if scale_after_normalization else array.zeros_like(gamma)
    return {
        "dx": grad * factor,
        "dm": -total * factor,
        "dv": -0.5 * moment * factor * inverse**2,
        "db": total,
        "dg": dg,
    }


@rewrite("Fact")
def fact() -> Tensor:
    return constant("0! == 1")


@rewrite("AudioSummary")
def audio_summary(tag: Tensor, audio: Tensor, *, sample_rate: float, max_outputs: int = 3) -> Tensor:
    return build("AudioSummaryV2", tag, audio, sample_rate, max_outputs=max_outputs)


@rewrite("TensorSummary")
def tensor_summary(x: Tensor, *, description: str = "", labels: Sequence[str] = (), display_name: str = "") -> Tensor:
    return build("TensorSummaryV2", x.graph.get_name_scope(), x, "")


@rewrite("FusedPadConv2D")
def fused_pad_conv(x: Tensor, paddings: Tensor, weights: Tensor, *, mode: str, strides: Any, padding: str) -> Tensor:
    return build("Conv2D", build("MirrorPad", x, paddings, mode=mode), weights, strides=strides, padding=padding)


@rewrite("FusedResizeAndPadConv2D")
def fused_resize_conv(
    x: Tensor, size: Tensor, paddings: Tensor, weights: Tensor, *,
    mode: str, strides: Any, padding: str, resize_align_corners: bool = False,
) -> Tensor:  # fmt: skip
    resized = math.cast(build("ResizeBilinear", x, size, align_corners=resize_align_corners), x.dtype.base_dtype)
    return fused_pad_conv(resized, paddings, weights, mode=mode, strides=strides, padding=padding)


@rewrite("DebugIdentity DebugIdentityV3")
def debug_identity(x: Tensor, **destination: Any) -> Tensor:
    """Nothing is sent to the debugger."""
    return x


@rewrite("DebugNanCount")
def debug_nan_count(x: Tensor, **destination: Any) -> Tensor:
    return math.count_nonzero(math.is_nan(x))[None] if x.dtype.is_floating else constant([0], int64)


# A server joins the requests of several threads with these. Here each request is a batch of its own.


@rewrite("BatchFunction")
def batch_function(*inputs: Tensor, f: Function, **scheduling: Any) -> Built:
    inlined = f.inline(inputs)
    return Built(inlined.results, inlined.effects)


@rewrite("Batch")
def batch(*inputs: Tensor, **scheduling: Any) -> dict[str, Any]:
    index = math.cast([[0, 0, array.shape(inputs[0], out_type=int32)[0]]], int64)
    return {"batched_tensors": list(inputs), "batch_index": index, "id": constant(0, int64)}


@rewrite("Unbatch")
def unbatch(batched: Tensor, index: Tensor, key: Tensor, **scheduling: Any) -> Tensor:
    return batched


@rewrite("UnbatchGrad")
def unbatch_grad(original: Tensor, index: Tensor, grad: Tensor, key: Tensor, **scheduling: Any) -> Tensor:
    return grad
