"""The one workload that NumPy is a peer for: a matrix product, by its BLAS."""

from __future__ import annotations

from ..workloads import Workload
from . import Model, product


def build(workload: Workload, variant: str) -> Model:
    return Model(lambda x: product(workload.weights, x, **workload.settings), lambda: workload.weights, list)
