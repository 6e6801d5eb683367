"""File names, as a tensor and as a dataset."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from graphjit.graph import Operation, Tensor, convert_to_tensor, op, string
from graphjit.library.io import gfile
from graphjit.ops.data.blocks import Table
from graphjit.ops.data.pipelines import DatasetOp, Pipeline, invalid


def as_file_names(names: Any, name: str | None = None) -> Tensor:
    """Takes paths of any kind, a list of them, or a tensor."""

    def encoded(item: Any) -> Any:
        return os.fsencode(item) if isinstance(item, str | os.PathLike) else item

    return convert_to_tensor(
        list(map(encoded, names)) if isinstance(names, list | tuple) else encoded(names), string, name
    )


@op("ExperimentalMatchingFilesDataset", "patterns: string", "handle: variant")
class MatchingFiles(DatasetOp):
    """The sorted names that match when the iterator is initialised. There must be some."""

    def pipeline(self, op: Operation, patterns: np.ndarray) -> Pipeline:
        names = sorted(map(os.fsencode, gfile.glob(list(patterns.flat))))
        if not names:
            raise invalid(op, f"No files matched pattern: {', '.join(map(os.fsdecode, patterns.flat))}")
        return Pipeline(lambda scope: iter([Table([np.array(names, object)])]))
