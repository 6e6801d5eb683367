"""The initial value of each variable, made from its name and shape whenever it is needed.

Every library so gets the same weights, and no process keeps a second copy of them.
"""

from __future__ import annotations

import functools
import zlib
from typing import Sequence

import numpy as np

_PERIOD = 262147  # a prime, so that the rows of a matrix differ
# The middle and half the width of a variable's range, by the end of its name.
_RANGES = {
    # A small scale at the end of each residual branch keeps a ResNet's blocks from each doubling the variance.
    "conv2_norm/gamma": (0.25, 0.05),
    "conv3/BatchNorm/gamma": (0.25, 0.05),
    "gamma": (1.0, 0.1),
    "moving_variance": (1.0, 0.2),
    "embeddings": (0.0, 0.05),
}


@functools.lru_cache(maxsize=None)
def _noise() -> np.ndarray:
    return np.random.RandomState(0).uniform(-1, 1, _PERIOD).astype(np.float32)


def _range(name: str, shape: Sequence[int], gain: float) -> tuple[float, float]:
    for ending, known in _RANGES.items():
        if name.endswith(ending):
            return known
    if len(shape) < 2:
        return 0.0, 0.05
    fan_in = np.prod(shape[:2] if name.endswith("depthwise_weights") else shape[:-1])
    return 0.0, float(np.sqrt(3 * gain / fan_in))


def initial(name: str, shape: Sequence[int], gain: float) -> np.ndarray:
    """A layer multiplies the variance of its input by `gain`."""
    middle, spread = _range(name, shape, gain)
    period = np.roll(_noise(), zlib.crc32(name.encode()) % _PERIOD)[: int(np.prod(shape))]
    return np.resize(period * np.float32(spread) + np.float32(middle), shape)
