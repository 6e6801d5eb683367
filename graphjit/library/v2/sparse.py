"""The names of `compat.v2.sparse` that behave differently."""

from __future__ import annotations

from typing import Any

from graphjit.graph import name_scope
from graphjit.ops import sparse


def reduce_sum(
    sp_input: Any, axis: Any = None, keepdims: bool | None = None, output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:  # fmt: skip
    with name_scope(name, "reduce_sum"):
        function = sparse.sparse_reduce_sum_sparse if output_is_sparse else sparse.sparse_reduce_sum
        return function(sp_input, axis, keepdims)


def reduce_max(
    sp_input: Any, axis: Any = None, keepdims: bool | None = None, output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:  # fmt: skip
    with name_scope(name, "reduce_max"):
        function = sparse.sparse_reduce_max_sparse if output_is_sparse else sparse.sparse_reduce_max
        return function(sp_input, axis, keepdims)
