"""Simplifying a symbolic integer never changes its value, and what is proved is true."""

import itertools
import random

import pytest

from graphjit.kernels import symbolic
from graphjit.kernels.symbolic import Axis, Symbol

N, M = Symbol("n"), Symbol("m")
I, J = Axis("i", N.expr), Axis("j", 4)  # noqa: E741


def random_formula(chooser, depth):
    """A symbolic value, and a function that computes it in plain integers."""
    if depth == 0:
        leaf = chooser.choice([N, M, I, J, I, J, chooser.randint(-3, 9)])
        return (leaf, lambda values: leaf) if isinstance(leaf, int) else (leaf.expr, lambda values: values[leaf])
    (a, first), (b, second) = (random_formula(chooser, chooser.randrange(depth)) for _ in range(2))
    d = chooser.choice([2, 3, 4, 8])
    return chooser.choice(
        [
            (a + b, lambda v: first(v) + second(v)),
            (a - b, lambda v: first(v) - second(v)),
            (a * b, lambda v: first(v) * second(v)),
            (a * d + b, lambda v: first(v) * d + second(v)),
            (a // d, lambda v: first(v) // d),
            (a % d, lambda v: first(v) % d),
            (a // (M.expr + 1), lambda v: first(v) // (v[M] + 1)),
            (a // N.expr, lambda v: first(v) // v[N]),
            (symbolic.minimum(a, b), lambda v: min(first(v), second(v))),
            (symbolic.maximum(a, b), lambda v: max(first(v), second(v))),
        ]
    )


@pytest.mark.parametrize("seed", range(5))
def test_random_formulas(seed):
    chooser = random.Random(seed)
    points = itertools.product([1, 2, 5], [0, 3], range(5), range(4))
    positions = [{N: n, M: m, I: i, J: j} for n, m, i, j in points if i < n]
    for _ in range(150):
        formula, plain = random_formula(chooser, 4)
        values = [plain(position) for position in positions]
        assert [symbolic.evaluate(formula, position) for position in positions] == values, formula
        assert not symbolic.nonnegative(formula) or min(values) >= 0, formula


@pytest.mark.parametrize("shape", [(3, 4, 5), (N.expr, M.expr - 1, 4), (2, symbolic.maximum(N.expr - 2, 0))])
def test_taking_an_index_apart_and_putting_it_together_cancel(shape):
    axes, flat = symbolic.axes_of(shape), Axis("k", symbolic.product(shape)).expr
    assert symbolic.unflatten(symbolic.flatten(axes, shape), shape) == axes
    assert symbolic.flatten(symbolic.unflatten(flat, shape), shape) == flat
