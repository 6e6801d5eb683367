"""Connected regions of images, and greedy matching."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, build, convert_to_tensor, name_scope
from graphjit.ops import array


def connected_components(images: Any) -> Tensor:
    """Numbers the regions of equal pixels that are not zero, from 1 through the whole batch. Corners do not join."""
    with name_scope("connected_components"):
        images = convert_to_tensor(images, name="images")
        if images.shape.rank not in (2, 3):
            raise TypeError(f"images should have rank 2 (HW) or 3 (NHW), but are {images!r}")
        regions = build("ImageConnectedComponents", images[None] if images.shape.rank == 2 else images)
        numbers = array.unique(array.pad(array.reshape(regions, [-1]), [[1, 0]])).idx  # so the background is 0
        return array.reshape(numbers[1:], array.shape(images))


def bipartite_match(distance_mat: Any, num_valid_rows: Any, top_k: int = -1, name: str = "bipartite_match") -> Any:
    """Pairs rows with columns, the nearest first. Gives the partner of each row and of each column, or -1."""
    return build("BipartiteMatch", distance_mat, num_valid_rows, top_k=top_k, name=name)
