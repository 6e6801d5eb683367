"""scikit-image 0.15's names, its `multichannel` argument, and its resampling of masks as floats."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any

from graphjit.compat.legacy.patching import add_missing, called_by_program, wrap


def _with_channel_axis(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if kwargs.pop("multichannel", None):
        kwargs["channel_axis"] = -1
    return function(*args, **kwargs)


def _resample(function: Any, /, image: Any, *args: Any, **kwargs: Any) -> Any:
    if getattr(image, "dtype", None) == bool and called_by_program():  # noqa: E721
        image = image.astype(float)
    return _with_channel_axis(function, image, *args, **kwargs)


def restore_transforms(transform: ModuleType) -> None:
    for name in ("rescale", "resize", "rotate", "warp"):
        wrap(transform, name, _resample)
    for name in ("pyramid_expand", "pyramid_gaussian", "pyramid_laplacian", "pyramid_reduce"):
        wrap(transform, name, _with_channel_axis)


def restore_filters(filters: ModuleType) -> None:
    wrap(filters, "gaussian", _with_channel_axis)


def restore_drawing(draw: ModuleType) -> None:
    add_missing(draw, circle=lambda r, c, radius, shape=None: draw.disk((r, c), radius, shape=shape))


def restore_measures(measure: ModuleType) -> None:
    def metric(name: str) -> Any:
        return getattr(importlib.import_module("skimage.metrics"), name)  # which imports this module

    def compare_ssim(X: Any, Y: Any, win_size: Any = None, gradient: bool = False, data_range: Any = None,
                     **kwargs: Any) -> Any:  # fmt: skip
        if data_range is None and X.dtype.kind == "f":
            data_range = 2  # floats were taken to lie between -1 and 1
        settings = {"win_size": win_size, "gradient": gradient, "data_range": data_range}
        return _with_channel_axis(metric("structural_similarity"), X, Y, **settings, **kwargs)

    def compare_psnr(im_true: Any, im_test: Any, data_range: Any = None) -> Any:
        return metric("peak_signal_noise_ratio")(im_true, im_test, data_range=data_range)

    add_missing(measure, compare_ssim=compare_ssim, compare_psnr=compare_psnr)
    add_missing(measure, compare_mse=lambda im1, im2: metric("mean_squared_error")(im1, im2))
