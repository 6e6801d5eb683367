"""Ordinary cells that compute what cuDNN's do, with the variables that a cuDNN layer's checkpoint holds."""

from __future__ import annotations

from typing import Any

from graphjit.library.contrib.rnn.blocks import LSTMBlockCell
from graphjit.library.recurrent import GRUCell
from graphjit.library.recurrent.cells import affine
from graphjit.library.variables.initializers import Constant
from graphjit.ops import array, math, nn


class CudnnCompatibleLSTMCell(LSTMBlockCell):
    def __init__(self, num_units: int, reuse: Any = None) -> None:
        super().__init__(num_units, forget_bias=0, reuse=reuse, name="cudnn_compatible_lstm_cell")


class CudnnCompatibleGRUCell(GRUCell):
    """A GRU whose reset gate comes after the state's product and its bias."""

    def __init__(self, num_units: int, reuse: Any = None, kernel_initializer: Any = None) -> None:
        super().__init__(num_units, reuse=reuse, kernel_initializer=kernel_initializer)

    def build(self, inputs_shape: Any) -> None:
        depth, units, kernels = self._input_depth(inputs_shape), self._num_units, self._kernel_initializer
        self._gate_kernel, self._gate_bias = self._add_affine(depth + units, 2 * units, "gates/", kernels, Constant(1))
        self._of_input = self._add_affine(depth, units, "candidate/input_projection/", kernels)
        self._of_state = self._add_affine(units, units, "candidate/hidden_projection/", kernels)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        reset, update = array.split(math.sigmoid(affine(inputs, state, self._gate_kernel, self._gate_bias)), 2, 1)
        candidate = math.tanh(nn.xw_plus_b(inputs, *self._of_input) + reset * nn.xw_plus_b(state, *self._of_state))
        output = (1 - update) * candidate + update * state
        return output, output
