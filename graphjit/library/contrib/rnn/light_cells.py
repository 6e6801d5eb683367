"""Cells with fewer recurrent weights than a GRU. In the independent ones, each unit sees only its own last value."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor
from graphjit.library.keras import activations, initializers
from graphjit.library.recurrent.base import LSTMStateTuple
from graphjit.library.recurrent.cells import MemoryCell, UnitCell, affine
from graphjit.library.variables.initializers import Constant, RandomUniform, Zeros
from graphjit.ops import array, math, nn


class _IndependentCell(UnitCell):
    _kernel_initializer: Any = None
    _bias_initializer: Any = None

    def _add_gates(
        self, inputs_shape: Any, count: int, prefix: str = "", kernel: str = "kernel_w", bias: float = 0
    ) -> Any:
        depth, width = self._input_depth(inputs_shape), count * self._num_units
        return (
            self.add_variable(prefix + kernel, [depth, width], initializer=self._kernel_initializer),
            self.add_variable(prefix + "kernel_u", [1, width], initializer=RandomUniform(-1, 1)),
            self.add_variable(prefix + "bias", [width], initializer=self._bias_initializer or Constant(bias)),
        )

    def _sums(self, inputs: Any, state: Any, weights: Any) -> Tensor:
        kernel, factors, bias = weights
        count = int(bias.shape[0]) // self._num_units
        repeated = state if count == 1 else array.tile(state, [1, count])
        return nn.bias_add(math.matmul(inputs, kernel) + repeated * factors, bias)


class IndRNNCell(_IndependentCell):
    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, name: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype)

    def build(self, inputs_shape: Any) -> None:
        self._gates, self.built = self._add_gates(inputs_shape, 1), True

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(self._sums(inputs, state, self._gates))
        return output, output


class IndyGRUCell(_IndependentCell):
    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, kernel_initializer: Any = None,
        bias_initializer: Any = None, name: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, name, dtype)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, inputs_shape: Any) -> None:
        self._gates = self._add_gates(inputs_shape, 2, "gates/", bias=1)
        self._candidate, self.built = self._add_gates(inputs_shape, 1, "candidate/", "kernel"), True

    def call(self, inputs: Any, state: Any) -> Any:
        reset, update = array.split(math.sigmoid(self._sums(inputs, state, self._gates)), 2, 1)
        output = update * state + (1 - update) * self._activation(self._sums(inputs, reset * state, self._candidate))
        return output, output


class IndyLSTMCell(_IndependentCell, MemoryCell):
    def __init__(
        self, num_units: int, forget_bias: float = 1.0, activation: Any = None, reuse: Any = None,
        kernel_initializer: Any = None, bias_initializer: Any = None, name: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, name, dtype)
        self._forget_bias = forget_bias
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, inputs_shape: Any) -> None:
        self._gates, self.built = self._add_gates(inputs_shape, 4), True

    def call(self, inputs: Any, state: Any) -> Any:
        memory, output = state
        admit, news, keep, emit = array.split(self._sums(inputs, output, self._gates), 4, 1)
        memory = memory * math.sigmoid(keep + self._forget_bias) + math.sigmoid(admit) * self._activation(news)
        output = self._activation(memory) * math.sigmoid(emit)
        return output, LSTMStateTuple(memory, output)


class SRUCell(UnitCell):
    """The simple recurrent unit, whose gates see only the input."""

    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, name: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(num_units, activation, reuse, name, kwargs.pop("dtype", None), **kwargs)

    def build(self, inputs_shape: Any) -> None:
        self._kernel = self.add_variable("kernel", [self._input_depth(inputs_shape), 4 * self._num_units])
        self._bias = self.add_variable("bias", [2 * self._num_units], initializer=Zeros())
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        units = self._num_units
        news, gates, carried = array.split(math.matmul(inputs, self._kernel), [units, 2 * units, units], 1)
        keep, emit = array.split(math.sigmoid(nn.bias_add(gates, self._bias)), 2, 1)
        memory = keep * state + (1 - keep) * news
        return emit * self._activation(memory) + (1 - emit) * carried, memory


class _KerasStyleCell(UnitCell):
    def __init__(
        self, units: int, activation: Any = "tanh", kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "ones", name: Any = None, dtype: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(units, None, None, name, dtype, **kwargs)
        self.units, self.activation = units, activations.get(activation)
        self.kernel_initializer, self.bias_initializer = map(initializers.get, (kernel_initializer, bias_initializer))


class MinimalRNNCell(_KerasStyleCell):
    """One gate mixes the state with the encoded input."""

    def build(self, inputs_shape: Any) -> None:
        rows = self._input_depth(inputs_shape) + 2 * self.units
        self.kernel, self.bias = self._add_affine(rows, self.units, "", self.kernel_initializer, self.bias_initializer)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        encoder, gate = array.split(self.kernel, [-1, 2 * self.units])
        encoded = self.activation(math.matmul(inputs, encoder))
        keep = math.sigmoid(affine(encoded, state, gate, self.bias))
        output = keep * state + (1 - keep) * encoded
        return output, output


class CFNCell(_KerasStyleCell):
    """The chaos-free network: without input, its state fades to zero."""

    def build(self, inputs_shape: Any) -> None:
        units, kernels = self.units, self.kernel_initializer
        self.kernel = self.add_variable("kernel", [self._input_depth(inputs_shape), 3 * units], initializer=kernels)
        self.recurrent_kernel = self.add_variable("recurrent_kernel", [units, 2 * units], initializer=kernels)
        self.bias = self.add_variable("bias", [2 * units], initializer=self.bias_initializer)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        gates, news = array.split(math.matmul(inputs, self.kernel), [2 * self.units, self.units], 1)
        keep, block = array.split(math.sigmoid(gates + nn.xw_plus_b(state, self.recurrent_kernel, self.bias)), 2, 1)
        output = keep * self.activation(state) + (1 - block) * self.activation(news)
        return output, output
