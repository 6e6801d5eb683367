"""Saves a cuDNN buffer as the kernels and biases of the compatible cells, under the names that those would have."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.contrib.cudnn_rnn import functions
from graphjit.library.train.saveables import SaveableObject, SaveSpec
from graphjit.ops import array, state
from graphjit.ops.recurrent.cudnn_cells import CELLS
from graphjit.ops.recurrent.cudnn_params import DIRECTIONS


def _groups(items: Sequence[Tensor], count: int) -> list[list[Tensor]]:
    size = len(items) // count
    return [list(items[k * size : (k + 1) * size]) for k in range(count)]


class CudnnParamsFormatConverter:
    """Between the buffer and the cells' variables.

    A cell has one kernel and one bias for the gates in `_joined`, in that order. The bias is the sum of cuDNN's two.
    Any other gate has a kernel and a bias for the input, and a pair for the state.
    """

    _rnn_mode: str
    _joined: tuple[int, ...] = (0,)

    def __init__(
        self, num_layers: int, num_units: int, input_size: int, input_mode: str = functions.CUDNN_INPUT_LINEAR_MODE,
        direction: str = functions.CUDNN_RNN_UNIDIRECTION,
    ) -> None:  # fmt: skip
        functions.check_direction(direction)
        self._sizes, self._modes = (self._rnn_mode, num_layers, num_units, input_size), (input_mode, direction)
        self._units, self._lanes = num_units, num_layers * (1 + DIRECTIONS.index(direction))
        self._gates = CELLS[self._rnn_mode].gates
        self._apart = [k + side for k in range(self._gates) if k not in self._joined for side in (0, self._gates)]

    def opaque_to_tf_canonical(self, opaque_param: Any) -> tuple[list[Tensor], list[Tensor]]:
        parts = functions.cudnn_rnn_opaque_params_to_canonical(*self._sizes, opaque_param, *self._modes)
        kernels, biases = [], []
        for w, b in zip(*[_groups(part, self._lanes) for part in parts]):
            joined = array.concat([array.concat([w[k], w[k + self._gates]], 1) for k in self._joined], 0)
            kernels += [array.transpose(x) for x in (joined, *[w[k] for k in self._apart])]
            biases += [array.concat([b[k] + b[k + self._gates] for k in self._joined], 0), *[b[k] for k in self._apart]]
        return kernels, biases

    def tf_canonical_to_opaque(self, tf_canonicals: Sequence[Any]) -> Tensor:
        """Takes all the kernels, followed by all the biases."""
        weights, biases, count = [], [], len(self._joined)
        for kernels, offsets in zip(*[_groups(part, self._lanes) for part in _groups(tf_canonicals, 2)]):
            w, b = dict(zip(self._apart, kernels[1:])), dict(zip(self._apart, offsets[1:]))
            for k, kernel, bias in zip(self._joined, array.split(kernels[0], count, 1), array.split(offsets[0], count)):
                w[k], w[k + self._gates] = kernel[: -self._units], kernel[-self._units :]
                b[k] = b[k + self._gates] = bias * 0.5
            weights += [array.transpose(w[k]) for k in sorted(w)]
            biases += [b[k] for k in sorted(b)]
        return functions.cudnn_rnn_canonical_to_opaque_params(*self._sizes, weights, biases, *self._modes)


class CudnnParamsFormatConverterLSTM(CudnnParamsFormatConverter):
    _rnn_mode, _joined = functions.CUDNN_LSTM, (0, 2, 1, 3)


class CudnnParamsFormatConverterGRU(CudnnParamsFormatConverter):
    _rnn_mode, _joined = functions.CUDNN_GRU, (0, 1)


class CudnnParamsFormatConverterTanh(CudnnParamsFormatConverter):
    _rnn_mode = functions.CUDNN_RNN_TANH


class CudnnParamsFormatConverterRelu(CudnnParamsFormatConverter):
    _rnn_mode = functions.CUDNN_RNN_RELU


class CudnnOpaqueParamsSaveable(SaveableObject):
    """The keys are those of a `MultiRNNCell` in `dynamic_rnn`, or of `stack_bidirectional_dynamic_rnn`, in `scope`."""

    _format_converter_cls: type[CudnnParamsFormatConverter]
    _rnn_cell_name = "basic_rnn_cell"
    _parts: tuple[str, ...] = ("",)

    def __init__(
        self, opaque_params: Any, num_layers: int, num_units: int, input_size: int,
        input_mode: str = functions.CUDNN_INPUT_LINEAR_MODE, direction: str = functions.CUDNN_RNN_UNIDIRECTION,
        scope: Any = None, name: str = "cudnn_rnn_saveable",
    ) -> None:  # fmt: skip
        self._variables = opaque_params
        self.format_converter = self._format_converter_cls(num_layers, num_units, input_size, input_mode, direction)
        lanes = [f"rnn/multi_rnn_cell/cell_{k}" for k in range(num_layers)]
        if direction == functions.CUDNN_RNN_BIDIRECTION:
            stack = "stack_bidirectional_rnn/cell_{}/bidirectional_rnn/{}"
            lanes = [stack.format(k, way) for k in range(num_layers) for way in ("fw", "bw")]
        prefix = f"{outer}/" if (outer := getattr(scope, "name", scope)) else ""
        stems = [f"{prefix}{lane}/{self._rnn_cell_name}/{part}" for lane in lanes for part in self._parts]
        found = zip(("kernel", "bias"), self.format_converter.opaque_to_tf_canonical(opaque_params))
        specs = [SaveSpec(x, "", stem + kind) for kind, tensors in found for stem, x in zip(stems, tensors)]
        super().__init__(array.identity(opaque_params), specs, name)

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Sequence[Any] | None) -> Any:
        params = self.format_converter.tf_canonical_to_opaque(restored_tensors)
        return state.assign(self._variables, params, validate_shape=False)


class CudnnLSTMSaveable(CudnnOpaqueParamsSaveable):
    _format_converter_cls, _rnn_cell_name = CudnnParamsFormatConverterLSTM, "cudnn_compatible_lstm_cell"


class CudnnGRUSaveable(CudnnOpaqueParamsSaveable):
    _format_converter_cls, _rnn_cell_name = CudnnParamsFormatConverterGRU, "cudnn_compatible_gru_cell"
    _parts = "gates/", "candidate/input_projection/", "candidate/hidden_projection/"


class CudnnRNNTanhSaveable(CudnnOpaqueParamsSaveable):
    _format_converter_cls = CudnnParamsFormatConverterTanh


class CudnnRNNReluSaveable(CudnnOpaqueParamsSaveable):
    _format_converter_cls = CudnnParamsFormatConverterRelu
