"""Symbolic integers, for dimensions and for index arithmetic.

A `Dim` is an int or an `Expr`: a polynomial over atoms, in a normal form. Equal ones are one object, so `==` is a
quick structural test. Atoms are symbols, loop axes, floor divisions, minima and maxima.

A remainder is written `x - d * (x // d)`, which makes
taking an index apart and putting it together again cancel by plain algebra.
"""

from __future__ import annotations

import functools
import hashlib
import math
import operator
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from graphjit.kernels import system

Dim: TypeAlias = "int | Expr"
Shape: TypeAlias = "tuple[int | Expr, ...]"
Monomial: TypeAlias = "tuple[Atom, ...]"


_Made = TypeVar("_Made")
_Function = TypeVar("_Function", bound=Callable[..., Any])
_existing: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
_making = threading.Lock()
_memos: list[Any] = []


def _renew_lock() -> None:
    global _making
    _making = threading.Lock()


system.after_fork(_renew_lock)


def _unique(key: Hashable, make: Callable[[], _Made]) -> _Made:
    found = _existing.get(key)
    if found is None:
        made = make()
        with _making:
            found = _existing.setdefault(key, made)
    return found


def _remembered(function: _Function) -> _Function:
    """A graph asks the same few questions thousands of times."""
    _memos.append(functools.lru_cache(1 << 14)(function))
    return _memos[-1]


def forget() -> None:
    """Lets go of remembered answers, which may keep a whole program alive."""
    for memo in _memos:
        memo.cache_clear()


class _Unique(type):
    """Calling such a class with the same arguments gives the same object."""

    def __call__(cls, *arguments: Any) -> Any:
        def make() -> Atom:
            atom = type.__call__(cls, *arguments)
            atom._arguments = arguments
            return atom

        return _unique((cls, *arguments), make)


class Atom(metaclass=_Unique):
    """An unknown of the polynomials."""

    text: str
    nonnegative: bool
    leaves: frozenset[Atom]
    _arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def __lt__(self, other: Atom) -> bool:
        return self.text < other.text

    def __repr__(self) -> str:
        return self.text

    @property
    def expr(self) -> Expr:
        return _alone(self)  # kept on the atom, it would never leave the table of what exists

    def bounds(self, upper: bool) -> Sequence[Dim]:
        return ()


class Symbol(Atom):
    """An integer that is known when the plan runs."""

    def __init__(self, name: str) -> None:
        self.text, self.nonnegative = name, True
        self.leaves = frozenset([self])


class Axis(Atom):
    """A position in `range(extent)`."""

    def __init__(self, name: str, extent: Dim) -> None:
        self.text, self.extent, self.nonnegative = name, extent, True
        self.leaves = frozenset([self])

    def bounds(self, upper: bool) -> Sequence[Dim]:
        return (self.extent - 1,) if upper else ()


class Binary(Atom):
    """`a // b` for a positive b, `min(a, b)` or `max(a, b)`."""

    def __init__(self, kind: str, a: Dim, b: Dim) -> None:
        self.kind, self.a, self.b = kind, a, b
        self.text = f"{kind}({a}, {b})"
        if len(self.text) > 200:  # nested text can double at each level
            self.text = f"{kind}#{hashlib.sha256(self.text.encode()).hexdigest()[:24]}"
        self.leaves = leaves(a) | leaves(b)
        if kind == "max":
            self.nonnegative = nonnegative(a) or nonnegative(b)
        else:
            self.nonnegative = nonnegative(a) and (kind == "floordiv" or nonnegative(b))

    def bounds(self, upper: bool) -> Sequence[Dim]:
        if self.kind == "floordiv":
            if not upper or not self.nonnegative:
                return ()
            top = _extreme(self.a, upper=True)
            return (top // self.b, self.a) if top is not None and top != self.a else (self.a,)
        return (self.a, self.b) if upper == (self.kind == "min") else ()


class Condition(NamedTuple):
    """`expr >= 0`, `expr == 0` or `expr != 0`, not provable either way."""

    expr: Expr
    relation: str

    def __bool__(self) -> bool:
        raise TypeError(f"`{self}` depends on run-time sizes; use holds() or require()")

    def __str__(self) -> str:
        return f"{self.expr} {self.relation} 0"

    def negated(self) -> Condition:
        if self.relation == ">=":
            return Condition(-self.expr - 1, ">=")  # type: ignore[arg-type]
        return Condition(self.expr, "!=" if self.relation == "==" else "==")

    def test(self, values: Mapping[Atom, int]) -> bool:
        value = evaluate(self.expr, values)
        return value >= 0 if self.relation == ">=" else (value == 0) == (self.relation == "==")


class Expr:
    """A polynomial that is not a constant. `<`, `<=`, `>` and `>=` give a bool if provable, else a Condition."""

    __slots__ = ("__weakref__", "_text", "leaves", "sorted_terms", "terms")
    __array_ufunc__ = None

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.sorted_terms = sorted(terms.items(), key=lambda term: (not term[0], [atom.text for atom in term[0]]))
        self.terms = dict(self.sorted_terms)  # whichever way it was first reached
        self.leaves: frozenset[Atom] = frozenset().union(*[atom.leaves for monomial in terms for atom in monomial])
        self._text = ""

    def __reduce__(self) -> tuple[Any, ...]:
        return _polynomial, (self.terms,)

    def text(self, name: Callable[[Atom], str]) -> str:
        parts = []
        for monomial, factor in self.sorted_terms:
            names = [name(atom) for atom in monomial] + [str(abs(factor))] * (abs(factor) != 1 or not monomial)
            parts.append(("- " if factor < 0 else "+ ") + "*".join(names))
        return " ".join(parts).removeprefix("+ ")

    def __repr__(self) -> str:
        if not self._text:
            self._text = self.text(repr)
        return self._text

    def __bool__(self) -> bool:
        raise TypeError(f"`{self}` depends on run-time sizes; use holds() or require()")

    def __add__(self, other: Dim) -> Dim:
        return _add(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __mul__(self, other: Dim) -> Dim:
        return _multiply(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other if isinstance(other, _OPERANDS) else NotImplemented

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return floordiv(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rfloordiv__(self, other: Dim) -> Dim:
        return floordiv(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - other * floordiv(self, other) if isinstance(other, _OPERANDS) else NotImplemented

    def __rmod__(self, other: Dim) -> Dim:
        return other - self * floordiv(other, self)

    def __ge__(self, other: Dim) -> bool | Condition:
        return _at_least_zero(self - other) if isinstance(other, _OPERANDS) else NotImplemented

    def __gt__(self, other: Dim) -> bool | Condition:
        return _at_least_zero(self - other - 1) if isinstance(other, _OPERANDS) else NotImplemented

    def __le__(self, other: Dim) -> bool | Condition:
        return _at_least_zero(other - self) if isinstance(other, _OPERANDS) else NotImplemented

    def __lt__(self, other: Dim) -> bool | Condition:
        return _at_least_zero(other - self - 1) if isinstance(other, _OPERANDS) else NotImplemented


_OPERANDS = (int, Expr, np.integer)
_NO_LEAVES: frozenset[Atom] = frozenset()


def _terms(x: Dim) -> dict[Monomial, int]:
    return x.terms if isinstance(x, Expr) else {(): int(x)} if x else {}


def _polynomial(terms: dict[Monomial, int]) -> Dim:
    if 0 in terms.values():
        terms = {monomial: factor for monomial, factor in terms.items() if factor}
    if len(terms) == 1 and () in terms:
        return terms[()]
    return _unique(frozenset(terms.items()), lambda: Expr(terms)) if terms else 0


@_remembered
def _alone(atom: Atom) -> Expr:
    return _polynomial({(atom,): 1})  # type: ignore[return-value]


@_remembered
def _add(a: Expr, b: Dim) -> Dim:
    terms = dict(a.terms)
    for monomial, factor in _terms(b).items():
        terms[monomial] = terms.get(monomial, 0) + factor
    return _polynomial(terms)


@_remembered
def _multiply(a: Expr, b: Dim) -> Dim:
    terms: dict[Monomial, int] = {}
    for right, scale in _terms(b).items():
        for left, factor in a.terms.items():
            monomial = tuple(sorted(left + right)) if right else left
            terms[monomial] = terms.get(monomial, 0) + factor * scale
    return _polynomial(terms)


def _at_least_zero(x: Dim) -> bool | Condition:
    if isinstance(x, int):
        return x >= 0
    return True if nonnegative(x) else False if nonnegative(-x - 1) else Condition(x, ">=")


def equal(a: Dim, b: Dim) -> bool | Condition:
    difference = a - b
    if not isinstance(difference, Expr):
        return bool(difference == 0)
    if nonnegative(difference - 1) or nonnegative(-difference - 1):
        return False
    return Condition(difference, "==")


def product(dims: Iterable[Dim]) -> Dim:
    return math.prod(dims)


def leaves(x: Dim) -> frozenset[Atom]:
    """The symbols and axes in `x`."""
    return x.leaves if isinstance(x, Expr) else _NO_LEAVES


def _extreme(x: Dim, upper: bool) -> Dim | None:
    """A bound on `x` that has none of the axes that are direct factors of its terms, or None."""
    total: Dim = 0
    for monomial, factor in _terms(x).items():
        if not any(isinstance(atom, Axis) for atom in monomial):
            total += _polynomial({monomial: factor})
        elif not all(atom.nonnegative for atom in monomial):
            return None
        elif (factor > 0) == upper:
            total += factor * product(a.extent - 1 if isinstance(a, Axis) else a.expr for a in monomial)
    return total


@_remembered
def nonnegative(x: Dim, depth: int = 4) -> bool:
    """Whether `x >= 0` can be proved. Dimensions count as non-negative, and axes as within their extents."""
    if not isinstance(x, Expr):
        return x >= 0
    doubtful = [(m, f) for m, f in x.terms.items() if f < 0 or not all(atom.nonnegative for atom in m)]
    if not doubtful:
        return True
    if depth == 0:
        return False
    lowest = _extreme(x, upper=False)
    if lowest is not None and lowest != x and nonnegative(lowest, depth - 1):
        return True
    # Replace one atom by a bound on it that can only lower the whole: first where the doubt is.
    for monomial, factor in doubtful + [term for term in x.terms.items() if term not in doubtful]:
        for position, atom in enumerate(monomial):
            rest = monomial[:position] + monomial[position + 1 :]
            if isinstance(atom, Binary) and all(other.nonnegative for other in rest):
                bounds, quantifier = atom.bounds(upper=factor < 0), any
                if not bounds and atom.kind != "floordiv":  # it equals one of its operands
                    bounds, quantifier = (atom.a, atom.b), all
                if bounds:
                    scale = _polynomial({rest: factor})
                    return quantifier(nonnegative(x + scale * (bound - atom.expr), depth - 1) for bound in bounds)
    return False


def _long_division(x: Dim, divisor: Dim) -> tuple[Dim, Dim]:
    """Some (q, r) with x == q * divisor + r, where no term of r is a multiple of the divisor's leading term."""

    def degree(term: tuple[Monomial, int]) -> tuple[int, Monomial]:
        return len(term[0]), term[0]

    lead, lead_factor = max(_terms(divisor).items(), key=degree)
    quotient: Dim = 0
    remainder: dict[Monomial, int] = {}
    while x != 0:
        monomial, factor = max(_terms(x).items(), key=degree)
        rest = list(monomial)
        for atom in lead:
            if atom in rest:
                rest.remove(atom)
        if len(rest) + len(lead) == len(monomial) and factor % lead_factor == 0:
            step = _polynomial({tuple(rest): factor // lead_factor})
            quotient, x = quotient + step, x - step * divisor
        else:
            remainder[monomial] = factor
            x = x - _polynomial({monomial: factor})
    return quotient, _polynomial(remainder)


@_remembered
def exact_quotient(x: Dim, divisor: Dim) -> Dim | None:
    if isinstance(divisor, int) and isinstance(x, int):
        return x // divisor if divisor and x % divisor == 0 else None
    if divisor == 0:
        return None
    quotient, remainder = _long_division(x, divisor)
    return quotient if remainder == 0 else None


@_remembered
def floordiv(x: Dim, divisor: Dim) -> Dim:
    """`x // divisor` for a positive divisor. A divisor of zero belongs to an empty loop, and gives some number."""
    if not isinstance(divisor, Expr):
        divisor = int(divisor)
        if divisor < 0:
            raise ValueError("symbolic division needs a positive divisor")
        if divisor <= 1:
            return x * divisor
        if not isinstance(x, Expr):
            return int(x) // divisor
        whole = {monomial: f // divisor for monomial, f in x.terms.items() if f % divisor == 0 or not monomial}
        quotient = _polynomial(whole)
        remainder = x - quotient * divisor
    else:
        quotient, remainder = _long_division(x, divisor)
    if remainder == 0 or nonnegative(remainder) and nonnegative(divisor - 1 - remainder):
        return quotient
    if isinstance(divisor, int) and isinstance(remainder, Expr):
        # (g*a + b) // (g*d) == a // d when 0 <= b < g.
        for common in sorted({math.gcd(f, divisor) for f in remainder.terms.values()} - {1}, reverse=True):
            coarse = _polynomial({m: f // common for m, f in remainder.terms.items() if f % common == 0})
            fine = remainder - coarse * common
            if nonnegative(fine) and nonnegative(common - 1 - fine):
                return quotient + floordiv(coarse, divisor // common)
        inner = sole_atom(remainder)
        if isinstance(inner, Binary) and inner.kind == "floordiv" and isinstance(inner.b, int):
            return quotient + floordiv(inner.a, inner.b * divisor)
    return quotient + Binary("floordiv", remainder, divisor).expr


def sole_atom(x: Dim) -> Atom | None:
    if isinstance(x, Expr) and len(x.terms) == 1:
        ((monomial, factor),) = x.terms.items()
        if factor == 1 and len(monomial) == 1:
            return monomial[0]
    return None


@_remembered
def _choose(kind: str, a: Dim, b: Dim) -> Dim:
    if nonnegative(b - a):
        return a if kind == "min" else b
    if nonnegative(a - b):
        return b if kind == "min" else a
    return Binary(kind, *sorted((a, b), key=str)).expr


def minimum(a: Dim, b: Dim) -> Dim:
    return _choose("min", a, b)


def maximum(a: Dim, b: Dim) -> Dim:
    return _choose("max", a, b)


def ceildiv(x: Dim, divisor: Dim) -> Dim:
    return floordiv(x + divisor - 1, divisor)


def fold(
    x: Dim, leaf: Callable[[Atom], Any], binary: Mapping[str, Callable[[Any, Any], Any]],
    number: Callable[[int], Any] = int,
) -> Any:  # fmt: skip
    """Computes `x` in another number system. `leaf` sees every atom first, and may give None for a Binary one."""
    seen: dict[Atom, Any] = {}

    def of_atom(atom: Atom) -> Any:
        if atom not in seen:
            value = leaf(atom)
            if value is None:
                assert isinstance(atom, Binary), f"{atom} has no value"
                value = binary[atom.kind](of_dim(atom.a), of_dim(atom.b))
            seen[atom] = value
        return seen[atom]

    def of_dim(dim: Dim) -> Any:
        if not isinstance(dim, Expr):
            return number(dim)
        parts = []
        for monomial, factor in dim.sorted_terms:
            factors = [*map(of_atom, monomial), *([number(factor)] if factor != 1 or not monomial else [])]
            parts.append(functools.reduce(operator.mul, factors))
        return functools.reduce(operator.add, parts)

    return of_dim(x)


SYMBOLIC = {"floordiv": floordiv, "min": minimum, "max": maximum}
_INTEGERS: dict[str, Callable[[Any, Any], Any]] = {"floordiv": lambda a, b: a // max(b, 1), "min": min, "max": max}
_ARRAYS: dict[str, Callable[[Any, Any], Any]] = {
    "floordiv": lambda a, b: a // np.maximum(b, 1), "min": np.minimum, "max": np.maximum,
}  # fmt: skip


def substitute(x: Dim, values: Mapping[Atom, Dim]) -> Dim:
    return _substitute(x, tuple(values.items())) if isinstance(x, Expr) else x


@_remembered
def _substitute(x: Dim, pairs: tuple[tuple[Atom, Dim], ...]) -> Dim:
    values = dict(pairs)
    return fold(x, lambda atom: values.get(atom, atom.expr if atom.leaves.isdisjoint(values) else None), SYMBOLIC)


def evaluate(x: Dim, values: Mapping[Atom, int]) -> int:
    return fold(x, values.get, _INTEGERS)


def evaluate_arrays(x: Dim, values: Mapping[Atom, Any]) -> Any:
    return fold(x, values.get, _ARRAYS)


@_remembered
def estimate(x: Dim, typical: int = 256) -> int:
    """A size to base a heuristic on. Actual sizes are never used, so the same graph always gives the same kernels."""
    if not isinstance(x, Expr):
        return x
    return max(fold(x, lambda atom: None if isinstance(atom, Binary) else typical, _INTEGERS), 1)


def axes_of(shape: Sequence[Dim], prefix: str = "i") -> list[Dim]:
    """One index per dimension; a dimension of size 1 has only the index 0."""
    return [0 if size == 1 else axis.expr for axis, size in zip(_axes(tuple(shape), prefix), shape)]


@_remembered
def _axes(shape: Shape, prefix: str) -> list[Axis]:
    return [Axis(f"{prefix}{k}", size) for k, size in enumerate(shape)]


def at_position(x: Dim, shape: Shape, index: Sequence[Dim]) -> Dim:
    """A Dim over `axes_of(shape)`, at the given index."""
    return _substitute(x, tuple(zip(_axes(shape, "i"), index))) if isinstance(x, Expr) else x


def flatten(index: Sequence[Dim], shape: Sequence[Dim]) -> Dim:
    flat: Dim = 0
    for position, size in zip(index, shape):
        flat = flat * size + position
    return flat


def unflatten(flat: Dim, shape: Sequence[Dim]) -> list[Dim]:
    index: list[Dim] = [0] * len(shape)
    wide = [k for k, size in enumerate(shape) if size != 1]
    for k in reversed(wide[1:]):
        quotient = floordiv(flat, shape[k])
        index[k], flat = flat - quotient * shape[k], quotient
    if wide:
        index[wide[0]] = flat
    return index


@_remembered
def stride(x: Dim, axis: Atom) -> Dim | None:
    """How far `x` moves for each step along `axis`, or None if it is not linear in it."""
    step: dict[Monomial, int] = {}
    for monomial, factor in _terms(x).items():
        touched = [atom for atom in monomial if axis in atom.leaves]
        if touched:
            if touched != [axis]:
                return None
            step[tuple(atom for atom in monomial if atom != axis)] = factor
    return _polynomial(step)
