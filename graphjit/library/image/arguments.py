"""Checks the shapes of image arguments: when the graph is built if they are known, and otherwise in each run."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, convert_to_tensor, is_tensor
from graphjit.ops import array, control

EMPTY = "An image cannot be empty: all dims of 'image.shape' must be > 0"
_RANKS = "For most ops, 'image' must have either 3 or 4 dimensions."


def checked_image(image: Any) -> Tensor:
    """A tensor of three axes or more, none of them empty."""
    image = convert_to_tensor(image, name="image")
    sizes = image.shape.sizes
    if sizes is not None and len(sizes) < 3:
        raise ValueError(f"'image' must be at least three-dimensional, but has shape {image.shape}. {_RANKS}")
    if 0 in (sizes or ()):
        raise ValueError(f"{EMPTY}, but it is {image.shape}")
    checks = []
    if not image.shape.is_fully_defined():
        # These make as many ops as TensorFlow's checks, on which the stream of a later random flip depends.
        checks.append(control.assert_positive(array.shape(image), [EMPTY]))
        rank = array.rank(image)
        cause = ["'image' must have at least", 3, "axes, but has", rank]
        checks.append(control.assert_greater_equal(rank, 3, cause))
    return control.with_dependencies(checks, image)


def is_batch(image: Tensor) -> bool:
    """Whether it has four axes rather than three. An image of unknown rank is taken to have three."""
    if image.shape.rank is None:
        image.set_shape([None] * 3)
    if image.shape.rank not in (3, 4):
        raise ValueError(f"{_RANKS} This one has shape {image.shape}")
    return image.shape.rank == 4


def sizes_of(image: Tensor) -> list[Any]:
    """For each axis a number, or a tensor if only a run can tell."""
    known = image.shape.as_list()
    if None not in known:
        return known
    return [found if size is None else size for size, found in zip(known, array.unstack(array.shape(image)))]


def static(size: Any) -> Any:
    return None if is_tensor(size) else size


def provided(image: Tensor, *claims: tuple[Any, str]) -> Tensor:
    """The image, after checking each condition: a bool now, and a tensor in the run."""
    for condition, message in claims:
        if not is_tensor(condition) and not condition:
            raise ValueError(message)
    checks = [control.Assert(condition, [message]) for condition, message in claims if is_tensor(condition)]
    return control.with_dependencies(checks, image) if checks else image
