"""GRAPHJIT_CHECK_NUMERICS: a check after each op, which fails if it turned finite inputs into NaN or infinity."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable

import numpy as np

from graphjit.compiler import prim
from graphjit.compiler.ir.nodes import Node, storage
from graphjit.compiler.ir.primitives import Prim


def _floats(values: Iterable[Node]) -> list[Node]:
    return list(dict.fromkeys(x for x in values if x.dtype.kind == "f"))


def _is_spoilt(x: Node) -> Node:
    return prim.reduce("max", prim.cast(~(prim.absolute(x) < np.inf), np.int32), range(x.rank)) > 0


def _describe(result: np.ndarray, *inputs: np.ndarray) -> str:
    spoilt = ~np.isfinite(result)
    place = tuple(map(int, np.unravel_index(spoilt.argmax(), result.shape)))
    kinds = [name for name, test in (("NaN", np.isnan), ("Inf", np.isinf)) if test(result).any()]
    text = f"Finite inputs gave {' and '.join(kinds)} in {spoilt.sum()} of {result.size} values"
    text += f", first at {list(place)}" * bool(place)
    if all(x.shape in (result.shape, ()) for x in inputs):
        return f"{text}, from {', '.join(str(x[place if x.ndim else ()]) for x in inputs)}"
    return f"{text}; the inputs lie in {', '.join(f'[{x.min()}, {x.max()}]' for x in inputs if x.size)}"


def check(inputs: list[Node], results: list[Node]) -> None:
    """`results` are the outputs that are used, and the new values of variables."""
    given = {storage(x) for x in inputs}
    numbers = [x for x in inputs if not x.dtype.hasobject]
    for result in _floats(results) if numbers else ():
        moved = storage(result).inputs[0] if storage(result).prim is Prim.VIEW else result
        if storage(moved) not in given:
            bad = functools.reduce(operator.and_, [~_is_spoilt(x) for x in _floats(inputs)], _is_spoilt(result))
            prim.check(bad, _describe, result, *_floats(inputs) or numbers)
