"""The public poolings. `ksize` and `strides` are one number, one for each spatial axis, or one for every axis."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor, build, convert_to_tensor, name_scope
from graphjit.ops import array
from graphjit.ops.array.operands import either
from graphjit.ops.convolution.arguments import as_one_row, for_all_axes, layout, spatial_axes, spatial_rank
from graphjit.ops.convolution.dilation import with_space_to_batch

_DEFAULT_NAMES = {"MaxPool": ("MaxPool1d", "MaxPool", "MaxPool3D"), "AvgPool": ("AvgPool1D", "AvgPool", "AvgPool3D")}


def pooled(
    kind: str, spatial: int, x: Any, ksize: Any, strides: Any, padding: str, data_format: str | None, name: str | None
) -> Tensor:
    """A "MaxPool" or an "AvgPool" over that many spatial axes."""
    with name_scope(name, _DEFAULT_NAMES[kind][spatial - 1], [x]) as scope:
        given = {"ksize": ksize, "strides": strides}
        if spatial > 1:
            attrs = {what: for_all_axes(value, spatial, data_format, what) for what, value in given.items()}
            return build(kind + "3D" * (spatial == 3), x, padding=padding, data_format=data_format, name=scope, **attrs)
        attrs = {what: as_one_row(value, data_format, what) for what, value in given.items()}
        (axis,) = spatial_axes(data_format, 1)
        row = array.expand_dims(x, axis)
        row = build(kind, row, padding=padding, data_format=layout(data_format, 2), name=scope, **attrs)
        return array.squeeze(row, [axis])


def _of_any_rank(kind: str, x: Any, ksize: Any, strides: Any, padding: str, data_format: Any, name: Any) -> Tensor:
    x = convert_to_tensor(x)
    spatial = len(data_format) - 2 if data_format and x.shape.rank is None else spatial_rank(x)
    return pooled(kind, spatial, x, ksize, strides, padding, layout(data_format, spatial), name)


def max_pool(
    value: Any = None, ksize: Any = None, strides: Any = None, padding: Any = None, data_format: str = "NHWC",
    name: str | None = None, input: Any = None,
) -> Tensor:  # fmt: skip
    """The greatest value in each window of a batch of images."""
    return pooled("MaxPool", 2, either("input", input, "value", value), ksize, strides, padding, data_format, name)


def avg_pool(
    value: Any = None, ksize: Any = None, strides: Any = None, padding: Any = None, data_format: str = "NHWC",
    name: str | None = None, input: Any = None,
) -> Tensor:  # fmt: skip
    """The mean of each window of a batch of images."""
    return pooled("AvgPool", 2, either("input", input, "value", value), ksize, strides, padding, data_format, name)


def max_pool1d(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str = "NWC", name: str | None = None
) -> Tensor:
    return pooled("MaxPool", 1, input, ksize, strides, padding, data_format, name)


def max_pool2d(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    return pooled("MaxPool", 2, input, ksize, strides, padding, data_format, name or "MaxPool2d")


def max_pool3d(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str = "NDHWC", name: str | None = None
) -> Tensor:
    return pooled("MaxPool", 3, input, ksize, strides, padding, data_format, name)


def max_pool_v2(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """`max_pool` for 1, 2 or 3 spatial axes."""
    return _of_any_rank("MaxPool", input, ksize, strides, padding, data_format, name)


def avg_pool1d(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str = "NWC", name: str | None = None
) -> Tensor:
    return pooled("AvgPool", 1, input, ksize, strides, padding, data_format, name)


def avg_pool3d(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str = "NDHWC", name: str | None = None
) -> Tensor:
    return pooled("AvgPool", 3, input, ksize, strides, padding, data_format, name)


def avg_pool_v2(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """`avg_pool` for 1, 2 or 3 spatial axes."""
    return _of_any_rank("AvgPool", input, ksize, strides, padding, data_format, name)


def max_pool_with_argmax(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str = "NHWC", Targmax: Any = None,
    name: str | None = None, output_dtype: Any = None, include_batch_in_index: bool = False,
) -> Any:  # fmt: skip
    """The maxima, and the index of each in its flattened image, or in the flattened batch."""
    if data_format != "NHWC":
        raise ValueError(f"max_pool_with_argmax takes NHWC only, not {data_format!r}")
    return build(
        "MaxPoolWithArgmax", input, padding=padding, include_batch_in_index=include_batch_in_index, name=name,
        ksize=for_all_axes(ksize, 2, data_format, "ksize"), strides=for_all_axes(strides, 2, data_format, "strides"),
        Targmax=either("output_dtype", output_dtype, "Targmax", Targmax),
    )  # fmt: skip


def pool(
    input: Any, window_shape: Any, pooling_type: str, padding: str, dilation_rate: Any = None, strides: Any = None,
    name: str | None = None, data_format: str | None = None, dilations: Any = None,
) -> Tensor:  # fmt: skip
    """A "MAX" or "AVG" pooling with 1, 2 or 3 spatial axes, with either strides or a dilation."""
    spatial = len(window_shape)
    if pooling_type not in ("MAX", "AVG") or not 1 <= spatial <= 3:
        raise ValueError(f"There is MAX and AVG pooling over 1 to 3 axes, not {pooling_type!r} over {window_shape}")
    rates = either("dilations", dilations, "dilation_rate", dilation_rate)
    rates, strides = ([1] * spatial if values is None else list(values) for values in (rates, strides))
    if len(rates) != spatial or len(strides) != spatial:
        raise ValueError(f"strides {strides} and dilation_rate {rates} must each have {spatial} elements")
    if max(rates) > 1 and (max(strides) > 1 or padding == "SAME"):
        raise ValueError("A pooling with a dilation_rate above 1 takes neither strides nor SAME padding")
    if np.any(np.greater(strides, window_shape)):
        raise ValueError(f"strides {strides} must not exceed the window_shape {window_shape}")
    with name_scope(name, pooling_type.lower() + "_pool", [input]) as scope:

        def undilated(x: Tensor, _: int, padding: str) -> Tensor:
            kind = pooling_type.title() + "Pool"
            return pooled(kind, spatial, x, window_shape, strides, padding, layout(data_format, spatial), scope)

        return with_space_to_batch(input, rates, padding, undilated, window_shape, data_format=data_format)


def extract_volume_patches(input: Any, ksizes: Any, strides: Any, padding: str, name: str | None = None) -> Tensor:
    """Each window of [batch, depth, height, width, channels] volumes, flattened into the last axis."""
    return build("ExtractVolumePatches", input, ksizes=ksizes, strides=strides, padding=padding, name=name)
