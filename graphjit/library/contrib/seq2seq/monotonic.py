"""Attention that only moves forward. From where it last stopped, it stops at each entry with some probability."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from graphjit.graph import Tensor, convert_to_tensor, float32, int32, name_scope
from graphjit.library.contrib.seq2seq.attention import _BaseAttentionMechanism, additive_score, product_score
from graphjit.library.control_flow.functional import scan
from graphjit.library.layers.core import Dense
from graphjit.library.variables import get_variable, variable_scope
from graphjit.ops import array, math
from graphjit.ops.random import random_normal

_LEAST_DIVISOR = 1e-10


def safe_cumprod(x: Any, *args: Any, **kwargs: Any) -> Tensor:
    """`cumprod` of probabilities by way of their logarithms, so that its gradient is finite at zero."""
    with name_scope(None, "SafeCumprod", [x]):
        x = convert_to_tensor(x, name="x")
        return math.exp(math.cumsum(math.log(math.clip_by_value(x, np.finfo(x.dtype.numpy).tiny, 1)), *args, **kwargs))


def monotonic_attention(p_choose_i: Any, previous_attention: Any, mode: str) -> Tensor:
    """The probability of stopping at each entry, as [batch, time].

    "recursive" is exact, "parallel" needs no loop, and "hard" needs every probability to be 0 or 1.
    """
    stop = convert_to_tensor(p_choose_i, name="p_choose_i")
    before = convert_to_tensor(previous_attention, name="previous_attention")
    if mode == "recursive":
        passed = array.pad(1 - stop[:, :-1], [[0, 0], [1, 0]])
        columns = array.transpose(passed), array.transpose(before)
        reached = scan(lambda last, now: now[0] * last + now[1], columns, array.zeros_like(stop[:, 0]))
        return stop * array.transpose(reached)
    if mode == "parallel":
        passed = safe_cumprod(1 - stop, axis=1, exclusive=True)
        return stop * passed * math.cumsum(before / math.clip_by_value(passed, _LEAST_DIVISOR, 1), 1)
    if mode == "hard":
        stop *= math.cumsum(before, 1)
        return stop * math.cumprod(1 - stop, 1, exclusive=True)
    raise ValueError(f"mode must be 'recursive', 'parallel', or 'hard', not {mode!r}")


def _monotonic_probability_fn(
    score: Tensor, previous_alignments: Any, sigmoid_noise: float, mode: str, seed: int | None = None
) -> Tensor:
    if sigmoid_noise > 0:
        score += sigmoid_noise * random_normal(array.shape(score), dtype=score.dtype, seed=seed)
    stop = math.cast(score > 0, score.dtype) if mode == "hard" else math.sigmoid(score)
    return monotonic_attention(stop, previous_alignments, mode)


class _BaseMonotonicAttentionMechanism(_BaseAttentionMechanism):
    _score_bias_init: Any

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Tensor:
        return array.one_hot(array.zeros([batch_size], int32), self._alignments_size, dtype=dtype)

    def _biased(self, score: Tensor) -> Tensor:
        return score + get_variable("attention_score_bias", dtype=score.dtype, initializer=self._score_bias_init)


def _projection(role: str, num_units: int, dtype: Any) -> Dense:
    return Dense(num_units, name=f"{role}_layer", use_bias=False, dtype=dtype or float32)


class BahdanauMonotonicAttention(_BaseMonotonicAttentionMechanism):
    """The probability of stopping is the sigmoid of BahdanauAttention's score, plus a learned bias and noise."""

    def __init__(
        self, num_units: int, memory: Any, memory_sequence_length: Any = None, normalize: bool = False,
        score_mask_value: Any = None, sigmoid_noise: float = 0.0, sigmoid_noise_seed: int | None = None,
        score_bias_init: Any = 0.0, mode: str = "parallel", dtype: Any = None, name: str = "BahdanauMonotonicAttention",
    ) -> None:  # fmt: skip
        stop = functools.partial(
            _monotonic_probability_fn, sigmoid_noise=sigmoid_noise, mode=mode, seed=sigmoid_noise_seed
        )
        queries, keys = (_projection(role, num_units, dtype) for role in ("query", "memory"))
        super().__init__(queries, memory, stop, memory_sequence_length, keys, True, score_mask_value, name=name)
        self._num_units, self._normalize, self._name, self._score_bias_init = (
            num_units,
            normalize,
            name,
            score_bias_init,
        )

    def __call__(self, query: Tensor, state: Any) -> tuple[Tensor, Tensor]:
        with variable_scope(None, "bahdanau_monotonic_attention", [query]):
            score = self._biased(additive_score(self.query_layer(query), self._keys, self._num_units, self._normalize))
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class LuongMonotonicAttention(_BaseMonotonicAttentionMechanism):
    """As BahdanauMonotonicAttention, with LuongAttention's score."""

    def __init__(
        self, num_units: int, memory: Any, memory_sequence_length: Any = None, scale: bool = False,
        score_mask_value: Any = None, sigmoid_noise: float = 0.0, sigmoid_noise_seed: int | None = None,
        score_bias_init: Any = 0.0, mode: str = "parallel", dtype: Any = None, name: str = "LuongMonotonicAttention",
    ) -> None:  # fmt: skip
        stop = functools.partial(
            _monotonic_probability_fn, sigmoid_noise=sigmoid_noise, mode=mode, seed=sigmoid_noise_seed
        )
        keys = _projection("memory", num_units, dtype)
        super().__init__(None, memory, stop, memory_sequence_length, keys, True, score_mask_value, name=name)
        self._num_units, self._scale, self._name, self._score_bias_init = num_units, scale, name, score_bias_init

    def __call__(self, query: Tensor, state: Any) -> tuple[Tensor, Tensor]:
        with variable_scope(None, "luong_monotonic_attention", [query]):
            score = self._biased(product_score(query, self._keys, self._scale))
        alignments = self._probability_fn(score, state)
        return alignments, alignments
