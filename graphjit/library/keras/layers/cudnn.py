"""Keras' layers over cuDNN's LSTM and GRU. Their weights are laid out as Keras hands them to cuDNN."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from graphjit.graph import Tensor, TensorShape, as_shape, build
from graphjit.library.keras.engine import configs
from graphjit.library.keras.layers.recurrent import RNN
from graphjit.ops import array
from graphjit.util import nest

_ROLES = "kernel", "recurrent", "bias"


class _CuDNNRNN(RNN):
    _mode: str
    _gate_order: tuple[int, ...]  # Keras' gate for each of cuDNN's
    bias_initializer: Any

    def __init__(self, units: int, state_size: Any, weight_options: list[Any], *flags: bool, **kwargs: Any) -> None:
        # RNN asks a cell for its sizes and builds it; `call` below does the rest.
        super().__init__(SimpleNamespace(call=None, state_size=state_size), *flags, **kwargs)
        self.units, self.supports_masking = units, False
        for k, role in enumerate(_ROLES):
            self._configure_weight(role, *weight_options[k :: len(_ROLES)])

    def get_config(self) -> dict[str, Any]:
        flags = "return_sequences", "return_state", "go_backwards", "stateful", "time_major"
        own = configs.entries(self, "units", "activity_regularizer", *flags) | configs.weight_entries(self, *_ROLES)
        return super(RNN, self).get_config() | own

    def _initial_bias(self) -> Any:
        return self.bias_initializer

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        has_states = isinstance(input_shape, list) and isinstance(input_shape[0], list | tuple | TensorShape)
        depth, width = as_shape(input_shape[0] if has_states else input_shape)[-1], len(self._gate_order) * self.units
        self.kernel = self._add_configured("kernel", [depth, width])
        self.recurrent_kernel = self._add_configured("recurrent_kernel", [self.units, width], "recurrent")
        self.bias = self._add_configured("bias", [2 * width], initializer=self._initial_bias())

    def get_losses_for(self, inputs: Any = None) -> list[Any]:
        return super().get_losses_for(inputs)

    def _params(self) -> Tensor:
        """Each gate's columns are flattened as they are. cuDNN then reads them as [units, inputs]."""
        pieces = []
        for x in (self.kernel, self.recurrent_kernel, *array.split(self.bias, 2)):
            gates = array.split(x, len(self._gate_order), -1)
            pieces += [array.reshape(gates[k], [-1]) for k in self._gate_order]
        return array.concat(pieces, 0)

    def call(
        self, inputs: Any, mask: Any = None, training: Any = None, initial_state: Any = None, constants: Any = None
    ) -> Any:
        if nest.flatten(mask)[0] is not None or constants:
            raise ValueError(f"Masking is not supported for CuDNN RNNs, and nor are constants, in layer {self.name}")
        inputs, states, _ = self._split(inputs, initial_state, None)
        states = states or self._keras_states or self.get_initial_state(inputs)
        if len(states) != len(self.states):
            raise ValueError(f"Layer {self.name} has {len(self.states)} states, but was given {len(states)}")
        x = inputs if self.time_major else array.transpose(inputs, [1, 0, 2])
        x = array.reverse(x, [0]) if self.go_backwards else x
        h, c = [*[array.expand_dims(state, 0) for state in states], 0][:2]
        outputs, *last = build("CudnnRNN", x, h, c, self._params(), rnn_mode=self._mode)[: 1 + len(states)]
        outputs.set_shape([None, None, self.units])
        last = [state[0] for state in last]
        self.add_update([variable.assign(state) for variable, state in zip(self._keras_states, last)], inputs)
        if not self.return_sequences:
            outputs = outputs[-1]
        elif not self.time_major:
            outputs = array.transpose(outputs, [1, 0, 2])
        return [outputs, *last] if self.return_state else outputs


class CuDNNGRU(_CuDNNRNN):
    _mode, _gate_order = "gru", (1, 0, 2)

    def __init__(
        self, units: int, kernel_initializer: Any = "glorot_uniform", recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros", kernel_regularizer: Any = None, recurrent_regularizer: Any = None,
        bias_regularizer: Any = None, activity_regularizer: Any = None, kernel_constraint: Any = None,
        recurrent_constraint: Any = None, bias_constraint: Any = None, return_sequences: bool = False,
        return_state: bool = False, go_backwards: bool = False, stateful: bool = False, **kwargs: Any,
    ) -> None:  # fmt: skip
        options = [
            kernel_initializer, recurrent_initializer, bias_initializer, kernel_regularizer, recurrent_regularizer,
            bias_regularizer, kernel_constraint, recurrent_constraint, bias_constraint,
        ]  # fmt: skip
        flags = return_sequences, return_state, go_backwards, stateful
        super().__init__(units, units, options, *flags, activity_regularizer=activity_regularizer, **kwargs)


class CuDNNLSTM(_CuDNNRNN):
    _mode, _gate_order = "lstm", (0, 1, 2, 3)

    def __init__(
        self, units: int, kernel_initializer: Any = "glorot_uniform", recurrent_initializer: Any = "orthogonal",
        bias_initializer: Any = "zeros", unit_forget_bias: bool = True, kernel_regularizer: Any = None,
        recurrent_regularizer: Any = None, bias_regularizer: Any = None, activity_regularizer: Any = None,
        kernel_constraint: Any = None, recurrent_constraint: Any = None, bias_constraint: Any = None,
        return_sequences: bool = False, return_state: bool = False, go_backwards: bool = False, stateful: bool = False,
        **kwargs: Any,
    ) -> None:  # fmt: skip
        options = [
            kernel_initializer, recurrent_initializer, bias_initializer, kernel_regularizer, recurrent_regularizer,
            bias_regularizer, kernel_constraint, recurrent_constraint, bias_constraint,
        ]  # fmt: skip
        flags = return_sequences, return_state, go_backwards, stateful
        super().__init__(units, [units, units], options, *flags, activity_regularizer=activity_regularizer, **kwargs)
        self.unit_forget_bias = unit_forget_bias

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"unit_forget_bias": self.unit_forget_bias}

    def _initial_bias(self) -> Any:
        def open_to_memory(shape: Any, dtype: Any) -> Tensor:
            make, n = self.bias_initializer, self.units
            return array.concat([make([5 * n], dtype=dtype), array.ones([n], dtype), make([2 * n], dtype=dtype)], 0)

        return open_to_memory if self.unit_forget_bias else self.bias_initializer
