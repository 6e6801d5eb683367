"""Wrappers with variables of their own: projections, embeddings, highways, and attention over recent outputs."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor
from graphjit.library.recurrent import RNNCell
from graphjit.library.recurrent.base import Wrapper, assert_like_rnncell
from graphjit.library.recurrent.linear import linear
from graphjit.library.recurrent.wrappers import combine_alike
from graphjit.library.variables import get_variable, get_variable_scope, variable_scope
from graphjit.library.variables.initializers import Constant, RandomUniform
from graphjit.ops import array, math, nn
from graphjit.util import nest


def _projected(x: Any, size: int, activation: Any) -> Tensor:
    result = linear(x, size, True)
    return activation(result) if activation else result


class OutputProjectionWrapper(Wrapper):
    def __init__(self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, _reuse=reuse)
        if output_size < 1:
            raise ValueError(f"output_size must be positive, not {output_size}")
        self._output_size, self._activation = output_size, activation

    @property
    def output_size(self) -> Any:
        return self._output_size

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self._cell(inputs, state)
        return _projected(output, self._output_size, self._activation), state


class InputProjectionWrapper(Wrapper):
    def __init__(
        self, cell: Any, num_proj: int, activation: Any = None, input_size: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._num_proj, self._activation = num_proj, activation

    def call(self, inputs: Any, state: Any) -> Any:
        return self._cell(_projected(inputs, self._num_proj, self._activation), state)


class EmbeddingWrapper(Wrapper):
    """Takes ids, and gives the cell their rows of `embedding`, which by default starts with a variance of 1."""

    def __init__(
        self, cell: Any, embedding_classes: int, embedding_size: int, initializer: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        if min(embedding_classes, embedding_size) <= 0:
            raise ValueError(f"An embedding cannot have {embedding_classes} classes of size {embedding_size}")
        self._shape, self._initializer = [embedding_classes, embedding_size], initializer

    def call(self, inputs: Any, state: Any) -> Any:
        initializer = self._initializer or get_variable_scope().initializer or RandomUniform(-(3**0.5), 3**0.5)
        table = get_variable("embedding", self._shape, nest.flatten(state)[0].dtype, initializer)
        return self._cell(nn.embedding_lookup(table, array.reshape(inputs, [-1])), state)


class HighwayWrapper(Wrapper):
    """Mixes each input with its output, by gates that depend on the input. The variables are in the caller's scope."""

    def __init__(self, cell: Any, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0) -> None:
        super().__init__(cell)
        self._coupled, self._carry_bias_init = couple_carry_transform_gates, carry_bias_init

    def _highway(self, x: Tensor, y: Tensor) -> Tensor:
        def gate(role: str, bias: float) -> Tensor:
            size = x.shape.with_rank(2)[1]
            weights = get_variable(f"{role}_w", [size, size])
            return math.sigmoid(nn.xw_plus_b(x, weights, get_variable(f"{role}_b", [size], None, Constant(bias))))

        carry = gate("carry", self._carry_bias_init)
        return x * carry + y * (1 - carry if self._coupled else gate("transform", -self._carry_bias_init))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        outputs, state = self._cell(inputs, state, scope=scope)
        return combine_alike(self._highway, inputs, outputs), state


def project_memory(memory: Tensor, kernel: Any) -> Tensor:
    """[batch, length, depth] times a kernel that has the shape of a 1x1 convolution's."""
    return math.tensordot(memory, array.reshape(kernel, kernel.shape[2:]), 1)


def attend(memory: Tensor, keys: Tensor, query: Any, weights: Any) -> Tensor:
    """The mean of `memory` over its length, weighted by additive attention. It makes the query's linear map."""
    offset = array.expand_dims(linear(query, weights.shape[0], True), 1)
    shares = nn.softmax(math.reduce_sum(weights * math.tanh(keys + offset), 2))
    return math.reduce_sum(array.expand_dims(shares, 2) * memory, 1)


class AttentionCellWrapper(RNNCell):
    """Attends to its own last `attn_length` outputs. The state is the cell's, the last attention, and those outputs."""

    def __init__(
        self, cell: Any, attn_length: int, attn_size: int | None = None, attn_vec_size: int | None = None,
        input_size: int | None = None, state_is_tuple: bool = True, reuse: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(_reuse=reuse)
        assert_like_rnncell("cell", cell)
        if nest.is_nested(cell.state_size) and not state_is_tuple:
            raise ValueError(
                "Cell returns tuple of states, but the flag state_is_tuple is not set."
                f" State size is: {cell.state_size}"
            )
        if attn_length <= 0:
            raise ValueError(f"attn_length should be greater than zero, got {attn_length}")
        self._cell, self._attn_length, self._attn_size = cell, attn_length, attn_size or cell.output_size
        self._attn_vec_size, self._input_size = attn_vec_size or self._attn_size, input_size
        self._state_is_tuple = state_is_tuple
        self._sizes = cell.state_size, self._attn_size, self._attn_size * attn_length

    @property
    def state_size(self) -> Any:
        return self._sizes if self._state_is_tuple else sum(self._sizes)

    @property
    def output_size(self) -> Any:
        return self._attn_size

    def call(self, inputs: Any, state: Any) -> Any:
        state, attention, recent = state if self._state_is_tuple else array.split(state, list(self._sizes), 1)
        size, key_size = self._attn_size, self._attn_vec_size
        output, state = self._cell(linear([inputs, attention], self._input_size or inputs.shape[1], True), state)
        with variable_scope("attention"):
            memory = array.reshape(recent, [-1, self._attn_length, size])
            keys = project_memory(memory, get_variable("attn_w", [1, 1, size, key_size]))
            attention = attend(memory, keys, state, get_variable("attn_v", [key_size]))
        with variable_scope("attn_output_projection"):
            output = linear([output, attention], size, True)
        state = state, attention, array.concat([recent[:, size:], output], 1)
        return output, state if self._state_is_tuple else array.concat(state, 1)


class CompiledWrapper(Wrapper):
    """The cell itself. TensorFlow hands its ops to XLA; here every cell is compiled."""

    def __init__(self, cell: Any, compile_stateful: bool = False) -> None:
        super().__init__(cell)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        return self._cell(inputs, state, scope=scope)
