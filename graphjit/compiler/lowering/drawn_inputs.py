"""Ops whose values the Session draws just before a step, and passes in as it passes feeds.

An iterator's batch is such a value: most often a view of the user's array, which kernels read in place. The step then
needs no host call, has the kernels of a fed step, and is the same plan whichever batch or dataset it is given.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from graphjit.compiler.ir.nodes import Node
from graphjit.graph import OpDef, Operation, Tensor

if TYPE_CHECKING:
    from graphjit.compiler.lowering.context import Lowering
    from graphjit.compiler.state.session_state import State

# A Recipe, and then its arrays. They are C-contiguous, and their dtypes follow from the op and the recipe.
Drawn: TypeAlias = "tuple[Any, ...]"


class Recipe(Protocol):
    """How an op's outputs follow from the arrays drawn for it. It is hashable, and each recipe has its own plans."""

    @property
    def width(self) -> int:
        """The number of arrays."""

    def lower(self, ctx: Lowering, arrays: Iterator[Node]) -> list[Node]: ...


class InputSource(Protocol):
    """One op's source of values in one Session. Both methods get the run's feeds."""

    def draw(self, feeds: Sequence[np.ndarray]) -> Drawn: ...

    def sample(self, feeds: Sequence[np.ndarray]) -> Drawn | None:
        """Something like what `draw` gives, with no state changed; None if only the user's code or files can tell."""


class InputOp(OpDef):
    """An op whose outputs may be drawn before the step. Its `lower` serves the steps in which they are not."""

    def input_source(
        self, op: Operation, ops: Sequence[Operation], fed: Sequence[Tensor], state: State
    ) -> InputSource | None:
        """None if the op has to wait for its turn among `ops`."""
        raise NotImplementedError
