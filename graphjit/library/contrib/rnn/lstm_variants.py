"""LSTMs with normalisation, groups or a time gate, and the intersection RNN. Their first call makes their variables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.contrib.rnn.cells import NormalizingCell
from graphjit.library.recurrent import LSTMStateTuple, RNNCell
from graphjit.library.recurrent.cells import UnitCell, clipped
from graphjit.library.recurrent.linear import linear
from graphjit.library.variables import get_variable, get_variable_scope, variable_scope
from graphjit.library.variables.initializers import Constant, RandomUniform, Zeros
from graphjit.ops import array, math, nn
from graphjit.ops.random import random_uniform


def _in_scope(name: str, inputs: Any, size: int, has_bias: bool = True) -> Tensor:
    with variable_scope(name):
        return linear(inputs, size, has_bias)


class LayerNormLSTMCell(NormalizingCell):
    """LSTMCell that may normalise each gate and its memory. It then has a bias variable, but does not add it."""

    def __init__(
        self, num_units: int, use_peepholes: bool = False, cell_clip: Any = None, initializer: Any = None,
        num_proj: int | None = None, proj_clip: Any = None, forget_bias: float = 1.0, activation: Any = None,
        layer_norm: bool = False, norm_gain: float = 1.0, norm_shift: float = 0.0, reuse: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, None, None)
        self._use_peepholes, self._cell_clip, self._initializer = use_peepholes, cell_clip, initializer
        self._num_proj, self._proj_clip, self._forget_bias = num_proj, proj_clip, forget_bias
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift

    def _product(self, parts: Sequence[Tensor], size: int) -> Tensor:
        return linear(parts, size, False)

    def call(self, inputs: Any, state: Any) -> Any:
        (memory, output), units = state, self._num_units
        with variable_scope(get_variable_scope(), initializer=self._initializer):
            sums, bias = (
                self._product([inputs, output], 4 * units),
                get_variable("bias", [4 * units], inputs.dtype, Zeros()),
            )
            gates = array.split(sums if self._layer_norm else nn.bias_add(sums, bias), 4, 1)
            admit, news, keep, emit = map(self._norm, gates, ("input", "transform", "forget", "output"))
            if self._use_peepholes:
                of_keep, of_admit, of_emit = (get_variable(f"w_{gate}_diag", [units], inputs.dtype) for gate in "fio")
                keep, admit = keep + of_keep * memory, admit + of_admit * memory
            memory = math.sigmoid(keep + self._forget_bias) * memory + math.sigmoid(admit) * self._activation(news)
            memory = clipped(self._norm(memory, "state"), self._cell_clip)
            output = math.sigmoid(emit + of_emit * memory if self._use_peepholes else emit) * self._activation(memory)
            if self._num_proj is not None:
                with variable_scope("projection"):
                    output = clipped(self._product([output], self._num_proj), self._proj_clip)
        return output, LSTMStateTuple(memory, output)


class WeightNormLSTMCell(LayerNormLSTMCell):
    """LSTMCell in which each column of the input's weights, and of the state's, has a learned length."""

    def __init__(
        self, num_units: int, norm: bool = True, use_peepholes: bool = False, cell_clip: Any = None,
        initializer: Any = None, num_proj: int | None = None, proj_clip: Any = None, forget_bias: float = 1,
        activation: Any = None, reuse: Any = None,
    ) -> None:  # fmt: skip
        options = use_peepholes, cell_clip, initializer, num_proj, proj_clip, forget_bias, activation
        super().__init__(num_units, *options, reuse=reuse)
        self._normalizes_weights = norm

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        return super().__call__(inputs, state, self._scope or "wn_lstm_cell")

    def call(self, inputs: Any, state: Any) -> Any:
        with variable_scope("wn_lstm_cell"):  # TensorFlow's checkpoints have this name twice
            return super().call(inputs, state)

    def _product(self, parts: Sequence[Tensor], size: int) -> Tensor:
        if not self._normalizes_weights:
            return linear(parts, size, False)
        depths, dtype = [int(x.shape[1]) for x in parts], parts[0].dtype
        blocks = enumerate(array.split(get_variable("kernel", [sum(depths), size], dtype), depths))
        kernel = [math.l2_normalize(block, 0) * get_variable(f"norm_{k}", [size], dtype) for k, block in blocks]
        return math.matmul(array.concat(parts, 1), array.concat(kernel, 0))


class GLSTMCell(NormalizingCell):
    """An LSTM whose input, units and output are cut into groups, each with a kernel of its own."""

    def __init__(
        self, num_units: int, initializer: Any = None, num_proj: int | None = None, number_of_groups: int = 1,
        forget_bias: float = 1.0, activation: Any = math.tanh, reuse: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(num_units, activation, reuse, None, None)
        self._initializer, self._num_proj, self._forget_bias = initializer, num_proj, forget_bias
        self._number_of_groups = number_of_groups
        for what, size in ("num_units", num_units), ("num_proj", num_proj or 0):
            if size % number_of_groups:
                raise ValueError(f"{what} must be divisible by number_of_groups, {number_of_groups}, but is {size}")

    def call(self, inputs: Any, state: Any) -> Any:
        (memory, output), units, count = state, self._num_units, self._number_of_groups
        if (depth := inputs.shape[1].value) is None:
            raise ValueError(f"The input size must be statically known, but the input is {inputs!r}")
        if depth % count:
            raise ValueError(f"The input size ({depth}) must be divisible by number_of_groups ({count})")
        with variable_scope(get_variable_scope(), initializer=self._initializer):
            pairs = enumerate(zip(array.split(inputs, count, 1), array.split(output, count, 1)))
            groups = [array.split(_in_scope(f"group{k}", pair, 4 * units // count, False), 4, 1) for k, pair in pairs]
            admit, news, keep, emit = (
                nn.bias_add(array.concat(parts, 1), get_variable(f"bias_{gate}", [units], inputs.dtype, Zeros()))
                for gate, parts in zip("ijfo", zip(*groups))
            )
        memory = math.sigmoid(keep + self._forget_bias) * memory + math.sigmoid(admit) * math.tanh(news)
        output = math.sigmoid(emit) * self._activation(memory)
        if self._num_proj is not None:
            output = _in_scope("projection", output, self._num_proj, False)
        return output, LSTMStateTuple(memory, output)


class PhasedLSTMCell(NormalizingCell):
    """An LSTM whose units each update in a part of their own period. Its input is a pair: (times, features)."""

    def __init__(
        self, num_units: int, use_peepholes: bool = False, leak: float = 0.001, ratio_on: float = 0.1,
        trainable_ratio_on: bool = True, period_init_min: float = 1.0, period_init_max: float = 1000.0,
        reuse: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(num_units, None, reuse, None, None)
        self.input_spec, self._use_peepholes, self._leak = None, use_peepholes, leak
        self._ratio_on, self._trainable_ratio_on = ratio_on, trainable_ratio_on
        self._period_range = period_init_min, period_init_max

    def _openness(self, time: Tensor) -> Tensor:
        """It rises from 0 to 1 and falls back while the unit is on, and otherwise only leaks."""

        def periods(shape: Any, dtype: Any, partition_info: Any = None) -> Tensor:
            low, high = map(math.log, self._period_range)
            return math.exp(random_uniform(shape, low, high, dtype))

        shape = [self._num_units]
        period = get_variable("period", shape, initializer=periods)
        phase = get_variable("phase", shape, initializer=RandomUniform(0.0, period.initial_value))
        on = get_variable("ratio_on", shape, initializer=Constant(self._ratio_on), trainable=self._trainable_ratio_on)
        elapsed, length = time - math.cast(phase, time.dtype), math.cast(period, time.dtype)
        progress = math.cast(
            (elapsed + array.stop_gradient(elapsed % length - elapsed)) / length, period.dtype.base_dtype
        )
        rising = 2 * progress / on
        return array.where(progress < on / 2, rising, array.where(progress < on, 2 - rising, self._leak * progress))

    def call(self, inputs: Any, state: Any) -> Any:
        (time, x), (memory, output), units = inputs, state, self._num_units
        gates = _in_scope("mask_gates", [x, output, *[memory] * self._use_peepholes], 2 * units)
        admit, keep = array.split(math.sigmoid(gates), 2, 1)
        updated = memory * keep + admit * math.tanh(_in_scope("new_input", [x, output], units))
        emit = math.sigmoid(_in_scope("output_gate", [x, output, *[updated] * self._use_peepholes], units))
        shown, share = math.tanh(updated) * emit, self._openness(time)
        output = share * shown + (1 - share) * output
        return output, LSTMStateTuple(share * updated + (1 - share) * memory, output)


class IntersectionRNNCell(UnitCell):
    """One gate carries the state through time, and another carries the input through depth."""

    __call__ = RNNCell.__call__  # type: ignore[assignment]

    def __init__(
        self, num_units: int, num_in_proj: int | None = None, initializer: Any = None, forget_bias: float = 1.0,
        y_activation: Any = nn.relu, reuse: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(num_units, y_activation, reuse, None, None)
        self._projects, self._initializer, self._forget_bias = bool(num_in_proj), initializer, forget_bias

    def call(self, inputs: Any, state: Any) -> Any:
        units = self._num_units
        with variable_scope(get_variable_scope(), initializer=self._initializer):
            if self._input_depth(inputs.shape) != units:
                if not self._projects:
                    raise ValueError(
                        f"Must have input size == output size for Intersection RNN: set num_in_proj={units}"
                    )
                inputs = _in_scope("in_projection", inputs, units)
            keep, news, carry, changed = array.split(linear([inputs, state], 4 * units, True), 4, 1)
        keep, carry = math.sigmoid(keep + self._forget_bias), math.sigmoid(carry + self._forget_bias)
        return carry * inputs + (1 - carry) * self._activation(changed), keep * state + (1 - keep) * math.tanh(news)
