"""How a plan, or the search for one, tells the executor that its segment cannot run as a whole."""

from __future__ import annotations

from collections.abc import Sequence

from graphjit.graph import Operation


class Divide(Exception):
    """A segment has to run in smaller parts. No state has changed.

    The loops around the ops `inside` should run one iteration at a time, and the updates that the ops `before` wait for
    should be made first. `error` is what to raise if neither can be done.
    """

    def __init__(
        self, inside: Sequence[Operation | None] = (), before: Sequence[Operation | None] = (),
        error: Exception | None = None, always: bool = True,
    ) -> None:  # fmt: skip
        super().__init__()
        self.inside, self.before, self.error = inside, before, error
        self.always = always  # whether later runs will need the same
