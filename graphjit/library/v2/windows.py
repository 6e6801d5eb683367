"""TensorFlow 2's forms of the fractional poolings, morphology and glimpses."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, build
from graphjit.ops.convolution import fractional, morphology
from graphjit.ops.random.seeds import seed_attrs


def _seeding(seed: int) -> dict[str, Any]:
    """With a seed, every run has the same cells."""
    return {"deterministic": True, **seed_attrs(seed)} if seed else {}


def fractional_max_pool(
    value: Any, pooling_ratio: Any, pseudo_random: bool = False, overlapping: bool = False, seed: int = 0,
    name: str | None = None,
) -> Any:  # fmt: skip
    return fractional.fractional_max_pool(value, pooling_ratio, pseudo_random, overlapping, name=name, **_seeding(seed))


def fractional_avg_pool(
    value: Any, pooling_ratio: Any, pseudo_random: bool = False, overlapping: bool = False, seed: int = 0,
    name: str | None = None,
) -> Any:  # fmt: skip
    return fractional.fractional_avg_pool(value, pooling_ratio, pseudo_random, overlapping, name=name, **_seeding(seed))


def _require_channels_last(data_format: str) -> None:
    if data_format != "NHWC":
        raise ValueError(f"Dilation and erosion take only the data_format NHWC, not {data_format!r}")


def dilation2d(
    input: Any, filters: Any, strides: Any, padding: str, data_format: str, dilations: Any, name: str | None = None
) -> Tensor:
    _require_channels_last(data_format)
    return morphology.dilation2d(input, filters, strides, dilations, padding, name)


def erosion2d(
    value: Any, filters: Any, strides: Any, padding: str, data_format: str, dilations: Any, name: str | None = None
) -> Tensor:
    _require_channels_last(data_format)
    return morphology.erosion2d(value, filters, strides, dilations, padding, name)


def extract_glimpse(
    input: Any, size: Any, offsets: Any, centered: bool = True, normalized: bool = True, noise: str = "uniform",
    name: str | None = None,
) -> Tensor:  # fmt: skip
    """`noise` is "uniform", "gaussian" or "zero"."""
    settings = {"centered": centered, "normalized": normalized, "noise": noise, "uniform_noise": False}
    return build("ExtractGlimpse", input, size, offsets, name=name, **settings)
