"""All that lowering knows beside the graph. It reads these facts, and neither runs anything nor changes a Session."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from graphjit.compiler.ir.exports import ListNotes, Static
from graphjit.graph import Operation
from graphjit.kernels.symbolic import Atom


class Fed(NamedTuple):
    """An array that a run gives to a segment."""

    shape: tuple[int, ...]
    dtype: np.dtype
    flag: bool | None  # its value, if it is a single boolean

    @staticmethod
    def of(array: np.ndarray) -> Fed:
        return Fed(array.shape, array.dtype, bool(array) if array.dtype.kind == "b" and array.size == 1 else None)


class Stored(Protocol):
    """A slot that the Session has already. Lowering looks at the shape and the dtype of its array, and no further."""

    @property
    def array(self) -> np.ndarray: ...

    @property
    def initialised(self) -> bool: ...

    @property
    def is_resizable(self) -> bool: ...


@dataclass(frozen=True)
class Facts:
    feeds: Sequence[Fed | None] = ()  # for each import; None for a placeholder that a dry run leaves unfed
    statics: Sequence[Static | None] = ()
    slots: Mapping[Hashable, Stored] = field(default_factory=dict)
    sizes: Mapping[Atom, int] = field(default_factory=dict)  # those from data that this run has found so far
    ranks: Mapping[tuple[str, int], int] = field(default_factory=dict)  # of the results of host calls
    lists: ListNotes = field(default_factory=ListNotes)
    checks_numerics: bool = False  # whether to look for NaN and infinity after each op
    checks_views: bool = False  # whether to test that each view stays inside its tensor
    dry: bool = False  # True: it is for a report, so no variable need be initialised


def variable_key(op: Operation) -> Hashable:
    """Equal for the ops that declare the same variable. As in TensorFlow, the two kinds have separate names."""
    return op.type == "VarHandleOp", op.attrs["container"], op.attrs["shared_name"] or op.name
