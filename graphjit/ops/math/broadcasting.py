"""Sums the gradient of a broadcasting op back to its inputs' shapes, with as few ops as static shapes allow."""

from __future__ import annotations

from graphjit.graph import Tensor, build


def _repeated_axes(x: Tensor, other: Tensor, core: int) -> tuple[list[int], list[int]] | None:
    """The result's axes that x lacks, and those where x has size 1 and may be stretched. None if only a run tells."""
    if x is other or other.shape.rank == 0:
        return [], []
    mine, theirs = x.shape.sizes, other.shape.sizes
    if mine is None or theirs is None:
        return None
    mine, theirs = mine[: len(mine) - core], theirs[: len(theirs) - core]
    added = max(len(theirs) - len(mine), 0)
    theirs = (1,) * (len(mine) - len(theirs)) + theirs
    rivalled = [(axis, size) for axis, size in enumerate(mine, added) if theirs[axis] != 1]
    if any(size is None for _, size in rivalled):
        return None
    return list(range(added)), [axis for axis, size in rivalled if size == 1]


def _sum_static(grad: Tensor, added: list[int], stretched: list[int]) -> Tensor:
    if not added and not stretched:
        return grad
    total = build("Sum", grad, added + stretched, keep_dims=bool(stretched))
    return build("Squeeze", total, squeeze_dims=added) if added and stretched else total


def unbroadcast(
    x: Tensor, y: Tensor, grad_x: Tensor | None, grad_y: Tensor | None, core: int = 0
) -> list[Tensor | None]:
    """The gradients of x and y, from terms that have the shape that the two broadcast to. None stays None.

    The last `core` axes take no part in the broadcast, like the two of a matrix in a batch.
    """
    results: list[Tensor | None] = []
    shapes = axes = None
    for position, (tensor, other, grad) in enumerate(((x, y, grad_x), (y, x, grad_y))):
        if grad is None:
            results.append(None)
        elif (known := _repeated_axes(tensor, other, core)) is not None:
            results.append(_sum_static(grad, *known))
        else:
            shapes = shapes or [build("Shape", x), build("Shape", y)]
            axes = axes or build("BroadcastGradientArgs", *[shape[:-core] if core else shape for shape in shapes])
            results.append(build("Reshape", build("Sum", grad, axes[position]), shapes[position]))
    return results
