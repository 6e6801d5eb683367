"""How a graph's seed and an op's seed become the two attrs that choose the op's stream."""

from __future__ import annotations

from typing import Any

from graphjit.graph import attr, get_default_graph

SEED_ATTRS: dict[str, attr.Attr] = {"seed": attr.Int(0), "seed2": attr.Int(0)}  # both zero: a new stream per Session

_MODULUS = 2**31 - 1
_STAND_IN_GRAPH_SEED = 87654321


def set_random_seed(seed: int | None) -> None:
    """Makes the random ops that the default graph gets from now on repeatable."""
    get_default_graph().seed = seed


def get_seed(op_seed: Any) -> tuple[int, int] | tuple[None, None]:
    """The pair of seeds for an op made now. Without a seed of its own, an op takes the number of ops before it."""
    graph = get_default_graph()
    if graph.seed is None and op_seed is None:
        return None, None
    graph.has_counted_seeds |= op_seed is None
    first = (_STAND_IN_GRAPH_SEED if graph.seed is None else graph.seed) % _MODULUS
    second = (graph._last_id if op_seed is None else op_seed) % _MODULUS
    return first, second if first or second else _MODULUS


def seed_attrs(op_seed: Any) -> dict[str, Any]:
    return dict(zip(SEED_ATTRS, get_seed(op_seed)))
