"""The recurrent cells that only contrib has. Most of them create their variables when they are first called."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Tensor, TensorShape
from graphjit.library.recurrent import LSTMStateTuple, RNNCell
from graphjit.library.recurrent.cells import MemoryCell, UnitCell, clipped
from graphjit.library.recurrent.linear import linear
from graphjit.library.recurrent.wrappers import drops_anything
from graphjit.library.variables import get_variable, get_variable_scope, variable_scope
from graphjit.library.variables.initializers import Constant, GlorotUniform, Zeros
from graphjit.ops import array, convolution, math, nn

_VARIANCE_EPSILON = 1e-12


class NormalizingCell(MemoryCell):
    __call__ = RNNCell.__call__  # type: ignore[assignment]

    _layer_norm: bool
    _norm_gain: float
    _norm_shift: float

    def _norm(self, x: Tensor, scope: str) -> Tensor:
        if not self._layer_norm:
            return x
        with variable_scope(scope):
            gain = get_variable("gamma", x.shape[-1:], x.dtype, Constant(self._norm_gain))
            shift = get_variable("beta", x.shape[-1:], x.dtype, Constant(self._norm_shift))
            mean, variance = nn.moments(x, [1], keep_dims=True)
            return nn.batch_normalization(x, mean, variance, shift, gain, _VARIANCE_EPSILON)


class LayerNormBasicLSTMCell(NormalizingCell):
    """An LSTM that normalises each gate and its memory, with dropout on what it adds to the memory."""

    def __init__(
        self, num_units: int, forget_bias: float = 1.0, input_size: Any = None, activation: Any = math.tanh,
        layer_norm: bool = True, norm_gain: float = 1.0, norm_shift: float = 0.0, dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None, reuse: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, None, None)
        self._forget_bias, self._keep_prob, self._seed = forget_bias, dropout_keep_prob, dropout_prob_seed
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift

    def call(self, inputs: Any, state: Any) -> Any:
        memory, output = state
        gates = linear([inputs, output], 4 * self._num_units, not self._layer_norm, scope_initializer())
        admit, news, keep, emit = map(self._norm, array.split(gates, 4, 1), ("input", "transform", "forget", "output"))
        news = self._activation(news)
        if drops_anything(self._keep_prob):
            news = nn.dropout(news, self._keep_prob, seed=self._seed)
        memory = self._norm(memory * math.sigmoid(keep + self._forget_bias) + math.sigmoid(admit) * news, "state")
        output = self._activation(memory) * math.sigmoid(emit)
        return output, LSTMStateTuple(memory, output)


def scope_initializer() -> Any:
    """What a variable with no initializer of its own gets."""
    return get_variable_scope().initializer or GlorotUniform()


def sharded_matrix(name: str, rows: int, columns: int, dtype: Any, shards: int) -> Any:
    if shards > rows:
        raise ValueError(f"{name} has {rows} rows, too few for {shards} shards")
    parts = [get_variable(f"{name}_{k}", [len(range(k, rows, shards)), columns], dtype) for k in range(shards)]
    return parts[0] if shards == 1 else array.concat(parts, 0)


class CoupledInputForgetGateLSTMCell(NormalizingCell):
    """An LSTM whose input gate is one minus its forget gate. As in TensorFlow, `initializer` is not used."""

    def __init__(
        self, num_units: int, use_peepholes: bool = False, initializer: Any = None, num_proj: int | None = None,
        proj_clip: Any = None, num_unit_shards: int = 1, num_proj_shards: int = 1, forget_bias: float = 1.0,
        state_is_tuple: bool = True, activation: Any = math.tanh, reuse: Any = None, layer_norm: bool = False,
        norm_gain: float = 1.0, norm_shift: float = 0.0,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, None, None)
        self._use_peepholes, self._num_proj, self._proj_clip = use_peepholes, num_proj, proj_clip
        self._num_unit_shards, self._num_proj_shards = num_unit_shards, num_proj_shards
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift

    def call(self, inputs: Any, state: Any) -> Any:
        (memory, output), units, dtype = self._unpack(state), self._num_units, inputs.dtype
        rows = self._input_depth(inputs.shape) + self.output_size
        kernel = sharded_matrix("W", rows, 3 * units, dtype, self._num_unit_shards)
        bias = get_variable("B", [3 * units], dtype, Zeros())
        gates = math.matmul(array.concat([inputs, output], 1), kernel)
        gates = gates if self._layer_norm else nn.bias_add(gates, bias)
        news, keep, emit = map(self._norm, array.split(gates, 3, 1), ("transform", "forget", "output"))
        if self._use_peepholes:
            keep_weight, emit_weight = (get_variable(f"W_{gate}_diag", [units], dtype) for gate in "FO")
            keep += keep_weight * memory
        keep = math.sigmoid(keep + self._forget_bias)
        memory = self._norm(keep * memory + (1 - keep) * self._activation(news), "state")
        output = math.sigmoid(emit + emit_weight * memory if self._use_peepholes else emit) * self._activation(memory)
        if self._num_proj is not None:
            projection = sharded_matrix("W_P", units, self._num_proj, dtype, self._num_proj_shards)
            output = clipped(math.matmul(output, projection), self._proj_clip)
        return output, self._pack(memory, output)


class UGRNNCell(UnitCell):
    """A plain cell with one gate, which mixes the old state into the new."""

    __call__ = RNNCell.__call__  # type: ignore[assignment]

    def __init__(
        self, num_units: int, initializer: Any = None, forget_bias: float = 1.0, activation: Any = math.tanh,
        reuse: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, None, None)
        self._initializer, self._forget_bias = initializer, forget_bias

    def call(self, inputs: Any, state: Any) -> Any:
        keep, news = array.split(linear([inputs, state], 2 * self._num_units, True, None, self._initializer), 2, 1)
        keep = math.sigmoid(keep + self._forget_bias)
        output = keep * state + (1 - keep) * self._activation(news)
        return output, output


class NASCell(MemoryCell):
    """The cell that Zoph and Le's architecture search found (2017): a tree over eight pairs of products."""

    def __init__(
        self, num_units: int, num_proj: int | None = None, use_bias: bool = False, reuse: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(num_units, None, reuse, kwargs.pop("name", None), kwargs.pop("dtype", None), **kwargs)
        self._num_proj, self._use_bias = num_proj, use_bias

    def build(self, inputs_shape: Any) -> None:
        columns = 8 * self._num_units
        self.recurrent_kernel = self.add_variable("recurrent_kernel", [self.output_size, columns])
        self.kernel = self.add_variable("kernel", [self._input_depth(inputs_shape), columns])
        if self._use_bias:
            self.bias = self.add_variable("bias", [columns], initializer=Zeros())
        if self._num_proj is not None:
            self.projection_weights = self.add_variable("projection_weights", [self._num_units, self._num_proj])
        self.built = True

    def call(self, inputs: Any, state: Any) -> Any:
        sigmoid, tanh, relu, (memory, output) = math.sigmoid, math.tanh, nn.relu, state
        recurrent = math.matmul(output, self.recurrent_kernel)
        recurrent = nn.bias_add(recurrent, self.bias) if self._use_bias else recurrent
        pairs = zip(array.split(math.matmul(inputs, self.kernel), 8, 1), array.split(recurrent, 8, 1))
        mixed = [x * h if k == 3 else x + h for k, (x, h) in enumerate(pairs)]
        leaves = [f(x) for f, x in zip((sigmoid, relu, sigmoid, relu, tanh, sigmoid, tanh, sigmoid), mixed)]
        memory = tanh(tanh(leaves[0] * leaves[1]) + memory) * tanh(leaves[2] + leaves[3])
        output = tanh(memory * tanh(tanh(leaves[4] * leaves[5]) + sigmoid(leaves[6] + leaves[7])))
        if self._num_proj is not None:
            output = math.matmul(output, self.projection_weights)
        return output, LSTMStateTuple(memory, output)


class ConvLSTMCell(RNNCell):
    """An LSTM over images, with convolutions for its products. As in TensorFlow, `initializers` is not used."""

    def __init__(
        self, conv_ndims: int, input_shape: Any, output_channels: int, kernel_shape: Any, use_bias: bool = True,
        skip_connection: bool = False, forget_bias: float = 1.0, initializers: Any = None,
        name: Any = "conv_lstm_cell",
    ) -> None:  # fmt: skip
        super().__init__(name=name)
        *self._extent, self._input_channels = input_shape
        if len(self._extent) != conv_ndims:
            raise ValueError(f"input_shape, {input_shape}, must have conv_ndims = {conv_ndims} sizes and the channels")
        self._output_channels, self._kernel_shape, self._use_bias = output_channels, list(kernel_shape), use_bias
        self._skip_connection, self._forget_bias = skip_connection, forget_bias

    @property
    def state_size(self) -> Any:
        size = TensorShape([*self._extent, self._output_channels])
        return LSTMStateTuple(size, size)

    @property
    def output_size(self) -> Any:
        return TensorShape([*self._extent, self._output_channels + self._skip_connection * self._input_channels])

    def call(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        memory, output = state
        joined, channels = array.concat([inputs, output], -1), 4 * self._output_channels
        kernel = get_variable("kernel", [*self._kernel_shape, joined.shape[-1], channels], inputs.dtype)
        gates = convolution.convolution(joined, kernel, "SAME")
        if self._use_bias:
            gates += get_variable("biases", [channels], inputs.dtype, Zeros())
        admit, news, keep, emit = array.split(gates, 4, -1)
        memory = math.sigmoid(keep + self._forget_bias) * memory + math.sigmoid(admit) * math.tanh(news)
        output = math.tanh(memory) * math.sigmoid(emit)
        output = array.concat([output, inputs], -1) if self._skip_connection else output
        return output, LSTMStateTuple(memory, output)


class Conv1DLSTMCell(ConvLSTMCell):
    def __init__(self, name: Any = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    def __init__(self, name: Any = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    def __init__(self, name: Any = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)
