"""The Levenshtein distance."""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.tables import same


@Routine
def count_edits(
    guesses: np.ndarray, guess_bounds: np.ndarray, truths: np.ndarray, truth_bounds: np.ndarray, edits: np.ndarray,
    room: np.ndarray,
) -> None:  # fmt: skip
    """Pair k lies between bounds k and k + 1. `room` is as long as the longest truth."""
    for pair in range(len(edits)):
        guess = guesses[guess_bounds[pair] : guess_bounds[pair + 1]]
        truth = truths[truth_bounds[pair] : truth_bounds[pair + 1]]
        # A row of the table. A cost has its row and column taken off, so an insertion or a deletion adds nothing.
        costs, left = room[: len(truth)], 0
        for column in range(len(costs)):
            costs[column] = 0
        for item in guess:
            diagonal = left = 0
            for column in range(len(costs)):
                above = costs[column]
                left = min(left, min(above, diagonal - 1 - same(item, truth[column])))
                costs[column], diagonal = left, above
        edits[pair] = left + len(guess) + len(truth)
