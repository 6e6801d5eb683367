"""Unrolled decoders. Each gives the list of outputs and the last state.

With a `loop_function(previous_output, step)`, only the first of the inputs is used; it makes the others.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphjit.graph import Tensor, convert_to_tensor
from graphjit.library.contrib.rnn.wrappers import attend, project_memory
from graphjit.library.recurrent.linear import linear
from graphjit.library.recurrent.steps import size_along
from graphjit.library.variables import get_variable, get_variable_scope, variable_scope
from graphjit.ops import array, math, nn


def _unroll(inputs: Any, state: Any, step: Callable[[Any, Any], Any], loop_function: Any) -> tuple[list[Any], Any]:
    outputs: list[Any] = []
    for time, current in enumerate(inputs):
        if time:
            get_variable_scope().reuse_variables()
            if loop_function is not None:
                with variable_scope("loop_function"):
                    current = loop_function(outputs[-1], time)
        output, state = step(current, state)
        outputs.append(output)
    return outputs, state


def rnn_decoder(
    decoder_inputs: Any, initial_state: Any, cell: Any, loop_function: Any = None, scope: Any = None
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "rnn_decoder"):
        return _unroll(decoder_inputs, initial_state, cell, loop_function)


def attention_decoder(
    decoder_inputs: Any, initial_state: Any, attention_states: Any, cell: Any, output_size: int | None = None,
    num_heads: int = 1, loop_function: Any = None, dtype: Any = None, scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:  # fmt: skip
    """`rnn_decoder` that attends to `attention_states`, [batch, length, depth], with the cell's state as the query.

    The attention goes into the step's output and the next step's input. At first it is zero, or is that of the initial
    state if `initial_state_attention`.
    """
    depth = attention_states.shape[2].value
    if not decoder_inputs or num_heads < 1 or depth is None:
        raise ValueError(f"attention_decoder needs an input, a head, and the depth of {attention_states!r}")
    with variable_scope(scope or "attention_decoder", dtype=dtype) as opened:
        heads = [
            (project_memory(attention_states, get_variable(f"AttnW_{k}", [1, 1, depth, depth])),
             get_variable(f"AttnV_{k}", [depth]))
            for k in range(num_heads)
        ]  # fmt: skip

        def attention(state: Any, reuse: bool | None = None) -> list[Tensor]:
            found = []
            for k, (keys, weights) in enumerate(heads):
                with variable_scope(f"Attention_{k}", reuse=reuse):
                    found.append(attend(attention_states, keys, state, weights))
            return found

        def step(current: Any, carried: Any) -> Any:
            output, state = cell(linear([current, *carried[1]], current.shape.with_rank(2)[1], True), carried[0])
            attended = attention(state, initial_state_attention or None)
            with variable_scope("AttnOutputProjection"):
                return linear([output, *attended], output_size or cell.output_size, True), (state, attended)

        if initial_state_attention:
            first = attention(initial_state)
        else:
            first = [array.zeros([size_along(decoder_inputs[:1], 0), depth], opened.dtype)] * num_heads
        outputs, (state, _) = _unroll(decoder_inputs, (initial_state, first), step, loop_function)
        return outputs, state


def _extract_argmax_and_embed(
    embedding: Any, output_projection: Any = None, update_embedding: bool = True
) -> Callable[[Any, int], Tensor]:
    """The `loop_function` that embeds the likeliest symbol."""

    def loop_function(previous: Any, _: int) -> Tensor:
        logits = previous if output_projection is None else nn.xw_plus_b(previous, *output_projection)
        rows = nn.embedding_lookup(embedding, math.argmax(logits, 1))
        return rows if update_embedding else array.stop_gradient(rows)

    return loop_function


def new_embedding(num_symbols: int, embedding_size: int, output_projection: Any) -> Any:
    if output_projection is not None:
        convert_to_tensor(output_projection[1]).shape.assert_is_compatible_with([num_symbols])
    return get_variable("embedding", [num_symbols, embedding_size])


def embedding_rnn_decoder(
    decoder_inputs: Any, initial_state: Any, cell: Any, num_symbols: int, embedding_size: int,
    output_projection: Any = None, feed_previous: bool = False, update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> tuple[list[Any], Any]:  # fmt: skip
    """`rnn_decoder` for inputs that are ids. With `feed_previous`, each is the likeliest of the step before."""
    with variable_scope(scope or "embedding_rnn_decoder"):
        table = new_embedding(num_symbols, embedding_size, output_projection)
        greedy = _extract_argmax_and_embed(table, output_projection, update_embedding_for_previous)
        inputs = [nn.embedding_lookup(table, ids) for ids in decoder_inputs]
        return rnn_decoder(inputs, initial_state, cell, greedy if feed_previous else None)


def embedding_attention_decoder(
    decoder_inputs: Any, initial_state: Any, attention_states: Any, cell: Any, num_symbols: int, embedding_size: int,
    num_heads: int = 1, output_size: int | None = None, output_projection: Any = None, feed_previous: bool = False,
    update_embedding_for_previous: bool = True, dtype: Any = None, scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:  # fmt: skip
    """`attention_decoder` for inputs that are ids, as in `embedding_rnn_decoder`."""
    with variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        table = new_embedding(num_symbols, embedding_size, output_projection)
        greedy = _extract_argmax_and_embed(table, output_projection, update_embedding_for_previous)
        return attention_decoder(
            [nn.embedding_lookup(table, ids) for ids in decoder_inputs], initial_state, attention_states, cell,
            output_size, num_heads, greedy if feed_previous else None, initial_state_attention=initial_state_attention,
        )  # fmt: skip
