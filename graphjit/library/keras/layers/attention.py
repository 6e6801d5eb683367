"""Attention over a sequence: the inputs are `[query, value]` or `[query, value, key]`, each [batch, steps, size]."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, as_shape
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.ops import array, math, nn


class BaseDenseAttention(Layer):
    """The mask is `[query mask, value mask]`. With `causal`, no step attends to a later one."""

    def __init__(self, causal: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.causal = causal

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "causal")

    def _calculate_scores(self, query: Tensor, key: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _calculate_scores")

    def _apply_scores(self, scores: Any, value: Any, scores_mask: Any = None) -> Tensor:
        if scores_mask is not None:
            scores = scores - 1e9 * math.cast(math.logical_not(scores_mask), scores.dtype)
        return math.matmul(nn.softmax(scores), value)

    def call(self, inputs: Any, mask: Any = None) -> Tensor:
        kind = type(self).__name__
        if not isinstance(inputs, list):
            raise ValueError(f"{kind} layer must be called on a list of inputs: query, value and maybe key")
        if len(inputs) not in (2, 3):
            raise ValueError(f"{kind} layer accepts inputs list of length 2 or 3, not {len(inputs)}")
        if mask and (not isinstance(mask, list) or len(mask) not in (2, len(inputs))):
            raise ValueError(f"{kind} layer mask must be a list of length 2: the query's mask and the value's")
        query_mask, allowed = mask[:2] if mask else (None, None)
        scores = self._calculate_scores(query=inputs[0], key=inputs[-1])
        allowed = None if allowed is None else array.expand_dims(allowed, -2)
        if self.causal:
            shape = array.shape(scores)
            past = array.expand_dims(math.range(shape[-2]), 1) >= math.range(shape[-1])
            allowed = past if allowed is None else allowed & past
        result = self._apply_scores(scores, inputs[1], allowed)
        return result if query_mask is None else result * math.cast(array.expand_dims(query_mask, -1), result.dtype)


class Attention(BaseDenseAttention):
    """Scores by dot products."""

    def __init__(self, use_scale: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_scale = use_scale

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "use_scale")

    def build(self, input_shape: Any) -> None:
        self.scale = self.add_weight("scale", (), initializer="ones") if self.use_scale else None
        self.built = True

    def _calculate_scores(self, query: Tensor, key: Tensor) -> Tensor:
        scores = math.matmul(query, key, transpose_b=True)
        return scores * self.scale if self.use_scale else scores


class AdditiveAttention(BaseDenseAttention):
    """Scores by the weighted sum of `tanh(query + key)`."""

    def __init__(self, use_scale: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_scale = use_scale

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | configs.entries(self, "use_scale")

    def build(self, input_shape: Any) -> None:
        self.scale = self.add_weight("scale", as_shape(input_shape[1])[-1:]) if self.use_scale else None
        self.built = True

    def _calculate_scores(self, query: Tensor, key: Tensor) -> Tensor:
        terms = math.tanh(array.expand_dims(query, -2) + array.expand_dims(key, -3))
        return math.reduce_sum(self.scale * terms if self.use_scale else terms, -1)
