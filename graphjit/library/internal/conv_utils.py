"""`python.keras.utils.conv_utils`, where it differs from `python.layers.utils`."""

from __future__ import annotations

from graphjit.library.internal import layer_utils


def deconv_output_length(
    input_length: int | None, filter_size: int, padding: str, output_padding: int | None = None, stride: int = 0,
    dilation: int = 1,
) -> int | None:  # fmt: skip
    extent = (filter_size - 1) * dilation + 1
    if input_length is None or output_padding is None:
        return layer_utils.deconv_output_length(input_length, extent, padding, stride)
    return (layer_utils.conv_input_length(input_length, extent, padding, stride) or 0) + output_padding
