"""Warps by a field of displacements, which is given for every pixel or is a spline through a few points."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor, constant, convert_to_tensor, int32, int64, name_scope
from graphjit.library.image.arguments import sizes_of
from graphjit.ops import array, control, linalg, math

_LEAST_SQUARED_DISTANCE = 1e-10


def _interpolate_bilinear(
    grid: Any, query_points: Any, name: str = "interpolate_bilinear", indexing: str = "ij"
) -> Tensor:
    """[batch, points, channels] at [batch, points, 2] places, which are clamped to the images."""
    if indexing not in ("ij", "xy"):
        raise ValueError(f"indexing must be 'ij' or 'xy', not {indexing!r}")
    with name_scope(name):
        grid, points = convert_to_tensor(grid), convert_to_tensor(query_points)
        grid.set_shape([None] * 4)
        batch, height, width, channels = sizes_of(grid)
        message = "Grid {} must be at least 2."
        checks = [
            control.assert_greater_equal(size, 2, message=message.format(name))
            for name, size in (("height", height), ("width", width))
        ]
        grid = control.with_dependencies(checks, grid)
        starts, shares = [], []
        for place, size in zip(array.unstack(points, 2, 2)[:: 1 if indexing == "ij" else -1], (height, width)):
            start = math.minimum(
                math.maximum(array.zeros_like(place), math.floor(place)), math.cast(size - 2, place.dtype)
            )
            share = math.cast(place - start, grid.dtype)
            starts.append(math.cast(start, int32))
            shares.append(math.minimum(math.maximum(array.zeros_like(share), share), 1)[:, :, None])
        pixels, wide = array.reshape(grid, [-1, channels]), math.cast(width, int64)
        corner = math.cast(math.range(batch)[:, None] * height + starts[0], int64) * wide + math.cast(starts[1], int64)

        def along(left: Tensor) -> Tensor:
            first = array.gather(pixels, left)
            return first + shares[1] * (array.gather(pixels, left + 1) - first)

        top = along(corner)
        return top + shares[0] * (along(corner + wide) - top)


def dense_image_warp(image: Any, flow: Any, name: str = "dense_image_warp") -> Tensor:
    """The result at (y, x) is the image at (y, x) minus the flow there, interpolated."""
    with name_scope(name):
        image, flow = convert_to_tensor(image), convert_to_tensor(flow)
        image.set_shape([None] * 4)
        batch, height, width, _ = shape = sizes_of(image)
        grid = array.stack(array.meshgrid(math.range(height), math.range(width), indexing="ij"), 2)
        points = array.reshape(math.cast(grid, flow.dtype) - flow, [batch, height * width, 2])
        return array.reshape(_interpolate_bilinear(image, points), shape)


def _radial_basis(a: Tensor, b: Tensor, order: int) -> Tensor:
    """For each pair of points at a distance r, r ** order, times log r if the order is even."""
    squares = math.reduce_sum(math.squared_difference(a[:, :, None], b[:, None]), 3)
    safe = math.maximum(squares, _LEAST_SQUARED_DISTANCE)
    return safe ** (order / 2) if order % 2 else 0.5 * squares ** (order // 2) * math.log(safe)


def _with_ones(points: Tensor) -> Tensor:
    return array.pad(points, [[0, 0], [0, 0], [0, 1]], constant_values=1)


def interpolate_spline(
    train_points: Any, train_values: Any, query_points: Any, order: int, regularization_weight: float = 0.0,
    name: str = "interpolate_spline",
) -> Tensor:  # fmt: skip
    """The polyharmonic spline through [batch, n, k] values at [batch, n, d] points, at the [batch, m, d] queries."""
    with name_scope(name):
        points, values, queries = map(convert_to_tensor, (train_points, train_values, query_points))
        if points.shape[-1].value is None or values.shape[-1].value is None:
            raise ValueError(f"The last sizes of {points!r} and {values!r} must be statically known")
        terms, pairs = points.shape[-1].value + 1, _radial_basis(points, points, order)
        if regularization_weight > 0:
            pairs += regularization_weight * array.eye(array.shape(points)[1], dtype=points.dtype)
        # The last rows keep the radial part free of any affine function.
        conditions = array.pad(array.transpose(_with_ones(points), [0, 2, 1]), [[0, 0], [0, 0], [0, terms]])
        system = array.concat([array.concat([pairs, _with_ones(points)], 2), conditions], 1)
        weights = linalg.matrix_solve(system, array.pad(values, [[0, 0], [0, terms], [0, 0]]))
        return math.matmul(array.concat([_radial_basis(queries, points, order), _with_ones(queries)], 2), weights)


def _grid(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.stack(np.meshgrid(rows, columns, indexing="ij"), -1).reshape(-1, 2)


def sparse_image_warp(
    image: Any, source_control_point_locations: Any, dest_control_point_locations: Any, interpolation_order: int = 2,
    regularization_weight: float = 0.0, num_boundary_points: int = 0, name: str = "sparse_image_warp",
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """The images warped so that the (y, x) source points move to their destinations, and the flow that does it.

    With `num_boundary_points`, that many points along each edge stay in place, starting with the corners.
    """
    with name_scope(name):
        image, targets = convert_to_tensor(image), convert_to_tensor(dest_control_point_locations)
        moves, (batch, height, width, _) = targets - source_control_point_locations, sizes_of(image)
        if not isinstance(height, int) or not isinstance(width, int):
            raise ValueError(f"The height and the width of {image!r} must be statically known")

        def for_each_image(points: np.ndarray) -> Tensor:
            return array.tile(constant(points[None], targets.dtype), [batch, 1, 1])

        if num_boundary_points > 0:
            lattice = _grid(*[np.linspace(0, size - 1, num_boundary_points + 1) for size in (height, width)])
            fixed = for_each_image(lattice[((lattice == 0) | (lattice == [height - 1, width - 1])).any(1)])
            targets, moves = array.concat([targets, fixed], 1), array.concat([moves, array.zeros_like(fixed)], 1)
        pixels = for_each_image(_grid(np.arange(height), np.arange(width)))
        flow = interpolate_spline(targets, moves, pixels, interpolation_order, regularization_weight)
        flow = array.reshape(flow, [batch, height, width, 2])
        return dense_image_warp(image, flow), flow
