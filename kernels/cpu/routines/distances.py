"""The Levenshtein distance."""

from __future__ import annotations

import numpy as np

from graphjit.kernels.cpu.routines.calling import Routine
from graphjit.kernels.cpu.routines.tables import same


@Routine
def count_edits(
    guesses: np.ndarray, guess_bounds: np.ndarray, truths: np.ndarray, truth_bounds: np.ndarray, edits: np.ndarray,
    costs: np.ndarray,
) -> None:  # fmt: skip
    """Pair k lies between bounds k and k + 1. `costs` is one row of the table, as long as the longest truth."""
    for pair in range(len(edits)):
        guess = guesses[guess_bounds[pair] : guess_bounds[pair + 1]]
        truth = truths[truth_bounds[pair] : truth_bounds[pair + 1]]
        for column in range(len(truth)):
            costs[column] = column + 1
        left = len(truth)
        for row in range(len(guess)):
            item, diagonal, left = guess[row], row, row + 1
            for column in range(len(truth)):
                above = costs[column]
                left = min(left + 1, min(above + 1, diagonal + 1 - same(item, truth[column])))
                costs[column], diagonal = left, above
        edits[pair] = left
