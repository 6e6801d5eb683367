"""The block and fused cells. The compiler fuses every cell, so those of one step are the ordinary cells."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, build, int32, int64
from graphjit.library.layers.base import Layer
from graphjit.library.recurrent import GRUCell, LSTMCell, LSTMStateTuple, dynamic_rnn, static_rnn
from graphjit.library.recurrent.cells import clipped
from graphjit.library.recurrent.looped import reverse_time
from graphjit.library.variables.initializers import Constant, Zeros
from graphjit.ops import array, math


class LSTMBlockCell(LSTMCell):
    """LSTMCell, except that gradients pass through the clipping of the memory."""

    def __init__(
        self, num_units: int, forget_bias: float = 1.0, cell_clip: float | None = None, use_peephole: bool = False,
        dtype: Any = None, reuse: Any = None, name: Any = "lstm_cell",
    ) -> None:  # fmt: skip
        bound = cell_clip if cell_clip is not None and cell_clip > 0 else None
        super().__init__(num_units, use_peephole, bound, forget_bias=forget_bias, reuse=reuse, name=name, dtype=dtype)

    def _add_peepholes(self, order: str = "ifo") -> None:
        super()._add_peepholes(order)

    def _bounded(self, memory: Tensor) -> Tensor:
        if self._cell_clip is None:
            return memory
        return array.stop_gradient(clipped(memory, self._cell_clip)) + (memory - array.stop_gradient(memory))


class GRUBlockCellV2(GRUCell):
    def __init__(
        self, num_units: int | None = None, cell_size: int | None = None, reuse: Any = None, name: Any = "gru_cell"
    ) -> None:
        if (num_units is None) == (cell_size is None):
            raise ValueError(f"{type(self).__name__} needs exactly one of num_units and cell_size")
        super().__init__(num_units or cell_size, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    """GRUCell, with other names for its variables."""

    def build(self, inputs_shape: Any) -> None:
        units = self._num_units
        rows = self._input_depth(inputs_shape) + units
        self._gate_kernel = self.add_variable("w_ru", [rows, 2 * units])
        self._gate_bias = self.add_variable("b_ru", [2 * units], initializer=Constant(1))
        self._candidate_kernel = self.add_variable("w_c", [rows, units])
        self._candidate_bias = self.add_variable("b_c", [units], initializer=Zeros())
        self.built = True


class FusedRNNCell:
    """Called with a whole sequence, of shape [time, batch, depth]; gives the outputs and the last state."""

    def __call__(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None, scope: Any = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define __call__")


def _as_tensor(steps: Any) -> Any:
    return array.stack(steps) if isinstance(steps, list) else steps


def _like(inputs: Any, outputs: Any) -> Any:
    """The outputs as a list of steps if the inputs are one, and else as a tensor."""
    return array.unstack(outputs) if isinstance(inputs, list) else outputs


class FusedRNNCellAdaptor(FusedRNNCell):
    def __init__(self, cell: Any, use_dynamic_rnn: bool = False) -> None:
        self._cell, self._use_dynamic_rnn = cell, use_dynamic_rnn

    def __call__(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None, scope: Any = None
    ) -> Any:
        options = {"initial_state": initial_state, "dtype": dtype, "sequence_length": sequence_length, "scope": scope}
        if self._use_dynamic_rnn:
            outputs, state = dynamic_rnn(self._cell, _as_tensor(inputs), time_major=True, **options)
        else:
            outputs, state = static_rnn(self._cell, array.unstack(_as_tensor(inputs)), **options)
        return _like(inputs, _as_tensor(outputs)), state


class TimeReversedFusedRNN(FusedRNNCell):
    """Runs a fused cell from the end of each sequence to its start."""

    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __call__(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None, scope: Any = None
    ) -> Any:
        options = {"initial_state": initial_state, "dtype": dtype, "sequence_length": sequence_length, "scope": scope}
        outputs, state = self._cell(reverse_time(_as_tensor(inputs), sequence_length, True), **options)
        return _like(inputs, reverse_time(outputs, sequence_length, True)), state


class LSTMBlockWrapper(Layer):
    """An LSTM over a whole sequence, called as a FusedRNNCell is. A subclass has `num_units` and `_call_cell`."""

    num_units: Any

    def _call_cell(
        self, inputs: Tensor, initial_cell_state: Any, initial_output: Any, dtype: Any, sequence_length: Any
    ) -> tuple[Tensor, Tensor]:
        """The memory and the output of every step."""
        raise NotImplementedError(f"{type(self).__name__} does not define _call_cell")

    def call(self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None) -> Any:
        x = _as_tensor(inputs)
        time, batch = (x.shape.with_rank(3)[k].value or array.shape(x)[k] for k in (0, 1))
        if initial_state is None:
            if dtype is None:
                raise ValueError("Either initial_state or dtype must be given")
            initial_state = (array.zeros([batch, self.num_units], dtype),) * 2
        memory, output = initial_state
        memories, outputs = self._call_cell(x, memory, output, dtype or x.dtype, sequence_length)
        if sequence_length is None:
            return _like(inputs, outputs), LSTMStateTuple(memories[-1], outputs[-1])
        outputs *= array.transpose(array.sequence_mask(sequence_length, time, x.dtype))[:, :, None]
        ends = array.stack([math.cast(sequence_length, int32), math.range(batch)], 1)
        histories = (array.concat([[first], rest], 0) for first, rest in ((memory, memories), (output, outputs)))
        return _like(inputs, outputs), LSTMStateTuple(*[array.gather_nd(history, ends) for history in histories])


class LSTMBlockFusedCell(LSTMBlockWrapper):
    """LSTMBlockCell over a whole sequence, as one op."""

    def __init__(
        self, num_units: int, forget_bias: float = 1.0, cell_clip: float | None = None, use_peephole: bool = False,
        reuse: Any = None, dtype: Any = None, name: Any = "lstm_fused_cell",
    ) -> None:  # fmt: skip
        super().__init__(_reuse=reuse, name=name, dtype=dtype)
        self.num_units, self._settings = num_units, _settings(forget_bias, cell_clip, use_peephole)

    def build(self, input_shape: Any) -> None:
        depth, units = (input_shape[0] if isinstance(input_shape, list) else input_shape)[-1], self.num_units
        self._kernel = self.add_variable("kernel", [depth + units, 4 * units])
        self._bias = self.add_variable("bias", [4 * units], initializer=Zeros())
        gates = "ifo" if self._settings["use_peephole"] else ""
        self._peepholes = [self.add_variable(f"w_{gate}_diag", [units]) for gate in gates]
        self.built = True

    def _call_cell(
        self, inputs: Tensor, initial_cell_state: Any, initial_output: Any, dtype: Any, sequence_length: Any
    ) -> tuple[Tensor, Tensor]:
        longest = array.shape(inputs)[0] if sequence_length is None else math.reduce_max(sequence_length)
        parameters = self._kernel, *(self._peepholes or [array.zeros([self.num_units], dtype)] * 3), self._bias
        operands = math.cast(longest, int64), inputs, initial_cell_state, initial_output, *parameters
        steps = build("BlockLSTM", *operands, **self._settings)
        return steps.cs, steps.h


def _settings(forget_bias: float | None, cell_clip: float | None, use_peephole: bool | None) -> dict[str, Any]:
    return {"forget_bias": forget_bias, "cell_clip": cell_clip or -1, "use_peephole": use_peephole}


def _lstm_block_cell(
    x: Any, cs_prev: Any, h_prev: Any, w: Any, b: Any, wci: Any = None, wcf: Any = None, wco: Any = None,
    forget_bias: float | None = None, cell_clip: float | None = None, use_peephole: bool | None = None,
    name: str | None = None,
) -> Any:  # fmt: skip
    """The seven outputs of one LSTMBlockCell op."""
    peepholes = [array.zeros_like(b[::4])] * 3 if wci is None else [wci, wcf, wco]
    settings = _settings(forget_bias, cell_clip, use_peephole)
    return build("LSTMBlockCell", x, cs_prev, h_prev, w, *peepholes, b, name=name, **settings)


def _block_lstm(
    seq_len_max: Any, x: Any, w: Any, b: Any, cs_prev: Any = None, h_prev: Any = None, wci: Any = None,
    wcf: Any = None, wco: Any = None, forget_bias: float | None = None, cell_clip: float | None = None,
    use_peephole: bool | None = None, name: str | None = None,
) -> tuple[list[Tensor], ...]:  # fmt: skip
    """The seven outputs of a BlockLSTM op over a list of steps, each as such a list."""
    zeros = array.zeros_like(b[::4])
    state = [array.zeros_like(x[0][:, :1]) + zeros if given is None else given for given in (cs_prev, h_prev)]
    operands = seq_len_max, array.stack(x), *state, w, *([zeros] * 3 if wci is None else [wci, wcf, wco]), b
    steps = build("BlockLSTM", *operands, name=name, **_settings(forget_bias, cell_clip, use_peephole))
    return tuple(array.unstack(output, len(x)) for output in steps)


def gru_block_cell(x: Any, h_prev: Any, w_ru: Any, w_c: Any, b_ru: Any, b_c: Any, name: str | None = None) -> Any:
    """The two gates, the candidate and the new state of one GRUBlockCell op."""
    return build("GRUBlockCell", x, h_prev, w_ru, w_c, b_ru, b_c, name=name)
