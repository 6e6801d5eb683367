"""Eigenvectors and singular vectors of small matrices by plane rotations, for a whole batch at once.

Only the algorithm decides the sign of such a vector. These are the textbook methods that TensorFlow uses (implicit QR
steps with Wilkinson's shift, and two-sided Jacobi sweeps), so they give its signs, where LAPACK's are different.
Each function takes finite matrices of shape [count, rows, columns].
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

LARGEST_ORDER = 6  # beyond it, rounding decides the signs of more and more eigenvectors
MOST_COLUMNS = 15  # beyond them, TensorFlow finds singular vectors by another method
_LITTLE_WORK = 6**3  # count * order ** 3 that is not worth a wait for the compiler
_MOST_ROUNDS = 30  # for each row; three are usual


def _identities(a: np.ndarray, order: int) -> np.ndarray:
    return np.tile(np.eye(order, dtype=a.dtype), (len(a), 1, 1))


def _rotation(identities: np.ndarray, p: int, q: int, cos: np.ndarray, sin: np.ndarray) -> np.ndarray:
    g = identities.copy()
    g[:, p, p], g[:, p, q], g[:, q, p], g[:, q, q] = cos, sin, -sin, cos
    return g


def _scaled(a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrices with a largest magnitude of one, and a column of the factors taken out."""
    scale = np.abs(a).max((1, 2))[:, None]
    scale[scale == 0] = 1
    return a / scale[:, None], scale


def _tridiagonal(t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Q^T t Q, and Q, which is a product of reflections."""
    order = t.shape[1]
    vectors = _identities(t, order)
    for k in range(order - 2):
        reflection = _identities(t, order)
        reflection[:, k + 1 :, k + 1 :] = np.linalg.qr(t[:, k + 1 :, k : k + 1], "complete")[0]
        t, vectors = reflection.swapaxes(-1, -2) @ t @ reflection, vectors @ reflection
    return t, vectors


def eigh(a: np.ndarray) -> list[np.ndarray]:
    """Ascending eigenvalues and their vectors, from the lower triangles."""
    t, scale = _scaled(np.tril(a) + np.tril(a, -1).swapaxes(-1, -2))
    t, vectors = _tridiagonal(t)
    order, limits, each = a.shape[1], np.finfo(a.dtype), np.arange(len(a))
    identities, links = _identities(a, order), np.arange(order - 1)
    linked = np.ones((len(a), order - 1), bool)
    for _ in range(_MOST_ROUNDS * order):
        diagonal, below = t.diagonal(0, 1, 2), t.diagonal(-1, 1, 2)
        negligible = 2 * limits.eps * (np.abs(diagonal[:, 1:]) + np.abs(diagonal[:, :-1]))
        linked &= np.abs(below) > np.maximum(negligible, limits.tiny)
        if not linked.any():
            break
        # A step works on the last run of linked rows.
        last = np.where(linked, links, -1).max(1)
        first = np.where(~linked & (links < last[:, None]), links, -1).max(1) + 1
        corner, link = diagonal[each, last + 1], below[each, last]
        gap = (diagonal[each, last] - corner) / 2
        shift = corner - link * (
            link / np.where(gap == 0, link * np.sign(link), gap + np.sign(gap) * np.hypot(gap, link))
        )
        for k in range(first.min(), last.max() + 1):
            x = np.where(first == k, t[:, k, k] - shift, t[:, k, k - 1])
            z = np.where(first == k, t[:, k + 1, k], t[:, k + 1, k - 1])
            length = np.hypot(x, z)
            turns = (first <= k) & (k <= last) & (length > 0)
            g = _rotation(identities, k, k + 1, np.where(turns, x / length, 1), np.where(turns, -z / length, 0))
            t, vectors = g.swapaxes(-1, -2) @ t @ g, vectors @ g
    values = t.diagonal(0, 1, 2) * scale
    ascending = values.argsort(1, kind="stable")
    return [np.take_along_axis(values, ascending, 1), np.take_along_axis(vectors, ascending[:, None], 2)]


def _pivoted_qr(a: np.ndarray, full: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Q, a square R and a permutation P with a P = Q R. Each column is the longest that the earlier ones leave."""
    order, each, rest = a.shape[2], np.arange(len(a)), a
    taken, permutation = np.zeros((len(a), order), bool), np.zeros((len(a), order, order))
    for k in range(order):
        lengths = np.linalg.norm(rest, axis=1)
        pivot = np.where(taken, -1, lengths).argmax(1)
        taken[each, pivot], permutation[each, pivot, k] = True, 1
        unit = (rest[each, :, pivot] / np.maximum(lengths[each, pivot, None], 1e-100))[:, :, None]
        rest = rest - unit @ (unit.swapaxes(-1, -2) @ rest)
    q, r = np.linalg.qr(a @ permutation, "complete" if full else "reduced")
    return q, r[:, :order], permutation


def _sweep(w: np.ndarray, u: np.ndarray, v: np.ndarray, precision: float) -> None:
    """Makes each matrix of w diagonal, and gives u and v the rotations. It keeps to what numba compiles."""
    order = w.shape[1]
    for m in range(len(w)):
        for _ in range(_MOST_ROUNDS * order):
            largest, turned = 0.0, False
            for k in range(order):
                largest = max(largest, abs(w[m, k, k]))
            for p in range(order):
                for q in range(p):
                    a, b, c, d = w[m, p, p], w[m, p, q], w[m, q, p], w[m, q, q]
                    if max(abs(b), abs(c)) <= 2 * precision * largest:
                        continue
                    turned = True
                    # One angle makes the 2 x 2 block symmetric, and then the smallest that does so makes it diagonal.
                    skew = 0.0 if c == b else math.atan2(abs(c - b), a + d if c > b else -(a + d))
                    cos, sin = math.cos(skew), math.sin(skew)
                    off, spread = cos * b + sin * d, (cos * d - sin * b) - (cos * a + sin * c)
                    angle = math.atan2(-2 * off if spread < 0 else 2 * off, abs(spread)) / 2
                    cos, sin = math.cos(angle - skew), math.sin(angle - skew)
                    for k in range(order):
                        x, y = w[m, p, k], w[m, q, k]
                        w[m, p, k], w[m, q, k] = cos * x - sin * y, sin * x + cos * y
                        x, y = u[m, k, p], u[m, k, q]
                        u[m, k, p], u[m, k, q] = cos * x - sin * y, sin * x + cos * y
                    cos, sin = math.cos(angle), math.sin(angle)
                    for k in range(order):
                        x, y = w[m, k, p], w[m, k, q]
                        w[m, k, p], w[m, k, q] = cos * x - sin * y, sin * x + cos * y
                        x, y = v[m, k, p], v[m, k, q]
                        v[m, k, p], v[m, k, q] = cos * x - sin * y, sin * x + cos * y
            if not turned:
                break


@functools.cache
def _compiled_sweep() -> Callable[..., None]:
    import numba

    return numba.njit(_sweep, nogil=True)


def _jacobi(w: np.ndarray, precision: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """s, u and v of square matrices."""
    order = w.shape[1]
    w, u, v = np.array(w, order="C"), _identities(w, order), _identities(w, order)
    (_sweep if len(w) * order**3 <= _LITTLE_WORK else _compiled_sweep())(w, u, v, precision)
    values = w.diagonal(0, 1, 2)
    descending = (-np.abs(values)).argsort(1, kind="stable")
    u, v = (np.take_along_axis(x, descending[:, None], 2) for x in (np.where(values[:, None] < 0, -u, u), v))
    return np.take_along_axis(np.abs(values), descending, 1), u, v


def svd(a: np.ndarray, full: bool) -> list[np.ndarray]:
    """Descending singular values, and the left and the right vectors."""
    precision, (_, rows, columns) = float(np.finfo(a.dtype).eps), a.shape
    a, scale = _scaled(a.astype(np.float64))
    if rows == columns:
        s, u, v = _jacobi(a, precision)
        return [s * scale, u, v]
    tall = rows > columns
    q, r, permutation = _pivoted_qr(a if tall else a.swapaxes(-1, -2), full)
    s, u, v = _jacobi(r if tall else r.swapaxes(-1, -2), precision)
    q[:, :, : s.shape[1]] = q[:, :, : s.shape[1]] @ (u if tall else v)
    return [s * scale, q, permutation @ v] if tall else [s * scale, permutation @ u, q]
