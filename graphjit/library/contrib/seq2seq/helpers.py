"""Helpers: how a BasicDecoder picks ids from its outputs, what it takes in next, and when a sequence is finished."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from graphjit.graph import SCALAR, Tensor, as_shape, convert_to_tensor, int32, name_scope
from graphjit.library.control_flow import TensorArray, cond
from graphjit.library.distributions.discrete import Bernoulli, Categorical
from graphjit.library.recurrent.steps import transpose_batch_time
from graphjit.ops import array, math, nn
from graphjit.ops.random import multinomial, random_uniform
from graphjit.util import nest


def sized(value: Any, rank: int, name: str, dtype: Any = None) -> Tensor:
    """`value` as a tensor, which must be known to have that rank."""
    tensor = convert_to_tensor(value, dtype, name)
    if tensor.shape.rank != rank:
        raise ValueError(f"{name} must be a {'vector' if rank else 'scalar'}, but has shape {tensor.shape}")
    return tensor


def embedder(embedding: Any) -> Callable[[Any], Any]:
    return embedding if callable(embedding) else functools.partial(nn.embedding_lookup, embedding)


def _unstack_ta(steps: Tensor) -> TensorArray:
    return TensorArray(steps.dtype, array.shape(steps)[0], element_shape=steps.shape[1:]).unstack(steps)


def _time_first(sequences: Any, time_major: bool) -> Any:
    return nest.map_structure(convert_to_tensor if time_major else transpose_batch_time, sequences)


def _draw_ids(logits: Tensor, seed: int | None) -> Tensor:
    return multinomial(logits, 1, seed, output_dtype=int32)[:, 0]


def _probability(value: Any) -> Tensor:
    probability = convert_to_tensor(value, name="sampling_probability")
    if probability.shape.rank not in (0, 1):
        raise ValueError(f"sampling_probability must be a scalar or a vector, but has shape {probability.shape}")
    return probability


def _toss(probability: Tensor, count: Any, seed: int | None) -> Tensor:
    return random_uniform([count], dtype=probability.dtype.base_dtype, seed=seed) < probability


def _replace_rows(chosen: Tensor, inputs: Tensor, function: Callable[[Tensor], Tensor], sources: Tensor) -> Tensor:
    """`inputs`, with `function(sources)` in the chosen rows. The function sees only those."""
    rows = math.cast(array.where(chosen), int32)
    replacements = array.scatter_nd(rows, function(array.gather(sources, rows[:, 0])), array.shape(inputs))
    return array.where(chosen, replacements, inputs)


class Helper:
    """A subclass has `batch_size`, `sample_ids_shape` and `sample_ids_dtype`, and these three methods."""

    batch_size: Any
    sample_ids_shape: Any
    sample_ids_dtype: Any

    def initialize(self, name: str | None = None) -> Any:
        """`(finished, inputs)` before the first step."""
        raise NotImplementedError

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        raise NotImplementedError

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        """`(finished, next_inputs, next_state)`."""
        raise NotImplementedError


class _BuiltIn(Helper):
    """Unless a subclass says otherwise, it picks the id of the largest output."""

    _batch_size: Any = None
    _sample_ids_shape, _sample_ids_dtype = SCALAR, int32
    sample_ids_shape = property(lambda self: self._sample_ids_shape)
    sample_ids_dtype = property(lambda self: self._sample_ids_dtype)

    @property
    def batch_size(self) -> Any:
        if self._batch_size is None:
            raise ValueError("The helper does not know its batch size until it is initialized")
        return self._batch_size

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        if not isinstance(outputs, Tensor):
            raise TypeError(f"{type(self).__name__} needs one tensor of outputs, not {outputs!r}")
        return math.argmax(outputs, -1, output_type=int32)


class CustomHelper(_BuiltIn):
    """A helper made of three functions."""

    def __init__(
        self, initialize_fn: Any, sample_fn: Any, next_inputs_fn: Any, sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:  # fmt: skip
        self._initialize_fn, self._sample_fn, self._next_inputs_fn = initialize_fn, sample_fn, next_inputs_fn
        self._sample_ids_shape, self._sample_ids_dtype = as_shape(sample_ids_shape or []), sample_ids_dtype or int32

    def initialize(self, name: str | None = None) -> Any:
        finished, inputs = self._initialize_fn()
        self._batch_size = array.size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class TrainingHelper(_BuiltIn):
    """Feeds the given inputs, whatever the outputs are."""

    def __init__(self, inputs: Any, sequence_length: Any, time_major: bool = False, name: str | None = None) -> None:
        with name_scope(name, "TrainingHelper", [*nest.flatten(inputs), sequence_length]):
            self._inputs = convert_to_tensor(inputs, name="inputs")
            steps = _time_first(self._inputs, time_major)
            self._input_tas, self._zero_inputs = _unstack_ta(steps), array.zeros_like(steps[0])
            self._sequence_length = sized(sequence_length, 1, "sequence_length")
            self._batch_size = array.size(self._sequence_length)

    inputs = property(lambda self: self._inputs)
    sequence_length = property(lambda self: self._sequence_length)

    def _at(self, time: Any) -> tuple[Tensor, Tensor]:
        finished = self._sequence_length <= time
        return finished, cond(math.reduce_all(finished), lambda: self._zero_inputs, lambda: self._input_tas.read(time))

    def initialize(self, name: str | None = None) -> Any:
        with name_scope(name, "TrainingHelperInitialize"):
            return self._at(0)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None) -> Any:
        with name_scope(name, "TrainingHelperNextInputs"):
            return *self._at(time + 1), state


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """With `sampling_probability`, feeds the embedding of an id drawn from the outputs. Elsewhere the id is -1."""

    def __init__(
        self, inputs: Any, sequence_length: Any, embedding: Any, sampling_probability: Any, time_major: bool = False,
        seed: int | None = None, scheduling_seed: int | None = None, name: str | None = None,
    ) -> None:  # fmt: skip
        super().__init__(inputs, sequence_length, time_major, name)
        self._embedding_fn, self._sampling_probability = embedder(embedding), _probability(sampling_probability)
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        chosen = _toss(self._sampling_probability, self.batch_size, self._scheduling_seed)
        return array.where(chosen, _draw_ids(outputs, self._seed), array.fill([self.batch_size], -1))

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None) -> Any:
        finished, given, state = super().next_inputs(time, outputs, state, name=name)
        return finished, _replace_rows(sample_ids >= 0, given, self._embedding_fn, sample_ids), state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """With `sampling_probability`, feeds the outputs themselves, through `next_inputs_fn`. The id is 1 if it does."""

    def __init__(
        self, inputs: Any, sequence_length: Any, sampling_probability: Any, time_major: bool = False,
        seed: int | None = None, next_inputs_fn: Any = None, auxiliary_inputs: Any = None, name: str | None = None,
    ) -> None:  # fmt: skip
        self._auxiliary_depth = None
        if auxiliary_inputs is not None:
            auxiliary_inputs = convert_to_tensor(auxiliary_inputs)
            inputs = array.concat([inputs, auxiliary_inputs], -1)
            self._auxiliary_depth = auxiliary_inputs.shape[-1].value or array.shape(auxiliary_inputs)[-1]
        super().__init__(inputs, sequence_length, time_major, name)
        self._sampling_probability, self._seed = _probability(sampling_probability), seed
        self._next_inputs_fn = next_inputs_fn or array.identity

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        return math.cast(_toss(self._sampling_probability, self.batch_size, self._seed), int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None) -> Any:
        finished, given, state = super().next_inputs(time, outputs, state, name=name)
        depth = self._auxiliary_depth
        own, rest = (given, []) if depth is None else (given[..., :-depth], [given[..., -depth:]])
        inputs = array.concat([_replace_rows(sample_ids > 0, own, self._next_inputs_fn, outputs), *rest], -1)
        inputs.set_shape(given.shape)
        return finished, inputs, state


class GreedyEmbeddingHelper(_BuiltIn):
    """Feeds the embedding of the likeliest id, until that is `end_token`."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn, self._start_tokens = embedder(embedding), sized(start_tokens, 1, "start_tokens", int32)
        self._end_token, self._batch_size = sized(end_token, 0, "end_token", int32), array.size(self._start_tokens)
        self._start_inputs = self._embedding_fn(self._start_tokens)

    def initialize(self, name: str | None = None) -> Any:
        return array.fill([self._batch_size], False), self._start_inputs

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        finished = math.equal(sample_ids, self._end_token)
        inputs = cond(math.reduce_all(finished), lambda: self._start_inputs, lambda: self._embedding_fn(sample_ids))
        return finished, inputs, state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Draws each id from `softmax(outputs / softmax_temperature)`."""

    def __init__(
        self, embedding: Any, start_tokens: Any, end_token: Any, softmax_temperature: Any = None,
        seed: int | None = None,
    ) -> None:  # fmt: skip
        super().__init__(embedding, start_tokens, end_token)
        self._softmax_temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        temperature = self._softmax_temperature
        return _draw_ids(outputs if temperature is None else outputs / temperature, self._seed)


class InferenceHelper(_BuiltIn):
    """Feeds `next_inputs_fn(sample_fn(outputs))`, until `end_fn` of the sample is true."""

    def __init__(
        self, sample_fn: Any, sample_shape: Any, sample_dtype: Any, start_inputs: Any, end_fn: Any,
        next_inputs_fn: Any = None,
    ) -> None:  # fmt: skip
        self._sample_fn, self._end_fn, self._next_inputs_fn = sample_fn, end_fn, next_inputs_fn
        self._sample_ids_shape, self._sample_ids_dtype = as_shape(sample_shape), sample_dtype
        self._start_inputs = convert_to_tensor(start_inputs, name="start_inputs")
        self._batch_size = array.shape(self._start_inputs)[0]

    def initialize(self, name: str | None = None) -> Any:
        return array.fill([self._batch_size], False), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        return self._sample_fn(outputs)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        inputs = sample_ids if self._next_inputs_fn is None else self._next_inputs_fn(sample_ids)
        return self._end_fn(sample_ids), inputs, state


def bernoulli_sample(
    probs: Any = None, logits: Any = None, dtype: Any = int32, sample_shape: Any = (), seed: int | None = None
) -> Tensor:
    return Bernoulli(logits if probs is None else None, probs, dtype).sample(sample_shape, seed)


def categorical_sample(logits: Any, dtype: Any = int32, sample_shape: Any = (), seed: int | None = None) -> Tensor:
    return Categorical(logits, dtype=dtype).sample(sample_shape, seed)
