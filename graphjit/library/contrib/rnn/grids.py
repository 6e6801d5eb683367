"""LSTMs that run along the frequencies of each frame and through time. As in TensorFlow, `initializer` is unused.

The input's columns are cut into windows of `feature_size`, `frequency_skip` apart. Each has a state of its own.
"""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any

from graphjit.graph import Tensor
from graphjit.library.contrib.rnn.cells import sharded_matrix
from graphjit.library.recurrent import RNNCell
from graphjit.library.recurrent.cells import clipped
from graphjit.library.variables import get_variable, variable_scope
from graphjit.library.variables.initializers import Zeros
from graphjit.ops import array, math, nn

_AXES = "freq", "time"


class TimeFreqLSTMCell(RNNCell):
    """Each window's gates also see the output of the window before it."""

    def __init__(
        self, num_units: int, use_peepholes: bool = False, cell_clip: Any = None, initializer: Any = None,
        num_unit_shards: int = 1, forget_bias: float = 1.0, feature_size: Any = None, frequency_skip: Any = 1,
        reuse: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(_reuse=reuse)
        self._num_units, self._use_peepholes, self._cell_clip = num_units, use_peepholes, cell_clip
        self._shards, self._forget_bias = num_unit_shards, forget_bias
        self._feature_size, self._frequency_skip = feature_size, frequency_skip

    @property
    def output_size(self) -> Any:
        return self._num_units

    @property
    def state_size(self) -> Any:
        return 2 * self._num_units

    def _windows(self, inputs: Tensor, start: int = 0, end: int | None = None, offset: int = 0) -> list[Tensor]:
        if (depth := inputs.shape.with_rank(2)[1].value) is None:
            raise ValueError(f"{type(self).__name__} needs the last size of its input, {inputs!r}")
        size, inputs = self._feature_size, array.pad(inputs, [[0, 0], [max(-offset, 0), max(offset, 0)]])
        starts = range(start, (depth if end is None else end) - size + 1, self._frequency_skip)
        return [array.slice(inputs, [0, first + max(offset, 0)], [-1, size]) for first in starts]

    def _columns(self, state: Tensor, window: int) -> list[Tensor]:
        return [array.slice(state, [0, (2 * window + k) * self._num_units], [-1, self._num_units]) for k in (0, 1)]

    def _affine(self, suffix: str, gates: int, dtype: Any) -> tuple[Any, Any]:
        rows, width = self._feature_size + 2 * self._num_units, gates * self._num_units
        kernel = sharded_matrix(f"W{suffix}", rows, width, dtype, self._shards)
        return kernel, get_variable(f"B{suffix}", [width], dtype, Zeros())

    def call(self, inputs: Any, state: Any) -> Any:
        weights, states = self._affine("", 4, inputs.dtype), []
        of_keep, of_admit, of_emit = (
            get_variable(f"W_{gate}_diag", [self._num_units], inputs.dtype) if self._use_peepholes else 0
            for gate in "FIO"
        )
        below = array.zeros_like(state[:, : self._num_units])
        for k, window in enumerate(self._windows(inputs)):
            memory, output = self._columns(state, k)
            admit, news, keep, emit = array.split(
                nn.xw_plus_b(array.concat([window, output, below], 1), *weights), 4, 1
            )
            keep, admit = (
                math.sigmoid(keep + self._forget_bias + of_keep * memory),
                math.sigmoid(admit + of_admit * memory),
            )
            memory = clipped(keep * memory + admit * math.tanh(news), self._cell_clip)
            below = math.sigmoid(emit + of_emit * memory) * math.tanh(memory)
            states += [memory, below]
        return array.concat(states[1::2], 1), array.concat(states, 1)


class GridLSTMCell(TimeFreqLSTMCell):
    """Two LSTMs, one through time and one along the windows. Each block of frequencies has weights of its own."""

    _directions: tuple[str, ...] = ("",)

    def __init__(
        self, num_units: int, use_peepholes: bool = False, share_time_frequency_weights: bool = False,
        cell_clip: Any = None, initializer: Any = None, num_unit_shards: int = 1, forget_bias: float = 1.0,
        feature_size: Any = None, frequency_skip: Any = None, num_frequency_blocks: Any = None,
        start_freqindex_list: Any = None, end_freqindex_list: Any = None, couple_input_forget_gates: bool = False,
        state_is_tuple: bool = True, reuse: Any = None,
    ) -> None:  # fmt: skip
        options = cell_clip, initializer, num_unit_shards, forget_bias, feature_size, frequency_skip, reuse
        super().__init__(num_units, use_peepholes, *options)
        if num_frequency_blocks is None:
            raise ValueError("Must specify num_frequency_blocks, the number of windows in each block")
        self._blocks = list(
            zip(start_freqindex_list or [0], end_freqindex_list or [None], num_frequency_blocks, strict=True)
        )
        self._shares, self._gates = share_time_frequency_weights, "IO" if couple_input_forget_gates else "FIO"
        self._names = [
            f"{direction}state_f{k:02}_b{block:02}_{part}"
            for direction in self._directions
            for block, count in enumerate(num_frequency_blocks)
            for k in range(count)
            for part in "cm"
        ]
        kind = type(self).__name__.removesuffix("Cell") + "StateTuple"
        self.state_tuple_type: Any = collections.namedtuple(kind, self._names) if state_is_tuple else None

    @property
    def output_size(self) -> Any:
        return self._num_units * len(self._names)

    @property
    def state_size(self) -> Any:
        if self.state_tuple_type is None:
            return self.output_size
        return self.state_tuple_type(*[self._num_units] * len(self._names))

    def _weights(self, block: int, dtype: Any) -> list[tuple[Any, dict[str, list[Any]]]]:
        """For frequency and for time: the kernel and the bias, and each gate's peepholes on the two memories."""
        axes = _AXES[: 1 if self._shares else 2]
        affines = [self._affine(f"_{axis[0]}_{block}", len(self._gates) + 1, dtype) for axis in axes]
        peepholes = [
            {gate: [get_variable(f"W_{gate}_diag_{axis}{seen}_{block}", [self._num_units], dtype) for seen in "ft"]
             for gate in self._gates * self._use_peepholes}
            for axis in axes
        ]  # fmt: skip
        return list(zip(affines, peepholes)) * (2 // len(axes))

    def _step(self, joined: Tensor, memories: Sequence[Tensor], weights: Any) -> tuple[list[Tensor], list[Tensor]]:
        """The new memories and the outputs, for frequency and for time."""

        def gate(x: Tensor, peepholes: Any, seen: Sequence[Tensor]) -> Tensor:
            return math.sigmoid(x + peepholes[0] * seen[0] + peepholes[1] * seen[1] if peepholes else x)

        updated, emits = [], []
        for memory, (affine, peepholes) in zip(memories, weights):
            admit, news, *keep, emit = array.split(nn.xw_plus_b(joined, *affine), len(self._gates) + 1, 1)
            admit = gate(admit, peepholes.get("I"), memories)
            kept = gate(keep[0] + self._forget_bias, peepholes.get("F"), memories) if keep else 1 - admit
            updated.append(clipped(kept * memory + admit * math.tanh(news), self._cell_clip))
            emits.append((emit, peepholes.get("O")))
        return updated, [gate(*emit, updated) * math.tanh(memory) for emit, memory in zip(emits, updated)]

    def _sweep(self, inputs: Tensor, state: Any, direction: str, offset: int = 0) -> tuple[list[Tensor], list[Tensor]]:
        outputs, states = [], []
        for block, (start, end, count) in enumerate(self._blocks):
            windows = self._windows(inputs, start, end, offset)[:: -1 if direction == "bwd_" else 1]
            if len(windows) != count:
                raise ValueError(f"Invalid num_frequency_blocks: it has {count}, but the input gives {len(windows)}")
            weights = self._weights(block, inputs.dtype)
            lower_memory = below = array.zeros([array.shape(inputs)[0], self._num_units], inputs.dtype)
            for k, window in enumerate(windows):
                if self.state_tuple_type is None:
                    memory, output = self._columns(state, k)
                else:
                    memory, output = (getattr(state, f"{direction}state_f{k:02}_b{block:02}_{part}") for part in "cm")
                joined = array.concat([window, output, below], 1)
                (lower_memory, memory), (below, output) = self._step(joined, (lower_memory, memory), weights)
                outputs += [output, below]
                states += [memory, output]
        return outputs, states

    def call(self, inputs: Any, state: Any) -> Any:
        outputs, states = self._sweep(inputs, state, "")
        return array.concat(outputs, 1), self.state_tuple_type(*states) if self.state_tuple_type else array.concat(
            states, 1
        )


class BidirectionalGridLSTMCell(GridLSTMCell):
    """GridLSTMCell up the frequencies and down them. Going down, the windows start `backward_slice_offset` later."""

    _directions = "fwd_", "bwd_"

    def __init__(
        self, num_units: int, use_peepholes: bool = False, share_time_frequency_weights: bool = False,
        cell_clip: Any = None, initializer: Any = None, num_unit_shards: int = 1, forget_bias: float = 1.0,
        feature_size: Any = None, frequency_skip: Any = None, num_frequency_blocks: Any = None,
        start_freqindex_list: Any = None, end_freqindex_list: Any = None, couple_input_forget_gates: bool = False,
        backward_slice_offset: int = 0, reuse: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(
            num_units, use_peepholes, share_time_frequency_weights, cell_clip, initializer, num_unit_shards,
            forget_bias, feature_size, frequency_skip, num_frequency_blocks, start_freqindex_list, end_freqindex_list,
            couple_input_forget_gates, True, reuse,
        )  # fmt: skip
        self._backward_slice_offset = int(backward_slice_offset)

    def call(self, inputs: Any, state: Any) -> Any:
        with variable_scope("fwd"):
            outputs, states = self._sweep(inputs, state, "fwd_")
        with variable_scope("bwd"):
            more_outputs, more_states = self._sweep(inputs, state, "bwd_", self._backward_slice_offset)
        return array.concat(outputs + more_outputs, 1), self.state_tuple_type(*states, *more_states)
