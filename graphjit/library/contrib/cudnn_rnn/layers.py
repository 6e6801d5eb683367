"""Recurrent networks of several layers, with all their parameters in one variable, `opaque_kernel`."""

from __future__ import annotations

from typing import Any

from graphjit.graph import (
    FLOATS,
    GraphKeys,
    Tensor,
    add_to_collection,
    as_dtype,
    as_shape,
    convert_to_tensor,
    float32,
    get_collection,
    init_scope,
)
from graphjit.library.contrib.cudnn_rnn import functions, saveables
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.library.layers.base import Layer
from graphjit.library.variables import get_variable, get_variable_scope
from graphjit.library.variables.initializers import GlorotUniform, Zeros
from graphjit.ops import array
from graphjit.ops.recurrent.cudnn_cells import CELLS
from graphjit.ops.recurrent.cudnn_params import DIRECTIONS, Layout


class _CudnnRNN(Layer):
    """`dropout` applies between the layers, while training. The initializers are called for each gate."""

    rnn_mode: str
    _saveable_cls: type[saveables.CudnnOpaqueParamsSaveable]

    def __init__(
        self, num_layers: int, num_units: int, input_mode: str = functions.CUDNN_INPUT_LINEAR_MODE,
        direction: str = functions.CUDNN_RNN_UNIDIRECTION, dropout: float = 0.0, seed: int | None = None,
        dtype: Any = float32, kernel_initializer: Any = None, bias_initializer: Any = None, name: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(dtype=dtype, name=name)
        functions.check_direction(direction)
        functions.check_input_mode(input_mode)
        if as_dtype(dtype) not in FLOATS:
            raise ValueError(f"{type(self).__name__} works on float16, float32 and float64, not on {dtype}")
        self.num_layers, self.num_units, self.input_mode, self.direction = num_layers, num_units, input_mode, direction
        self.num_dirs, self._dropout, self._seed = 1 + DIRECTIONS.index(direction), dropout, seed
        self._kernel_initializer = kernel_initializer or GlorotUniform(seed)
        self._bias_initializer = bias_initializer or Zeros()
        self._input_size: int | None = None
        self.saveable: saveables.CudnnOpaqueParamsSaveable | None = None

    @property
    def input_size(self) -> int:
        if self._input_size is None:
            raise ValueError(f"The input_size of layer {self.name} is unknown until it is built")
        return self._input_size

    def _shapes(self, rank: int, depth: int) -> list[Any]:
        layout = Layout(CELLS[self.rnn_mode].gates, self.num_dirs, self.num_layers, self.num_units, depth)
        return [shape for shape in layout.shapes() if len(shape) == rank]

    @property
    def canonical_weight_shapes(self) -> list[tuple[int, int]]:
        return self._shapes(2, self.input_size)

    @property
    def canonical_bias_shapes(self) -> list[list[int]]:
        return [list(shape) for shape in self._shapes(1, 0)]

    def state_shape(self, batch_size: Any) -> tuple[list[Any], ...]:
        return tuple(
            [self.num_layers * self.num_dirs, batch_size, self.num_units] for _ in range(CELLS[self.rnn_mode].states)
        )

    def build(self, input_shape: Any) -> None:
        if self.built:
            return
        shape = as_shape(input_shape)
        if shape.rank != 3 or shape[2].value is None:
            raise ValueError(f"Layer {self.name} needs inputs of rank 3 whose last size is known, not of shape {shape}")
        self._input_size, dtype = shape[2].value, as_dtype(self.dtype)
        self.input_spec = InputSpec(ndim=3, axes={-1: self.input_size})
        sizes, modes = (self.num_layers, self.num_units, self.input_size), (self.input_mode, self.direction)

        def initial_value() -> Tensor:
            weights = [self._kernel_initializer(shape, dtype=dtype) for shape in self.canonical_weight_shapes]
            biases = [self._bias_initializer(shape, dtype=dtype) for shape in self.canonical_bias_shapes]
            return functions.cudnn_rnn_canonical_to_opaque_params(self.rnn_mode, *sizes, weights, biases, *modes)

        with self._opened_scope(), init_scope():
            self.kernel = get_variable("opaque_kernel", dtype=dtype, initializer=initial_value())
            self._trainable_weights.append(self.kernel)
            name = f"{self.kernel.name.partition(':')[0]}_saveable"
            if all(other.name != name for other in get_collection(GraphKeys.SAVEABLE_OBJECTS)):
                self.saveable = self._saveable_cls(self.kernel, *sizes, *modes, get_variable_scope(), name)
                add_to_collection(GraphKeys.SAVEABLE_OBJECTS, self.saveable)
        self.built = True

    def call(
        self, inputs: Any, initial_state: Any = None, sequence_lengths: Any = None, time_major: bool = True,
        training: bool = True,
    ) -> tuple[Tensor, tuple[Tensor, ...]]:  # fmt: skip
        """The outputs, and the last state: (h, c) for an LSTM, and else (h,)."""
        inputs, count = convert_to_tensor(inputs, self.dtype), CELLS[self.rnn_mode].states
        if initial_state is None:
            shape = self.state_shape(array.shape(inputs)[int(time_major)])[0]
            initial_state = (array.zeros(shape if time_major else [shape[1], shape[0], shape[2]], self.dtype),) * count
        elif not isinstance(initial_state, tuple):
            raise TypeError(f"Invalid initial_state type: it must be a tuple, not {initial_state!r}")
        if len(initial_state) != count:
            raise ValueError(
                f"The initial_state of layer {self.name} must have {count} parts, not {len(initial_state)}"
            )
        h, c = [*[convert_to_tensor(x, self.dtype) for x in initial_state], None][:2]
        outputs, *state = functions._cudnn_rnn(
            inputs, h, c, self.kernel, training, self.rnn_mode, sequence_lengths, time_major, self.input_mode,
            self.direction, self._dropout, self._seed,
        )  # fmt: skip
        return outputs, tuple(state[:count])


class CudnnLSTM(_CudnnRNN):
    rnn_mode, _saveable_cls = functions.CUDNN_LSTM, saveables.CudnnLSTMSaveable


class CudnnGRU(_CudnnRNN):
    rnn_mode, _saveable_cls = functions.CUDNN_GRU, saveables.CudnnGRUSaveable


class CudnnRNNTanh(_CudnnRNN):
    rnn_mode, _saveable_cls = functions.CUDNN_RNN_TANH, saveables.CudnnRNNTanhSaveable


class CudnnRNNRelu(_CudnnRNN):
    rnn_mode, _saveable_cls = functions.CUDNN_RNN_RELU, saveables.CudnnRNNReluSaveable
