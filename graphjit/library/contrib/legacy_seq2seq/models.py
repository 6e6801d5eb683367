"""An encoder whose last state starts a decoder. Each model gives the decoder's outputs and its last state.

Unless a model is tied, its encoder runs a copy of the cell. `feed_previous` is a bool or a bool tensor.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from graphjit.graph import float32
from graphjit.library.contrib.legacy_seq2seq.decoders import (
    _extract_argmax_and_embed,
    embedding_attention_decoder,
    embedding_rnn_decoder,
    new_embedding,
    rnn_decoder,
)
from graphjit.library.contrib.rnn.wrappers import EmbeddingWrapper, OutputProjectionWrapper
from graphjit.library.control_flow import cond
from graphjit.library.recurrent import static_rnn
from graphjit.library.variables import get_variable_scope, variable_scope
from graphjit.ops import array, nn


def _decode(decoder: Callable[[bool, bool], Any], feed_previous: Any) -> tuple[list[Any], Any]:
    """Calls `decoder(feed_previous, update_embedding_for_previous)`; for a tensor, once in each branch."""
    if isinstance(feed_previous, bool):
        return decoder(feed_previous, True)

    def branch(feeds_back: bool) -> Any:
        with variable_scope(get_variable_scope(), reuse=not feeds_back):
            return decoder(feeds_back, False)

    return cond(feed_previous, lambda: branch(True), lambda: branch(False), strict=True)


def basic_rnn_seq2seq(
    encoder_inputs: Any, decoder_inputs: Any, cell: Any, dtype: Any = float32, scope: Any = None
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "basic_rnn_seq2seq"):
        return rnn_decoder(decoder_inputs, static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)[1], cell)


def tied_rnn_seq2seq(
    encoder_inputs: Any, decoder_inputs: Any, cell: Any, loop_function: Any = None, dtype: Any = float32,
    scope: Any = None,
) -> tuple[list[Any], Any]:  # fmt: skip
    with variable_scope("combined_tied_rnn_seq2seq") as opened:
        scope = scope or "tied_rnn_seq2seq"
        _, state = static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope)
        opened.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope)


def _encode(inputs: Any, cell: Any, num_symbols: int, embedding_size: int) -> tuple[list[Any], Any]:
    encoder = EmbeddingWrapper(copy.deepcopy(cell), num_symbols, embedding_size)
    return static_rnn(encoder, inputs, dtype=get_variable_scope().dtype)


def _giving_logits(cell: Any, num_symbols: int, output_projection: Any) -> Any:
    return OutputProjectionWrapper(cell, num_symbols) if output_projection is None else cell


def embedding_rnn_seq2seq(
    encoder_inputs: Any, decoder_inputs: Any, cell: Any, num_encoder_symbols: int, num_decoder_symbols: int,
    embedding_size: int, output_projection: Any = None, feed_previous: Any = False, dtype: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:  # fmt: skip
    """For lists of ids. The outputs are logits, unless there is an `output_projection` to make those from them."""
    with variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encode(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        cell = _giving_logits(cell, num_decoder_symbols, output_projection)
        arguments = decoder_inputs, state, cell, num_decoder_symbols, embedding_size, output_projection
        return _decode(lambda *choices: embedding_rnn_decoder(*arguments, *choices), feed_previous)


def embedding_tied_rnn_seq2seq(
    encoder_inputs: Any, decoder_inputs: Any, cell: Any, num_symbols: int, embedding_size: int,
    num_decoder_symbols: int | None = None, output_projection: Any = None, feed_previous: Any = False,
    dtype: Any = None, scope: Any = None,
) -> tuple[list[Any], Any]:  # fmt: skip
    """`embedding_rnn_seq2seq` in which the encoder and the decoder share the cell and the embedding."""
    with variable_scope(scope or "embedding_tied_rnn_seq2seq", dtype=dtype) as opened:
        table = new_embedding(num_symbols, embedding_size, output_projection)
        sources, targets = ([nn.embedding_lookup(table, x) for x in ids] for ids in (encoder_inputs, decoder_inputs))
        cell = _giving_logits(cell, num_decoder_symbols or num_symbols, output_projection)

        def decoder(feeds_back: bool, update: bool) -> Any:
            greedy = _extract_argmax_and_embed(table, output_projection, update) if feeds_back else None
            return tied_rnn_seq2seq(sources, targets, cell, greedy, opened.dtype)

        return _decode(decoder, feed_previous)


def embedding_attention_seq2seq(
    encoder_inputs: Any, decoder_inputs: Any, cell: Any, num_encoder_symbols: int, num_decoder_symbols: int,
    embedding_size: int, num_heads: int = 1, output_projection: Any = None, feed_previous: Any = False,
    dtype: Any = None, scope: Any = None, initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:  # fmt: skip
    """`embedding_rnn_seq2seq` whose decoder attends to the encoder's outputs."""
    with variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype):
        outputs, state = _encode(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        memory, cell = array.stack(outputs, 1), _giving_logits(cell, num_decoder_symbols, output_projection)

        def decoder(feeds_back: bool, update: bool) -> Any:
            return embedding_attention_decoder(
                decoder_inputs, state, memory, cell, num_decoder_symbols, embedding_size, num_heads, None,
                output_projection, feeds_back, update, initial_state_attention=initial_state_attention,
            )  # fmt: skip

        return _decode(decoder, feed_previous)


def one2many_rnn_seq2seq(
    encoder_inputs: Any, decoder_inputs_dict: Any, enc_cell: Any, dec_cells_dict: Any, num_encoder_symbols: int,
    num_decoder_symbols_dict: Any, embedding_size: int, feed_previous: Any = False, dtype: Any = None,
    scope: Any = None,
) -> tuple[dict[Any, Any], dict[Any, Any]]:  # fmt: skip
    """One encoder, and a decoder for each key. Gives the logits and the last states by key."""
    if set(dec_cells_dict) != set(decoder_inputs_dict):
        raise ValueError(
            f"There are decoder cells for {list(dec_cells_dict)}, but inputs for {list(decoder_inputs_dict)}"
        )

    def decode(key: Any) -> tuple[list[Any], Any]:
        symbols = num_decoder_symbols_dict[key]
        with variable_scope(f"one2many_decoder_{key}"):
            cell = OutputProjectionWrapper(dec_cells_dict[key], symbols)
            arguments = decoder_inputs_dict[key], state, cell, symbols, embedding_size
            return _decode(lambda feeds, _: embedding_rnn_decoder(*arguments, feed_previous=feeds), feed_previous)

    with variable_scope(scope or "one2many_rnn_seq2seq", dtype=dtype) as opened:
        encoder = EmbeddingWrapper(enc_cell, num_encoder_symbols, embedding_size)
        _, state = static_rnn(encoder, encoder_inputs, dtype=opened.dtype)
        decoded = {key: decode(key) for key in decoder_inputs_dict}
    return {key: pair[0] for key, pair in decoded.items()}, {key: pair[1] for key, pair in decoded.items()}
