"""Attention over a memory of shape [batch, time, depth]: mechanisms that score it, and the cell that uses them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphjit.graph import SCALAR, Tensor, control_dependencies, convert_to_tensor, float32, int32, name_scope
from graphjit.library.control_flow import TensorArray
from graphjit.library.layers.core import Dense
from graphjit.library.recurrent.base import RNNCell, assert_like_rnncell, zero_tensors
from graphjit.library.recurrent.steps import size_along
from graphjit.library.variables import get_variable, variable_scope
from graphjit.library.variables.initializers import Constant, Ones, Zeros
from graphjit.ops import array, control, math, nn
from graphjit.util import nest


def hardmax(logits: Any, name: str | None = None) -> Tensor:
    """A one at the first largest value along the last axis, and zeros elsewhere."""
    with name_scope(name, "Hardmax", [logits]):
        logits = convert_to_tensor(logits, name="logits")
        depth = logits.shape[-1].value or array.shape(logits)[-1]
        return array.one_hot(math.argmax(logits, -1), depth, dtype=logits.dtype)


class AttentionMechanism:
    """Called with a query and its last state, it gives the alignments and its new state."""

    alignments_size: Any
    state_size: Any


class _BaseAttentionMechanism(AttentionMechanism):
    """Holds the memory as `values`, zero past each length, and as `keys`. Programs subclass it under this name."""

    def __init__(
        self, query_layer: Any, memory: Any, probability_fn: Any, memory_sequence_length: Any = None,
        memory_layer: Any = None, check_inner_dims_defined: bool = True, score_mask_value: Any = None,
        custom_key_value_fn: Any = None, name: str | None = None,
    ) -> None:  # fmt: skip
        if not callable(probability_fn):
            raise TypeError(f"probability_fn must be callable, not {probability_fn!r}")
        self._query_layer, self._memory_layer, self._given_probability_fn = query_layer, memory_layer, probability_fn
        self._score_mask_value, self._mask = -np.inf if score_mask_value is None else score_mask_value, None
        with name_scope(name, "BaseAttentionMechanismInit", [memory]):
            values = convert_to_tensor(memory, name="memory")
            self.dtype = getattr(memory_layer, "dtype", None) or values.dtype.base_dtype.name
            if check_inner_dims_defined and not values.shape[2:].is_fully_defined():
                raise ValueError(f"All sizes of the memory but those of the batch and time must be known: {values!r}")
            if memory_sequence_length is not None:
                lengths = convert_to_tensor(memory_sequence_length, name="memory_sequence_length")
                self._mask = array.sequence_mask(lengths, array.shape(values)[1])
                # This takes as many ops as in TensorFlow, on which the memory layer's seeded weights depend.
                factors, ones = math.cast(self._mask, values.dtype), array.fill([len(values.shape) - 2], 1)
                values = values * array.reshape(factors, array.concat([array.shape(factors), ones], 0))
            self._keys, self._values = memory_layer(values) if memory_layer else values, values
            if self._mask is not None:
                with values.graph.counted_as(0):  # TensorFlow checks at each call instead
                    check = control.assert_positive(lengths, message="Every memory_sequence_length must be positive")
                    self._mask = control.with_dependencies([check], self._mask)
            if custom_key_value_fn is not None:
                self._keys, self._values = custom_key_value_fn(self._keys, self._values)
            self._batch_size, self._alignments_size = size_along([self._keys], 0), size_along([self._keys], 1)

    memory_layer = property(lambda self: self._memory_layer)
    query_layer = property(lambda self: self._query_layer)
    values = property(lambda self: self._values)
    keys = property(lambda self: self._keys)
    batch_size = property(lambda self: self._batch_size)
    alignments_size = property(lambda self: self._alignments_size)
    state_size = property(lambda self: self._alignments_size)

    def _probability_fn(self, score: Tensor, previous: Any) -> Tensor:
        if self._mask is not None:
            score = array.where(self._mask, score, self._score_mask_value * array.ones_like(score))
        return self._given_probability_fn(score, previous)

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Tensor:
        return zero_tensors(self._alignments_size, batch_size, dtype)

    def initial_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.initial_alignments(batch_size, dtype)


def _of_scores_alone(probability_fn: Callable[[Any], Any] | None) -> Callable[[Any, Any], Any]:
    return lambda score, _: (probability_fn or nn.softmax)(score)


def _luong_score(query: Tensor, keys: Tensor, scale: Any) -> Tensor:
    if not query.shape[-1].is_compatible_with(keys.shape[-1]):
        raise ValueError(f"Luong attention needs num_units, {keys.shape[-1]}, to be the depth of the query, {query!r}")
    score = math.reduce_sum(array.expand_dims(query, 1) * keys, 2)
    return score if scale is None else scale * score


def _bahdanau_score(
    processed_query: Tensor, keys: Tensor, attention_v: Any, attention_g: Any = None, attention_b: Any = None
) -> Tensor:
    mixed = keys + array.expand_dims(processed_query, 1)
    if attention_g is not None and attention_b is not None:
        attention_v = attention_g * attention_v * math.rsqrt(math.reduce_sum(math.square(attention_v)))
        mixed += attention_b
    return math.reduce_sum(attention_v * math.tanh(mixed), 2)


def product_score(query: Tensor, keys: Tensor, scale: bool) -> Tensor:
    """Luong's score, with its variable in the current scope."""
    return _luong_score(query, keys, get_variable("attention_g", (), query.dtype, Ones()) if scale else None)


def additive_score(processed_query: Tensor, keys: Tensor, units: int, normalize: bool) -> Tensor:
    """Bahdanau's score, with its variables in the current scope."""
    weights = [get_variable("attention_v", [units], processed_query.dtype)]
    if normalize:
        weights.append(get_variable("attention_g", (), processed_query.dtype, Constant(units**-0.5)))
        weights.append(get_variable("attention_b", [units], processed_query.dtype, Zeros()))
    return _bahdanau_score(processed_query, keys, *weights)


class LuongAttention(_BaseAttentionMechanism):
    """The score is the product of the query and a key, times a learned number if `scale`."""

    def __init__(
        self, num_units: int, memory: Any, memory_sequence_length: Any = None, scale: bool = False,
        probability_fn: Any = None, score_mask_value: Any = None, dtype: Any = None, custom_key_value_fn: Any = None,
        name: str = "LuongAttention",
    ) -> None:  # fmt: skip
        keys = Dense(num_units, name="memory_layer", use_bias=False, dtype=dtype or float32)
        options = memory_sequence_length, keys, True, score_mask_value, custom_key_value_fn, name
        super().__init__(None, memory, _of_scores_alone(probability_fn), *options)
        self._num_units, self._scale, self._name = num_units, scale, name

    def __call__(self, query: Tensor, state: Any) -> tuple[Tensor, Tensor]:
        with variable_scope(None, "luong_attention", [query]):
            score = product_score(query, self._keys, self._scale)
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class BahdanauAttention(_BaseAttentionMechanism):
    """The score is `v . tanh(key + query @ kernel)`. With `normalize`, the length of v and a bias are learned."""

    def __init__(
        self, num_units: int, memory: Any, memory_sequence_length: Any = None, normalize: bool = False,
        probability_fn: Any = None, score_mask_value: Any = None, dtype: Any = None, custom_key_value_fn: Any = None,
        name: str = "BahdanauAttention",
    ) -> None:  # fmt: skip
        queries, keys = (
            Dense(num_units, name=f"{role}_layer", use_bias=False, dtype=dtype or float32)
            for role in ("query", "memory")
        )
        options = memory_sequence_length, keys, True, score_mask_value, custom_key_value_fn, name
        super().__init__(queries, memory, _of_scores_alone(probability_fn), *options)
        self._num_units, self._normalize, self._name = num_units, normalize, name

    def __call__(self, query: Tensor, state: Any) -> tuple[Tensor, Tensor]:
        with variable_scope(None, "bahdanau_attention", [query]):
            score = additive_score(self.query_layer(query), self._keys, self._num_units, self._normalize)
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class AttentionWrapperState(NamedTuple):
    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> AttentionWrapperState:
        """A copy with some fields replaced. A new tensor takes on the static shape of the old one."""

        def inherit(old: Any, new: Any) -> Any:
            if isinstance(old, Tensor) and isinstance(new, Tensor):
                new.set_shape(old.shape)
            return new

        return nest.map_structure(inherit, self, self._replace(**kwargs))


def _compute_attention(
    attention_mechanism: Any, cell_output: Tensor, attention_state: Any, attention_layer: Any
) -> tuple[Tensor, Tensor, Any]:
    alignments, attention_state = attention_mechanism(cell_output, state=attention_state)
    attention = math.reduce_sum(array.expand_dims(alignments, 2) * attention_mechanism.values, 1)
    if attention_layer is not None:
        attention = attention_layer(array.concat([cell_output, attention], 1))
    return attention, alignments, attention_state


def _listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


class AttentionWrapper(RNNCell):
    """Gives the cell the last attention with its input, and makes the next attention from its output.

    With a list of mechanisms, the attentions are joined, and the state has tuples of alignments.
    """

    def __init__(
        self, cell: Any, attention_mechanism: Any, attention_layer_size: Any = None, alignment_history: bool = False,
        cell_input_fn: Any = None, output_attention: bool = True, initial_cell_state: Any = None, name: Any = None,
        attention_layer: Any = None, attention_fn: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(name=name)
        assert_like_rnncell("cell", cell)
        self._is_multi, mechanisms = isinstance(attention_mechanism, list | tuple), _listed(attention_mechanism)
        if not all(isinstance(mechanism, AttentionMechanism) for mechanism in mechanisms):
            raise TypeError(f"Expected one or more AttentionMechanisms, not {attention_mechanism!r}")
        if cell_input_fn is not None and not callable(cell_input_fn):
            raise TypeError(f"cell_input_fn must be callable, not {cell_input_fn!r}")
        if attention_layer_size is not None and attention_layer is not None:
            raise ValueError("Give attention_layer_size or attention_layer, but not both")
        given = attention_layer if attention_layer_size is None else attention_layer_size
        layers: list[Any] = [None] * len(mechanisms) if given is None else _listed(given)
        if len(layers) != len(mechanisms):
            raise ValueError(f"There are {len(layers)} attention layers for {len(mechanisms)} mechanisms")
        if attention_layer_size is not None:
            pairs = zip(layers, mechanisms)
            layers = [Dense(size, name="attention_layer", use_bias=False, dtype=each.dtype) for size, each in pairs]
        depths = [mechanism.values.shape[-1].value for mechanism in mechanisms]
        self._attention_layer_size = sum(
            depth if layer is None else layer.compute_output_shape([None, cell.output_size + depth])[-1].value
            for layer, depth in zip(layers, depths)
        )
        self._cell, self._attention_mechanisms, self._attention_layers = cell, mechanisms, layers
        self._cell_input_fn = cell_input_fn or (lambda inputs, attention: array.concat([inputs, attention], -1))
        self._attention_fn, self._output_attention = attention_fn or _compute_attention, output_attention
        self._alignment_history, self._initial_cell_state = alignment_history, initial_cell_state

    def _item_or_tuple(self, items: Any) -> Any:
        return tuple(items) if self._is_multi else next(iter(items))

    def _checked(self, values: Any, batch_size: Any) -> Any:
        """`values`, once it is sure that the memories have this batch size."""
        message = "The memory's batch size is not the decoder's. A beam search needs the memory tiled with tile_batch."
        checks = [control.assert_equal(batch_size, x.batch_size, message=message) for x in self._attention_mechanisms]
        with control_dependencies(checks):
            return nest.map_structure(array.identity, values)

    @property
    def output_size(self) -> Any:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> Any:
        mechanisms = self._attention_mechanisms
        alignments = [mechanism.alignments_size for mechanism in mechanisms]
        history = alignments if self._alignment_history else [()] * len(mechanisms)
        each = map(self._item_or_tuple, (alignments, history, [mechanism.state_size for mechanism in mechanisms]))
        return AttentionWrapperState(self._cell.state_size, self._attention_layer_size, SCALAR, *each)

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with name_scope(type(self).__name__ + "ZeroState", values=[batch_size]):
            state, mechanisms = self._initial_cell_state, self._attention_mechanisms
            state = self._checked(self._cell.zero_state(batch_size, dtype) if state is None else state, batch_size)
            alignments = [mechanism.initial_alignments(batch_size, dtype) for mechanism in mechanisms]
            keeps = self._alignment_history
            history = [TensorArray(dtype, 0, True, element_shape=x.shape) if keeps else () for x in alignments]
            own = [mechanism.initial_state(batch_size, dtype) for mechanism in mechanisms]
            attention = zero_tensors(self._attention_layer_size, batch_size, dtype)
            each = map(self._item_or_tuple, (alignments, history, own))
            return AttentionWrapperState(state, attention, array.zeros([], int32), *each)

    def call(self, inputs: Any, state: Any) -> Any:
        if not isinstance(state, AttentionWrapperState):
            raise TypeError(f"The state must be an AttentionWrapperState, such as `zero_state` gives, not {state!r}")
        output, cell_state = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        output = self._checked(output, size_along([output], 0))
        own, history = (x if self._is_multi else [x] for x in (state.attention_state, state.alignment_history))
        results = [
            self._attention_fn(mechanism, output, before, layer)
            for mechanism, before, layer in zip(self._attention_mechanisms, own, self._attention_layers)
        ]
        attentions, alignments, own = zip(*results)
        if self._alignment_history:
            history = [rows.write(state.time, latest) for rows, latest in zip(history, alignments)]
        attention, each = array.concat(attentions, 1), map(self._item_or_tuple, (alignments, history, own))
        following = AttentionWrapperState(cell_state, attention, state.time + 1, *each)
        return attention if self._output_attention else output, following
