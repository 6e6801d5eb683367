"""The plain, GRU and LSTM cells.

Each kernel takes the input and the last output side by side. Subclasses in programs use the private attributes, so
those have TensorFlow's names. Some constants are made ahead of their use, since seeded streams count ops.
"""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, as_dtype, as_shape, constant
from graphjit.library.keras import activations, initializers
from graphjit.library.keras.engine import configs
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.library.recurrent.base import LayerRNNCell, LSTMStateTuple
from graphjit.library.variables.initializers import Constant, Zeros
from graphjit.library.variables.partitioned import fixed_size_partitioner
from graphjit.ops import array, math, nn


def affine(inputs: Any, last_output: Any, kernel: Any, bias: Any) -> Tensor:
    return nn.bias_add(math.matmul(array.concat([inputs, last_output], 1), kernel), bias)


def clipped(x: Tensor, bound: Any) -> Tensor:
    return x if bound is None else math.clip_by_value(x, -bound, bound)


class UnitCell(LayerRNNCell):
    """A cell of `num_units` units, whose input is a matrix."""

    def __init__(self, num_units: Any, activation: Any, reuse: Any, name: Any, dtype: Any, **kwargs: Any) -> None:
        super().__init__(_reuse=reuse, name=name, dtype=dtype, **kwargs)
        self._check_dtype()
        self.input_spec, self._num_units = InputSpec(ndim=2), num_units
        self._activation = activations.get(activation) if activation else math.tanh

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> Any:
        return self._num_units

    def _config_with(self, *names: str) -> dict[str, Any]:
        """The config, with the arguments that all these cells take and the named ones. Their attributes are private."""
        names = ("num_units", "activation", "reuse", *names)
        return super().get_config() | {name: configs.plain(name, getattr(self, f"_{name}")) for name in names}

    def _check_dtype(self) -> None:
        if self.dtype is not None and not as_dtype(self.dtype).is_floating:
            raise ValueError(f"An RNN cell only supports floating-point values; {type(self).__name__} got {self.dtype}")

    def _input_depth(self, inputs_shape: Any) -> int:
        self._check_dtype()
        depth = as_shape(inputs_shape)[-1].value
        if depth is None:
            raise ValueError(f"{type(self).__name__} needs the last size of its input, of shape {inputs_shape}")
        return depth

    def _add_affine(
        self, rows: Any, columns: Any, prefix: str = "", initializer: Any = None, bias_initializer: Any = None
    ) -> tuple[Any, Any]:
        kernel = self.add_variable(prefix + "kernel", [rows, columns], initializer=initializer)
        return kernel, self.add_variable(prefix + "bias", [columns], initializer=bias_initializer or Zeros())


class BasicRNNCell(UnitCell):
    """The output, which is also the state, is `activation([input, state] @ kernel + bias)`."""

    def __init__(
        self, num_units: Any, activation: Any = None, reuse: Any = None, name: Any = None, dtype: Any = None,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)

    def get_config(self) -> dict[str, Any]:
        return self._config_with()

    def build(self, inputs_shape: Any) -> None:
        self._kernel, self._bias = self._add_affine(self._input_depth(inputs_shape) + self._num_units, self._num_units)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(affine(inputs, state, self._kernel, self._bias))
        return output, output


class GRUCell(UnitCell):
    """The gated recurrent unit. The columns of `gates` are the reset gate's, then the update gate's."""

    def __init__(
        self, num_units: Any, activation: Any = None, reuse: Any = None, kernel_initializer: Any = None,
        bias_initializer: Any = None, name: Any = None, dtype: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._kernel_initializer = initializers.get(kernel_initializer)
        self._bias_initializer = initializers.get(bias_initializer)

    def get_config(self) -> dict[str, Any]:
        return self._config_with("kernel_initializer", "bias_initializer")

    def build(self, inputs_shape: Any) -> None:
        units, kernels, biases = self._num_units, self._kernel_initializer, self._bias_initializer
        rows = self._input_depth(inputs_shape) + units
        self._gate_kernel, self._gate_bias = self._add_affine(rows, 2 * units, "gates/", kernels, biases or Constant(1))
        self._candidate_kernel, self._candidate_bias = self._add_affine(rows, units, "candidate/", kernels, biases)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        reset, update = array.split(math.sigmoid(affine(inputs, state, self._gate_kernel, self._gate_bias)), 2, 1)
        candidate = self._activation(affine(inputs, reset * state, self._candidate_kernel, self._candidate_bias))
        output = update * state + (1 - update) * candidate
        return output, output


class MemoryCell(UnitCell):
    """A cell whose state is a memory and the last output: an LSTMStateTuple, or the two side by side."""

    _state_is_tuple = True
    _num_proj: Any = None

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self._num_proj or self._num_units)
        return sizes if self._state_is_tuple else sizes.c + sizes.h

    def _unpack(self, state: Any) -> Any:
        if self._state_is_tuple:
            return state
        units = self._num_units
        return array.slice(state, [0, 0], [-1, units]), array.slice(state, [0, units], [-1, self._num_proj or units])

    def _pack(self, memory: Tensor, output: Tensor) -> Any:
        return LSTMStateTuple(memory, output) if self._state_is_tuple else array.concat([memory, output], 1)


class BasicLSTMCell(MemoryCell):
    """The kernel's columns are those of the input gate, the new input, the forget gate and the output gate."""

    def __init__(
        self, num_units: Any, forget_bias: Any = 1.0, state_is_tuple: bool = True, activation: Any = None,
        reuse: Any = None, name: Any = None, dtype: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple

    def get_config(self) -> dict[str, Any]:
        return self._config_with("forget_bias", "state_is_tuple")

    def build(self, inputs_shape: Any) -> None:
        units = self._num_units
        self._kernel, self._bias = self._add_affine(self._input_depth(inputs_shape) + units, 4 * units)
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        columns = constant(1)
        memory, output = state if self._state_is_tuple else array.split(state, 2, columns)
        admit, news, keep, emit = array.split(affine(inputs, output, self._kernel, self._bias), 4, columns)
        keep = math.sigmoid(math.add(keep, constant(self._forget_bias, keep.dtype)))
        memory = math.add(math.multiply(memory, keep), math.multiply(math.sigmoid(admit), self._activation(news)))
        output = math.multiply(self._activation(memory), math.sigmoid(emit))
        return output, self._pack(memory, output)


class LSTMCell(MemoryCell):
    """BasicLSTMCell with optional peepholes, bounds on the memory, and a projection of the output."""

    def __init__(
        self, num_units: Any, use_peepholes: bool = False, cell_clip: Any = None, initializer: Any = None,
        num_proj: Any = None, proj_clip: Any = None, num_unit_shards: int | None = None,
        num_proj_shards: int | None = None, forget_bias: Any = 1.0, state_is_tuple: bool = True,
        activation: Any = None, reuse: Any = None, name: Any = None, dtype: Any = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._num_unit_shards, self._num_proj_shards = num_unit_shards, num_proj_shards
        self._use_peepholes, self._initializer = use_peepholes, initializers.get(initializer)
        self._cell_clip, self._num_proj, self._proj_clip = cell_clip, num_proj, proj_clip
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple

    def get_config(self) -> dict[str, Any]:
        return self._config_with(
            "use_peepholes", "cell_clip", "initializer", "num_proj", "proj_clip", "num_unit_shards", "num_proj_shards",
            "forget_bias", "state_is_tuple",
        )  # fmt: skip

    def build(self, inputs_shape: Any) -> None:
        units = self._num_units
        rows = self._input_depth(inputs_shape) + (self._num_proj or units)
        self._kernel = self._add_sharded("kernel", [rows, 4 * units], self._num_unit_shards)
        self._bias = self.add_variable("bias", [4 * units], initializer=Zeros())
        if self._use_peepholes:
            self._add_peepholes()
        if self._num_proj is not None:
            self._proj_kernel = self._add_sharded("projection/kernel", [units, self._num_proj], self._num_proj_shards)
        self.built = True

    def _add_sharded(self, name: str, shape: list[Any], shards: int | None) -> Any:
        partitioner = None if shards is None else fixed_size_partitioner(shards)
        return self.add_variable(name, shape, initializer=self._initializer, partitioner=partitioner)

    def _add_peepholes(self, order: str = "fio") -> None:
        made = {g: self.add_variable(f"w_{g}_diag", [self._num_units], initializer=self._initializer) for g in order}
        self._w_f_diag, self._w_i_diag, self._w_o_diag = made["f"], made["i"], made["o"]

    def _bounded(self, memory: Tensor) -> Tensor:
        return clipped(memory, self._cell_clip)

    def call(self, inputs: Any, state: Any) -> Any:
        memory, output = self._unpack(state)
        admit, news, keep, emit = array.split(affine(inputs, output, self._kernel, self._bias), 4, 1)
        keep += self._forget_bias
        if self._use_peepholes:
            keep, admit = keep + self._w_f_diag * memory, admit + self._w_i_diag * memory
        memory = self._bounded(math.sigmoid(keep) * memory + math.sigmoid(admit) * self._activation(news))
        if self._use_peepholes:
            emit += self._w_o_diag * memory
        output = math.sigmoid(emit) * self._activation(memory)
        if self._num_proj is not None:
            output = clipped(math.matmul(output, self._proj_kernel), self._proj_clip)
        return output, self._pack(memory, output)
