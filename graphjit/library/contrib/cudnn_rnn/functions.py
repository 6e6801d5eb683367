"""The functions over cuDNN's ops, and the older model classes, whose caller makes the buffer of parameters."""

from __future__ import annotations

import functools
from typing import Any

from graphjit.graph import Tensor, build, constant, convert_to_tensor, float32, int32
from graphjit.ops import array
from graphjit.ops.random.seeds import seed_attrs
from graphjit.ops.recurrent.cudnn_cells import CELLS
from graphjit.ops.recurrent.cudnn_params import DIRECTIONS, INPUT_MODES

CUDNN_RNN_UNIDIRECTION, CUDNN_RNN_BIDIRECTION = DIRECTIONS
CUDNN_INPUT_LINEAR_MODE, CUDNN_INPUT_SKIP_MODE, CUDNN_INPUT_AUTO_MODE = INPUT_MODES
CUDNN_LSTM, CUDNN_GRU, CUDNN_RNN_RELU, CUDNN_RNN_TANH = "lstm", "gru", "rnn_relu", "rnn_tanh"
CUDNN_LSTM_PARAMS_PER_LAYER, CUDNN_GRU_PARAMS_PER_LAYER = 8, 6
CUDNN_RNN_TANH_PARAMS_PER_LAYER = CUDNN_RNN_RELU_PARAMS_PER_LAYER = 2
_LINEAR, _ONE_WAY = CUDNN_INPUT_LINEAR_MODE, CUDNN_RNN_UNIDIRECTION


def _check(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"Invalid {what}: {value!r} is not one of {', '.join(choices)}")


def check_direction(direction: str) -> None:
    _check("direction", direction, DIRECTIONS)


def check_input_mode(input_mode: str) -> None:
    _check("input_mode", input_mode, INPUT_MODES)


def _attrs(rnn_mode: str, input_mode: str, direction: str, dropout: float, seed: int | None) -> dict[str, Any]:
    _check("rnn_mode", rnn_mode, tuple(CELLS))
    check_input_mode(input_mode)
    check_direction(direction)
    return {"rnn_mode": rnn_mode, "input_mode": input_mode, "direction": direction, "dropout": dropout} | seed_attrs(
        seed
    )


def _cudnn_rnn(
    inputs: Any, input_h: Any, input_c: Any, params: Any, is_training: bool, rnn_mode: str,
    sequence_lengths: Any = None, time_major: bool = True, input_mode: str = _LINEAR, direction: str = _ONE_WAY,
    dropout: float = 0.0, seed: int | None = 0, name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    """The outputs, the last h and the last c. A state is [layers * directions, batch, units] if `time_major`."""
    attrs = _attrs(rnn_mode, input_mode, direction, dropout, seed)
    attrs.update(is_training=is_training, name=name)
    if input_c is None:
        input_c = constant([], convert_to_tensor(input_h).dtype)
    if sequence_lengths is None and time_major:
        return build("CudnnRNN", inputs, input_h, input_c, params, **attrs)[:3]
    if sequence_lengths is None:
        sequence_lengths = array.fill(array.shape(inputs)[:1], array.shape(inputs)[1])
    return build("CudnnRNNV3", inputs, input_h, input_c, params, sequence_lengths, time_major=time_major, **attrs)[:3]


def cudnn_lstm(
    inputs: Any, input_h: Any, input_c: Any, params: Any, is_training: bool, *args: Any, **kwargs: Any
) -> tuple[Tensor, Tensor, Tensor]:
    """The other arguments are those of `_cudnn_rnn`, from `sequence_lengths` on."""
    return _cudnn_rnn(inputs, input_h, input_c, params, is_training, CUDNN_LSTM, *args, **kwargs)


def _without_memory(
    mode: str, inputs: Any, input_h: Any, params: Any, is_training: bool, *args: Any, **kwargs: Any
) -> tuple[Tensor, Tensor]:
    return _cudnn_rnn(inputs, input_h, None, params, is_training, mode, *args, **kwargs)[:2]


cudnn_gru = functools.partial(_without_memory, CUDNN_GRU)
cudnn_rnn_tanh = functools.partial(_without_memory, CUDNN_RNN_TANH)


def cudnn_rnn_relu(
    inputs: Any, input_h: Any, params: Any, is_training: bool, input_mode: str = _LINEAR, direction: str = _ONE_WAY,
    dropout: float = 0.0, seed: int | None = 0, sequence_lengths: Any = None, time_major: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    options = sequence_lengths, time_major, input_mode, direction, dropout, seed, name
    return _without_memory(CUDNN_RNN_RELU, inputs, input_h, params, is_training, *options)


def cudnn_rnn_opaque_params_to_canonical(
    rnn_mode: str, num_layers: int, num_units: Any, input_size: Any, params: Any, input_mode: str = _LINEAR,
    direction: str = _ONE_WAY, dropout: float = 0, seed: int | None = 0, name: str | None = None,
) -> tuple[list[Tensor], list[Tensor]]:  # fmt: skip
    """A matrix and a bias for each gate, of the input and of the state, in each direction of each layer."""
    attrs = _attrs(rnn_mode, input_mode, direction, dropout, seed)
    attrs["num_params"] = 2 * CELLS[rnn_mode].gates * num_layers * (1 + DIRECTIONS.index(direction))
    weights, biases = build("CudnnRNNParamsToCanonical", num_layers, num_units, input_size, params, name=name, **attrs)
    return weights, biases


def cudnn_rnn_canonical_to_opaque_params(
    rnn_mode: str, num_layers: Any, num_units: Any, input_size: Any, weights: Any, biases: Any,
    input_mode: str = _LINEAR, direction: str = _ONE_WAY, dropout: float = 0, seed: int | None = 0,
    name: str | None = None,
) -> Tensor:  # fmt: skip
    attrs = _attrs(rnn_mode, input_mode, direction, dropout, seed)
    return build("CudnnRNNCanonicalToParams", num_layers, num_units, input_size, weights, biases, name=name, **attrs)


def cudnn_rnn_opaque_params_size(
    rnn_mode: str, num_layers: Any, num_units: Any, input_size: Any, input_mode: str = _LINEAR,
    direction: str = _ONE_WAY, dtype: Any = float32, dropout: float = 0, seed: int | None = 0, name: str | None = None,
) -> Tensor:  # fmt: skip
    attrs = _attrs(rnn_mode, input_mode, direction, dropout, seed)
    return build("CudnnRNNParamsSize", num_layers, num_units, input_size, T=dtype, S=int32, name=name, **attrs)[0]


class _Model:
    rnn_mode: str

    def __init__(
        self, num_layers: int, num_units: int, input_size: int, input_mode: str = _LINEAR, direction: str = _ONE_WAY,
        dtype: Any = float32, dropout: float = 0.0, seed: int | None = 0,
    ) -> None:  # fmt: skip
        check_direction(direction)
        self.num_layers, self.num_units, self.input_size = num_layers, num_units, input_size
        self.input_mode, self.direction, self._dtype = input_mode, direction, dtype
        self._sizes = self.rnn_mode, num_layers, num_units, input_size
        self._options: dict[str, Any] = {
            "input_mode": input_mode,
            "direction": direction,
            "dropout": dropout,
            "seed": seed,
        }

    def params_size(self) -> Tensor:
        return cudnn_rnn_opaque_params_size(*self._sizes, dtype=self._dtype, **self._options)

    def params_to_canonical(self, params: Any) -> tuple[list[Tensor], list[Tensor]]:
        return cudnn_rnn_opaque_params_to_canonical(*self._sizes, params, **self._options)

    def canonical_to_params(self, weights: Any, biases: Any) -> Tensor:
        return cudnn_rnn_canonical_to_opaque_params(*self._sizes, weights, biases, **self._options)


class CudnnLSTM(_Model):
    rnn_mode = CUDNN_LSTM

    def __call__(
        self, input_data: Any, input_h: Any, input_c: Any, params: Any, sequence_lengths: Any = None,
        time_major: bool = True, is_training: bool = True,
    ) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
        operands = input_data, input_h, input_c, params
        return cudnn_lstm(*operands, is_training, sequence_lengths, time_major, **self._options)


class _ModelWithoutMemory(_Model):
    def __call__(
        self, input_data: Any, input_h: Any, params: Any, sequence_lengths: Any = None, time_major: bool = True,
        is_training: bool = True,
    ) -> tuple[Tensor, Tensor]:  # fmt: skip
        operands = input_data, input_h, params
        return _without_memory(self.rnn_mode, *operands, is_training, sequence_lengths, time_major, **self._options)


class CudnnGRU(_ModelWithoutMemory):
    rnn_mode = CUDNN_GRU


class CudnnRNNTanh(_ModelWithoutMemory):
    rnn_mode = CUDNN_RNN_TANH


class CudnnRNNRelu(_ModelWithoutMemory):
    rnn_mode = CUDNN_RNN_RELU
