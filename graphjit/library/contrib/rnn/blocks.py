"""The block and fused cells. The compiler fuses every cell, so these are the ordinary cells under contrib's names."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, TensorShape
from graphjit.library.layers.base import Layer
from graphjit.library.recurrent import GRUCell, LSTMCell, LSTMStateTuple, dynamic_rnn, static_rnn
from graphjit.library.recurrent.cells import clipped
from graphjit.library.recurrent.looped import reverse_time
from graphjit.library.variables.initializers import Constant, Zeros
from graphjit.ops import array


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


class LSTMBlockFusedCell(Layer):
    """LSTMBlockCell over a whole sequence, called as a FusedRNNCell is."""

    def __init__(
        self, num_units: int, forget_bias: float = 1.0, cell_clip: float | None = None, use_peephole: bool = False,
        reuse: Any = None, dtype: Any = None, name: Any = "lstm_fused_cell",
    ) -> None:  # fmt: skip
        super().__init__(_reuse=reuse, name=name, dtype=dtype)
        self.num_units, self._settings = num_units, (num_units, forget_bias, cell_clip, use_peephole)

    def build(self, input_shape: Any) -> None:
        depth = (input_shape[0] if isinstance(input_shape, list) else input_shape)[-1]
        self._cell = cell = LSTMBlockCell(*self._settings, self.dtype, self._reuse)
        cell._scope, cell._trainable_weights = self._scope, self._trainable_weights
        cell.build(TensorShape([None, depth]))
        self.built = True

    def call(self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None) -> Any:
        state = None if initial_state is None else LSTMStateTuple(*initial_state)
        return FusedRNNCellAdaptor(self._cell, use_dynamic_rnn=True)(inputs, state, dtype, sequence_length)
