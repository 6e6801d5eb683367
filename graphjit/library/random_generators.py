"""`tf.random.experimental.Generator`: a random stream whose state is a variable, so that checkpoints hold it."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphjit.graph import Tensor, as_dtype, build, convert_to_tensor, float32, int32, int64, name_scope
from graphjit.graph.dtypes import uint64
from graphjit.library.tracking.base import AutoTrackable
from graphjit.library.variables.variable import ResourceVariable
from graphjit.ops import array
from graphjit.ops.random.basic import shape_tensor
from graphjit.ops.random.generators import PHILOX

_STATE_SIZES = {PHILOX: 3, 2: 2}  # the second is ThreeFry, which has a state but no kernels on a CPU


def _state_size(algorithm: int) -> int:
    if algorithm not in _STATE_SIZES:
        raise ValueError(f"Unsupported algorithm id: {algorithm}")
    return _STATE_SIZES[algorithm]


def _signed(words: Any) -> list[Any]:
    return [word - 2**64 if word >= 2**63 else word for word in words]


def create_rng_state(seed: Any, algorithm: int) -> np.ndarray:
    """An integer is cut into words, the lowest first. A vector that is too short gets zeros in front."""
    size = _state_size(algorithm)
    words = [seed >> 64 * k & 2**64 - 1 for k in range(size)] if isinstance(seed, int) else seed
    state = np.array(_signed(words), np.int64)[:size]
    if state.ndim != 1:
        raise ValueError(f"seed should only have one dimension, but has shape {state.shape}")
    return np.pad(state, (size - len(state), 0))


def _words(value: Any, shape: list[int]) -> Tensor:
    tensor = convert_to_tensor(_signed(value) if isinstance(value, list) else value, int64)
    tensor.shape.assert_is_compatible_with(shape)
    return tensor


def _joined(key: Any, counter: Any, algorithm: int) -> Tensor:
    return array.concat([_words(counter, [_state_size(algorithm) - 1]), _words(key, [])[None]], 0)


class Generator(AutoTrackable):
    """Its variable needs initializing like any other. Each run of a draw moves the stream on."""

    def __init__(self, copy_from: Generator | None = None, state: Any = None, alg: int | None = None) -> None:
        if copy_from is not None and state is None and alg is None:
            state, alg = copy_from.state.initialized_value(), copy_from.algorithm
        elif copy_from is not None or state is None or alg is None:
            raise ValueError("A Generator needs either copy_from, or both state and alg")
        self._state_var = ResourceVariable(_words(state, [_state_size(alg)]), dtype=int64, trainable=False)
        self._alg_var = alg

    @classmethod
    def from_state(cls, state: Any, alg: int) -> Generator:
        return cls(state=state, alg=alg)

    @classmethod
    def from_seed(cls, seed: Any, alg: int | None = None) -> Generator:
        alg = PHILOX if alg is None else alg
        return cls(state=create_rng_state(seed, alg), alg=alg)

    @classmethod
    def from_non_deterministic_state(cls, alg: int | None = None) -> Generator:
        alg = PHILOX if alg is None else alg
        return cls(state=build("NonDeterministicInts", [_state_size(alg)]), alg=alg)

    @classmethod
    def from_key_counter(cls, key: Any, counter: Any, alg: int) -> Generator:
        return cls(state=_joined(key, counter, alg), alg=alg)

    @property
    def state(self) -> ResourceVariable:
        return self._state_var

    @property
    def algorithm(self) -> int:
        return self._alg_var

    @property
    def key(self) -> Tensor:
        return self._state_var[-1]

    # These four give no op to run, so they take effect only inside a `tf.function`.

    def reset(self, state: Any) -> None:
        self._state_var.assign(_words(state, [_state_size(self.algorithm)]))

    def reset_from_seed(self, seed: Any) -> None:
        self.reset(create_rng_state(seed, self.algorithm))

    def reset_from_key_counter(self, key: Any, counter: Any) -> None:
        self.reset(_joined(key, counter, self.algorithm))

    def skip(self, delta: Any) -> None:
        build("RngSkip", self.state.handle, self.algorithm, delta)

    def _draw(self, op_type: str, shape: Any, *bounds: Tensor, **attrs: Any) -> Tensor:
        return build(op_type, self.state.handle, self.algorithm, shape_tensor(shape), *bounds, **attrs)

    def _scaled(self, op_type: str, scope: str, shape: Any, mean: Any, stddev: Any, dtype: Any) -> Tensor:
        mean, stddev = convert_to_tensor(mean, dtype, "mean"), convert_to_tensor(stddev, dtype, "stddev")
        return build("Add", self._draw(op_type, shape, dtype=dtype) * stddev, mean, name=scope)

    def normal(
        self, shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = float32, name: str | None = None
    ) -> Tensor:
        with name_scope(name, "stateful_normal", [shape, mean, stddev]) as scope:
            return self._scaled("StatefulStandardNormalV2", scope, shape, mean, stddev, dtype)

    def truncated_normal(
        self, shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = float32, name: str | None = None
    ) -> Tensor:
        with name_scope(name, "truncated_normal", [shape, mean, stddev]) as scope:
            return self._scaled("StatefulTruncatedNormal", scope, shape, mean, stddev, dtype)

    def uniform(
        self, shape: Any, minval: Any = 0, maxval: Any = None, dtype: Any = float32, name: str | None = None
    ) -> Tensor:
        dtype = as_dtype(dtype)
        if maxval is None and dtype.is_integer:
            raise ValueError(f"Must specify maxval for integer dtype {dtype.name}")
        with name_scope(name, "stateful_uniform", [shape, minval, maxval]) as scope:
            low = convert_to_tensor(minval, dtype, "min")
            high = convert_to_tensor(1 if maxval is None else maxval, dtype, "max")
            if dtype.is_integer:
                return self._draw("StatefulUniformInt", shape, low, high, name=scope)
            return build("Add", self._draw("StatefulUniform", shape, dtype=dtype) * (high - low), low, name=scope)

    def uniform_full_int(self, shape: Any, dtype: Any = uint64, name: str | None = None) -> Tensor:
        with name_scope(name, "stateful_uniform_full_int", [shape]) as scope:
            return self._draw("StatefulUniformFullInt", shape, dtype=dtype, name=scope)

    def binomial(self, shape: Any, counts: Any, probs: Any, dtype: Any = int32, name: str | None = None) -> Tensor:
        """`counts` and `probs` are scalars, or have a value for each place on the first axis."""
        with name_scope(name, "binomial", [shape, counts, probs]) as scope:
            parameters = convert_to_tensor(counts, name="counts"), convert_to_tensor(probs, name="probs")
            return self._draw("StatefulRandomBinomial", shape, *parameters, dtype=dtype, name=scope)

    def make_seeds(self, count: int = 1) -> Tensor:
        """Each column is a seed for the stateless ops."""
        keys = self.uniform_full_int([count], int64)
        return array.stack([keys, array.zeros_like(keys)])


_global: Generator | None = None


def get_global_generator() -> Generator:
    global _global
    if _global is None:
        _global = Generator.from_non_deterministic_state()
    return _global


def set_global_generator(generator: Generator) -> None:
    global _global
    _global = generator
