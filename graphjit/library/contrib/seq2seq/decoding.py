"""Decoders, and the loop that steps one until all its sequences are finished."""

from __future__ import annotations

import collections
import contextlib
from typing import Any

from graphjit.graph import Tensor, TensorShape, constant, int32, name_scope
from graphjit.library.contrib.seq2seq.helpers import Helper, sized
from graphjit.library.control_flow import while_loop
from graphjit.library.layers.base import Layer
from graphjit.library.recurrent import assert_like_rnncell, steps
from graphjit.library.variables import variable_scope
from graphjit.ops import array, math
from graphjit.util import nest

BasicDecoderOutput = collections.namedtuple("BasicDecoderOutput", ("rnn_output", "sample_id"))


class Decoder:
    """A subclass has `batch_size`, `output_size` and `output_dtype`, and the methods `initialize` and `step`."""

    batch_size: Any
    output_size: Any
    output_dtype: Any

    @property
    def tracks_own_finished(self) -> bool:
        """Whether a sequence that `step` once called finished can go on after all, as when beams change places."""
        return False

    def initialize(self, name: str | None = None) -> Any:
        """`(finished, inputs, state)` before the first step."""
        raise NotImplementedError

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        """`(outputs, next_state, next_inputs, finished)`."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        """Optional: `(outputs, final_state)` as `dynamic_decode` is to return them."""
        raise NotImplementedError


class CellDecoder(Decoder):
    """A decoder that steps a cell, and may put a layer on its output."""

    def __init__(self, cell: Any, initial_state: Any, output_layer: Any) -> None:
        assert_like_rnncell("cell", cell)
        if output_layer is not None and not (isinstance(output_layer, Layer) or hasattr(output_layer, "build")):
            raise TypeError(f"output_layer must be a Layer, not {output_layer!r}")
        self._cell, self._initial_state, self._output_layer = cell, initial_state, output_layer

    def _rnn_output_size(self) -> Any:
        if self._output_layer is None:
            return self._cell.output_size
        shapes = nest.map_structure(TensorShape([None]).concatenate, self._cell.output_size)
        return nest.map_structure(lambda shape: shape[1:], self._output_layer.compute_output_shape(shapes))

    def _rnn_output_dtype(self) -> Any:
        return nest.map_structure(lambda _: nest.flatten(self._initial_state)[0].dtype, self._rnn_output_size())

    def _project(self, outputs: Any) -> Any:
        return outputs if self._output_layer is None else self._output_layer(outputs)


class BasicDecoder(CellDecoder):
    """At each step the helper picks ids from the cell's output, and then the next input."""

    def __init__(self, cell: Any, helper: Any, initial_state: Any, output_layer: Any = None) -> None:
        super().__init__(cell, initial_state, output_layer)
        if not isinstance(helper, Helper):
            raise TypeError(f"helper must be a Helper, not {helper!r}")
        self._helper = helper

    batch_size = property(lambda self: self._helper.batch_size)
    output_size = property(lambda self: BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape))
    output_dtype = property(lambda self: BasicDecoderOutput(self._rnn_output_dtype(), self._helper.sample_ids_dtype))

    def initialize(self, name: str | None = None) -> Any:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        with name_scope(name, "BasicDecoderStep"):
            outputs, state = self._cell(inputs, state)
            outputs = self._project(outputs)
            ids = self._helper.sample(time=time, outputs=outputs, state=state)
            finished, inputs, state = self._helper.next_inputs(time=time, outputs=outputs, state=state, sample_ids=ids)
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def dynamic_decode(
    decoder: Any, output_time_major: bool = False, impute_finished: bool = False, maximum_iterations: Any = None,
    parallel_iterations: int = 32, swap_memory: bool = False, scope: Any = None,
) -> tuple[Any, Any, Tensor]:  # fmt: skip
    """The outputs of all steps, the last state, and the length of each sequence.

    With `impute_finished`, a sequence that is finished has outputs of zero, and keeps its state.
    """
    if not isinstance(decoder, Decoder):
        raise TypeError(f"decoder must be a Decoder, not {decoder!r}")
    with variable_scope(scope, "decoder"):
        limit = None if maximum_iterations is None else sized(maximum_iterations, 0, "maximum_iterations", int32)
        finished, inputs, state = decoder.initialize()
        if limit is not None:
            finished = math.logical_or(finished, limit <= 0)
        batch, sizes, dtypes = decoder.batch_size, decoder.output_size, decoder.output_dtype
        zeros = nest.map_structure(lambda size, dtype: steps.zero_outputs(size, batch, dtype), sizes, dtypes)
        results = nest.map_structure(lambda size, dtype: steps.output_array(dtype, batch, size), sizes, dtypes)

        def advance(time: Tensor, results: Any, state: Any, inputs: Any, finished: Tensor, lengths: Tensor) -> Any:
            outputs, following, inputs, ends = decoder.step(time, inputs, state)
            if impute_finished:
                outputs, following = steps.unless_finished(finished, (zeros, state), (outputs, following))
            lengths = array.where(finished, lengths, array.fill(array.shape(lengths), time + 1))
            ends = ends if decoder.tracks_own_finished else math.logical_or(ends, finished)
            return time + 1, steps.write_all(results, time, outputs), following, inputs, ends, lengths

        _, results, state, _, _, lengths = while_loop(
            lambda *values: math.logical_not(math.reduce_all(values[4])),
            advance,
            (constant(0), results, state, inputs, finished, array.zeros_like(finished, int32)),
            parallel_iterations=parallel_iterations,
            maximum_iterations=limit,
        )
        outputs = nest.map_structure(lambda rows: rows.stack(), results)
        with contextlib.suppress(NotImplementedError):
            outputs, state = decoder.finalize(outputs, state, lengths)
        return outputs if output_time_major else nest.map_structure(steps.transpose_batch_time, outputs), state, lengths
