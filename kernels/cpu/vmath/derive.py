"""Rewrites coefficients.py: `python -m graphjit.kernels.cpu.vmath.derive`. Needs mpmath; nothing imports this module.

Each polynomial is a weighted minimax fit, found by Remez exchange on a fixed grid. The weight turns an error in the
polynomial into the relative error of the function that is built from it.
"""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from mpmath import mp

Real: TypeAlias = Any  # mpmath has no annotations
GRID_POINTS = 600  # even, so that none falls on the removable singularity in the middle of a symmetric interval
HEADER = '''"""Written by derive.py, which defines each table. The key is the float's width in bits.

Polynomials start with the constant term. A split constant is the sum of its parts, largest first.
"""

# fmt: off
'''


class Fit(NamedTuple):
    name: str
    terms: dict[int, int]
    low: Real
    high: Real
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]


def remez(fit: Fit, terms: int) -> tuple[list[Real], Real]:
    """The best coefficients and their largest weighted error."""
    middle, radius = mp.mpf(fit.high + fit.low) / 2, mp.mpf(fit.high - fit.low) / 2
    grid = [middle - radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * GRID_POINTS)) for i in range(GRID_POINTS)]
    targets, weights = [fit.target(x) for x in grid], [abs(fit.weight(x)) for x in grid]
    picks = [int((i + 0.4) * GRID_POINTS / (terms + 1)) for i in range(terms + 1)]
    for _ in range(50):
        rows = [[grid[i] ** k for k in range(terms)] + [(-1) ** row / weights[i]] for row, i in enumerate(picks)]
        *coefficients, level = mp.lu_solve(rows, [targets[i] for i in picks])
        errors = [w * (y - mp.polyval(coefficients, x, asc=True)) for x, y, w in zip(grid, targets, weights)]
        sizes = [abs(error) for error in errors]
        if max(sizes) < 1.001 * abs(level):
            return coefficients, max(sizes)
        runs = groupby(range(GRID_POINTS), [error > 0 for error in errors].__getitem__)
        picks = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(picks) > terms + 1:
            picks.pop(0 if sizes[picks[0]] < sizes[picks[-1]] else -1)
    raise ArithmeticError(f"the fit of {fit.name} with {terms} terms does not converge")


def odd(name: str, terms: dict[int, int], high: Real, function: Callable[[Real], Real]) -> Fit:
    """function(x) = x + x^3 P(x^2), for |x| <= high."""
    return Fit(
        name, terms, 0, high**2, lambda z: (function(z**0.5) - z**0.5) / z**1.5, lambda z: z**1.5 / function(z**0.5)
    )


def digamma_root() -> Real:
    return mp.findroot(mp.digamma, 1.5)


def fits() -> Iterator[Fit]:
    # The margins cover a quotient that was rounded to the farther integer.
    half_ln2, eighth_turn = 1.001 * mp.ln2 / 2, 1.02 * mp.pi / 4
    root2 = mp.sqrt(2)

    # expm1(r) = r + r^2 P(r)
    yield Fit(
        "EXP", {32: 5, 64: 10}, -half_ln2, half_ln2, lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.expm1(r)
    )
    # r coth(r) / 2 = 1/2 + r^2 P(r^2)
    yield Fit(
        "COTH", {32: 2, 64: 5}, 0, half_ln2**2 / 4, lambda z: (z**0.5 * mp.coth(z**0.5) - 1) / (2 * z), lambda z: 2 * z
    )
    yield odd("SINH", {32: 3, 64: 7}, 1, mp.sinh)

    # log1p(f) = f + f^2 P(f)
    yield Fit(
        "LOG", {32: 8}, 1 / root2 - 1, root2 - 1, lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / mp.log1p(f)
    )
    # 2 atanh(s) = 2 s + s^3 P(s^2)
    yield Fit(
        "ATANH", {64: 7}, 0, (3 - 2 * root2) ** 2, lambda z: 2 * (mp.atanh(z**0.5) - z**0.5) / z**1.5, lambda z: z / 2
    )

    yield odd("SIN", {32: 3, 64: 6}, eighth_turn, mp.sin)
    # cos(r) = 1 + r^2 P(r^2)
    yield Fit(
        "COS", {32: 4, 64: 7}, 0, eighth_turn**2, lambda z: (mp.cos(z**0.5) - 1) / z, lambda z: z / mp.cos(z**0.5)
    )
    yield odd("ASIN", {32: 5, 64: 12}, 0.5, mp.asin)
    yield odd("ATAN", {32: 8, 64: 20}, 1, mp.atan)

    # erfc(a) = exp(-a - a P(a)). The floor under the weight keeps the tail falling, so that erf reaches 1.
    yield Fit(
        "LOG_ERFC",
        {32: 8},
        0,
        4,
        lambda a: -mp.log(mp.erfc(a)) / a - 1,
        lambda a: a * max(mp.erfc(a), 1e-7) / mp.erf(a),
    )
    # erf(x) = x + x P(x^2)
    yield Fit("ERF", {64: 12}, 0, 1, lambda z: mp.erf(z**0.5) / z**0.5 - 1, lambda z: 1)

    # (1 + 2 a) exp(a^2) erfc(a) = 1 + u P(u - 1/2), where u = a / (a + 2)
    def scaled_erfc(centred: Real) -> Real:
        u = centred + 0.5
        a = 2 * u / (1 - u)
        return ((1 + 2 * a) * mp.exp(a * a) * mp.erfc(a) - 1) / u

    for terms, largest in ({32: 10}, 10.5), ({64: 24}, 27.5):
        yield Fit("ERFC", terms, -0.5, largest / (largest + 2) - 0.5, scaled_erfc, lambda centred: centred + 0.5)

    # digamma(x) = log((x + 1) / (root + 1)) + P(t) (x - root) / x, where t = (x - 4) / (x + 4)
    root = digamma_root()

    def digamma_rest(t: Real) -> Real:
        x = 4 * (1 + t) / (1 - t)
        return (mp.digamma(x) - mp.log((x + 1) / (root + 1))) * x / (x - root)

    yield Fit("DIGAMMA", {64: 34}, -1, 1, digamma_rest, lambda t: 1)


def rounded(number: Real, bits: int) -> np.floating:
    return np.float32(float(number)) if bits == 32 else np.float64(float(number))


def split(number: Real, bits: int, count: int) -> list[Real]:
    parts: list[Real] = []
    for _ in range(count):
        parts.append(mp.mpf(float(rounded(number - sum(parts), bits))))
    return parts


def render(name: str, table: dict[int, list[Real]]) -> str:
    rows = [f"{bits}: ({', '.join(str(rounded(x, bits)) for x in row)})," for bits, row in table.items()]
    lines = [textwrap.fill(row, 120, initial_indent=" " * 4, subsequent_indent=" " * 9) for row in rows]
    return "\n".join([f"{name} = {{", *lines, "}\n"])


def main() -> None:
    mp.dps = 80
    tables = {
        "LN2": {bits: split(mp.ln2, bits, 2) for bits in (32, 64)},
        "HALF_PI": {bits: split(mp.pi / 2, bits, 3) for bits in (32, 64)},
        "DIGAMMA_ROOT": {64: split(digamma_root(), 64, 2)},
    }
    for fit in fits():
        for bits, terms in fit.terms.items():
            tables.setdefault(fit.name, {})[bits], error = remez(fit, terms)
            print(f"{fit.name:9} float{bits} {terms:2} terms, relative error {float(error):.1e}")
    text = HEADER + "".join(render(name, table) for name, table in tables.items())
    Path(__file__).with_name("coefficients.py").write_text(text)


if __name__ == "__main__":
    main()
