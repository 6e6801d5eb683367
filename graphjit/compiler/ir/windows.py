"""Windows that slide along the spatial axes of a [batch, *space, channels] tensor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Dim


@dataclass(frozen=True)
class SlidingWindow:
    """Along one axis of `size` elements, `count` windows of `taps` elements each."""

    size: Dim
    count: Dim
    taps: int
    stride: int
    dilation: int
    before: Dim  # how far the first window reaches outside
    after: Dim  # at least how far the last one does

    def __repr__(self) -> str:
        spacing = f" every {self.stride}" * (self.stride > 1) + f" dilated by {self.dilation}" * (self.dilation > 1)
        return f"{self.taps} taps{spacing} from {-self.before}"

    def position(self, window: Dim, tap: Dim) -> Dim:
        return window * self.stride + tap * self.dilation - self.before

    def margins(self, window: Dim, tap: Dim) -> list[Dim]:
        """Dims that are all non-negative unless the tap lies in the padding."""
        position = self.position(window, tap)
        return [position] * (self.before != 0) + [self.size - 1 - position] * (self.after != 0)

    def nearest(self, window: Dim, tap: Dim) -> Dim:
        """The tap's position, moved out of the padding to the edge."""
        position = self.position(window, tap)
        position = position if self.before == 0 else symbolic.maximum(position, 0)
        return position if self.after == 0 else symbolic.minimum(position, self.size - 1)

    # Seen from the input, the padded axis is cut into blocks of `stride` elements, each starting where a window does.
    # An element's place in its block is its phase, which decides the taps that can fall on it.

    @property
    def blocks(self) -> Dim:
        """How many blocks hold more than padding."""
        return symbolic.maximum(symbolic.ceildiv(self.before % self.stride + self.size, self.stride), 0)

    @property
    def first_block(self) -> Dim:
        return self.before // self.stride

    @property
    def overlap(self) -> int:
        """How many windows may hold one element."""
        return self.taps if self.stride == 1 else (self.taps - 1) * self.dilation // self.stride + 1

    def holder(self, block: Dim, phase: Dim, number: Dim) -> tuple[Dim, Dim, list[Dim]]:
        """One of the `overlap` windows that may hold an element, its tap there, and Dims that are >= 0 if it does."""
        offset = number * self.dilation if self.stride == 1 else phase + number * self.stride
        window, tap = self.first_block + block - offset // self.stride, offset // self.dilation
        return window, tap, [window, self.count - 1 - window, self.taps - 1 - tap, -(offset % self.dilation)]


def counts(slides: Sequence[SlidingWindow]) -> list[Dim]:
    return [slide.count for slide in slides]


def taps(slides: Sequence[SlidingWindow]) -> list[int]:
    return [slide.taps for slide in slides]
