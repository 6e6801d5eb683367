"""File names as tensors."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.compiler import prim
from graphjit.compiler.lowering import Lowering
from graphjit.compiler.nodes import Node
from graphjit.graph import OpDef, Operation, Tensor, TensorShape, build, convert_to_tensor, op, string
from graphjit.io import gfile


def as_file_names(names: Any, name: str | None = None) -> Tensor:
    """Takes paths of any kind, a list of them, or a tensor."""

    def encoded(item: Any) -> Any:
        return os.fsencode(item) if isinstance(item, str | os.PathLike) else item

    return convert_to_tensor(
        list(map(encoded, names)) if isinstance(names, list | tuple) else encoded(names), string, name
    )


@op("MatchingFiles", "pattern: string", "filenames: string")
class MatchingFiles(OpDef):
    differentiable = False

    def shape(self, op: Operation) -> TensorShape:
        return TensorShape([None])

    def lower(self, ctx: Lowering, pattern: Node) -> list[Node]:
        needs_a_match = ctx.op.attrs.get("_needs_a_match")

        def match(patterns: np.ndarray) -> list[np.ndarray]:
            names = sorted(map(os.fsencode, gfile.glob(list(patterns.flat))))
            if needs_a_match and not names:
                cause = f"No files matched pattern: {', '.join(map(os.fsdecode, patterns.flat))}"
                raise errors.at_op(errors.InvalidArgumentError, None, cause)
            return [np.array(names, object)]

        return prim.host(ctx.program, match, [pattern], [(object, [None])], stateful=True)


def matching_files(pattern: Tensor) -> Tensor:
    """The sorted names that match. Running it fails if there are none."""
    return build("MatchingFiles", pattern, _needs_a_match=True)
