"""Image gradients, edge detection and measures of similarity (PSNR and SSIM). All are differentiable."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphjit.graph import Operation, Tensor, broadcast_shape, constant, convert_to_tensor, float32, name_scope
from graphjit.library.image.colours import convert_image_dtype
from graphjit.ops import array, control, convolution, math, nn

_SOBEL = np.outer([-1, 0, 1], [1, 2, 1])
_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)  # Wang, Simoncelli and Bovik, 2003


def _differences(images: Tensor) -> tuple[Tensor, Tensor]:
    return images[..., 1:, :, :] - images[..., :-1, :, :], images[..., 1:, :] - images[..., :-1, :]


def total_variation(images: Any, name: str | None = None) -> Tensor:
    """For each image, the sum of the absolute differences between neighbouring pixels."""
    with name_scope(name, "total_variation", [images]):
        images = convert_to_tensor(images)
        if images.shape.rank not in (3, 4):
            raise ValueError(f"'images' must have 3 or 4 dimensions, but has shape {images.shape}")
        down, across = (math.reduce_sum(math.abs(steps), [-3, -2, -1]) for steps in _differences(images))
        return down + across


def image_gradients(image: Any) -> tuple[Tensor, Tensor]:
    """For a batch, the step to the next pixel down and to the next across, which is zero where there is none."""
    image = convert_to_tensor(image)
    if image.shape.rank != 4:
        raise ValueError(f"image_gradients needs [batch, height, width, channels], but got shape {image.shape}")
    down, across = _differences(image)
    return array.pad(down, [[0, 0], [0, 1], [0, 0], [0, 0]]), array.pad(across, [[0, 0], [0, 0], [0, 1], [0, 0]])


def _filtered(images: Tensor, kernels: Tensor) -> Tensor:
    """Applies each of the kernels, [height, width, count], to each channel of a batch."""
    filters = array.tile(array.expand_dims(kernels, 2), [1, 1, array.shape(images)[-1], 1])
    return convolution.depthwise_conv2d(images, filters, [1, 1, 1, 1], "VALID")


def sobel_edges(image: Any) -> Tensor:
    """For a batch, the Sobel derivatives down and across, along a new last axis."""
    image = convert_to_tensor(image)
    kernels = constant(np.dstack([_SOBEL, _SOBEL.T]).tolist(), image.dtype.base_dtype)
    edges = _filtered(array.pad(image, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT"), kernels)
    edges = array.reshape(edges, array.concat([array.shape(image), [2]], 0))
    edges.set_shape(image.shape.concatenate([2]))
    return edges


def comparable_shapes(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, list[Operation]]:
    """The shapes of two batches, and the checks that their images have one size. Their batch axes must broadcast."""
    a.shape.with_rank_at_least(3)[-3:].assert_is_compatible_with(b.shape.with_rank_at_least(3)[-3:])
    broadcast_shape(a.shape, b.shape)
    shapes = array.shape(a), array.shape(b)
    alike = (array.size(shapes[0]) >= 3) & math.reduce_all(math.equal(shapes[0][-3:], shapes[1][-3:]))
    return *shapes, [control.Assert(alike, ["The images differ in size:", *shapes], 8)]


def _comparable(a: Any, b: Any, max_val: Any) -> list[Tensor]:
    """The two batches and their peak value, all on the float32 scale."""
    a, b = convert_to_tensor(a), convert_to_tensor(b)
    a = control.with_dependencies(comparable_shapes(a, b)[2], a)
    return [convert_image_dtype(x, float32) for x in (a, b, math.cast(max_val, a.dtype.base_dtype))]


def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio of each pair of images, in decibels."""
    with name_scope(name, "PSNR", [a, b]):
        a, b, peak = _comparable(a, b, max_val)
        noise = math.reduce_mean(math.squared_difference(a, b), [-3, -2, -1])
        return (2 * math.log(peak) - math.log(noise)) * float(10 / np.log(10))


def _per_image(function: Any, images: Tensor) -> Tensor:
    """Applies a function of one batch axis to images that have any number."""
    if images.shape.rank == 4:
        return function(images)
    shape = array.shape(images)
    result = function(array.reshape(images, array.concat([[-1], shape[-3:]], 0)))
    return array.reshape(result, array.concat([shape[:-3], array.shape(result)[1:]], 0))


def _likeness(a: Tensor, b: Tensor, peak: Tensor, size: Any, sigma: Any, k1: float, k2: float) -> list[Tensor]:
    """For each channel, the structural similarity (Wang et al., 2004), and its part that ignores brightness."""
    offsets = math.cast(math.range(size), float32) - math.cast(size - 1, float32) / 2
    bell = nn.softmax(-0.5 * math.square(offsets / sigma))

    def local_mean(images: Tensor) -> Tensor:  # the Gaussian window is separable
        return _per_image(lambda x: _filtered(_filtered(x, bell[:, None, None]), bell[None, :, None]), images)

    for extent in array.unstack(array.shape(a)[-3:-1], 2):
        a = control.with_dependencies([control.Assert(extent >= size, ["The images are smaller than the filter"])], a)
    mean_a, mean_b = local_mean(a), local_mean(b)
    cross, squares = 2 * mean_a * mean_b, math.square(mean_a) + math.square(mean_b)
    c1, c2 = math.square(k1 * peak), math.square(k2 * peak)
    structure = (2 * local_mean(a * b) - cross + c2) / (local_mean(math.square(a) + math.square(b)) - squares + c2)
    return [math.reduce_mean(x, [-3, -2]) for x in ((cross + c1) / (squares + c1) * structure, structure)]


def ssim(
    img1: Any, img2: Any, max_val: Any, filter_size: Any = 11, filter_sigma: Any = 1.5, k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:  # fmt: skip
    """The structural similarity of each pair of images, which is 1 for equal ones."""
    with name_scope(None, "SSIM", [img1, img2]):
        a, b, peak = _comparable(img1, img2, max_val)
        return math.reduce_mean(_likeness(a, b, peak, filter_size, filter_sigma, k1, k2)[0], -1)


def _halved(images: Tensor) -> Tensor:
    # A window that overhangs averages what it has, which is the same as mirroring the last pixel.
    return convolution.avg_pool(images, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")


def ssim_multiscale(
    img1: Any, img2: Any, max_val: Any, power_factors: Sequence[float] = _SCALE_WEIGHTS, filter_size: Any = 11,
    filter_sigma: Any = 1.5, k1: float = 0.01, k2: float = 0.03,
) -> Tensor:  # fmt: skip
    """The structural similarity over one halving after another. Brightness counts only at the last."""
    with name_scope(None, "MS-SSIM", [img1, img2]):
        a, b, peak = _comparable(img1, img2, max_val)
        product: Any = 1.0
        for scale, power in enumerate(power_factors, 1):
            if scale > 1:
                a, b = _per_image(_halved, a), _per_image(_halved, b)
            whole, structure = _likeness(a, b, peak, filter_size, filter_sigma, k1, k2)
            product *= nn.relu(whole if scale == len(power_factors) else structure) ** power
        return math.reduce_mean(product, -1)
