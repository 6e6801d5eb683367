"""Compiled results, gradients and updates equal the interpreter's on seeded random graphs."""

import pytest

from tests.compiler import random_graphs


@pytest.mark.parametrize("seed", range(120))
def test_at_the_hosts_width(seed):
    random_graphs.check(seed)


@pytest.mark.parametrize("bits", [128, 256, 512])
@pytest.mark.parametrize("seed", range(25))
def test_at_each_vector_width(seed, bits, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_VECTOR_BITS", str(bits))
    random_graphs.check(1000 * bits + seed)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(1000, 2500, 250))
def test_many_more(first):
    for seed in range(first, first + 250):
        random_graphs.check(seed)
