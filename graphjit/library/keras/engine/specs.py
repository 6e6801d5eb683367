"""What a layer demands of the static types of its inputs."""

from __future__ import annotations

import dataclasses
from typing import Any

from graphjit.graph import as_dtype, as_shape, dimension_value
from graphjit.util import nest


@dataclasses.dataclass(eq=False)
class InputSpec:
    """A field of None demands nothing. `axes` maps some axes to their sizes."""

    dtype: Any = None
    shape: Any = None
    ndim: int | None = None
    max_ndim: int | None = None
    min_ndim: int | None = None
    axes: Any = None

    def __post_init__(self) -> None:
        self.axes = self.axes or {}
        if self.shape is not None:
            self.ndim = len(self.shape)


def _unmet(spec: InputSpec, x: Any) -> str | None:
    shape = as_shape(x.shape)
    if spec.dtype is not None and as_dtype(spec.dtype).base_dtype != x.dtype.base_dtype:
        return f"dtype={as_dtype(spec.dtype).name}"
    if shape.rank is None:
        needs_rank = (spec.ndim, spec.min_ndim, spec.max_ndim) != (None, None, None)
        return "a known shape, as it requires a defined rank" if needs_rank else None
    if spec.ndim not in (None, shape.rank):
        return f"ndim={spec.ndim}"
    if spec.min_ndim is not None and shape.rank < spec.min_ndim:
        return f"min_ndim={spec.min_ndim}"
    if spec.max_ndim is not None and shape.rank > spec.max_ndim:
        return f"max_ndim={spec.max_ndim}"
    for axis, size in spec.axes.items():
        if not shape[int(axis)].is_compatible_with(size):
            return f"axis {axis} to have size {dimension_value(size)}"
    return None if shape.is_compatible_with(spec.shape) else f"shape={spec.shape}"


def check_inputs(specs: Any, inputs: Any, layer_name: str) -> None:
    if not specs:
        return
    specs, inputs = nest.flatten(specs), nest.flatten(inputs)
    if len(specs) != len(inputs):
        raise ValueError(f"Layer {layer_name} takes {len(specs)} inputs, but got {len(inputs)}")
    for position, (spec, x) in enumerate(zip(specs, inputs)):
        if spec is not None and (demand := _unmet(spec, x)):
            raise ValueError(
                f"Input {position} of layer {layer_name} is incompatible with the layer: expected {demand}, got {x!r}"
            )
