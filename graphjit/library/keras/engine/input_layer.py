"""The layer that a model starts with."""

from __future__ import annotations

from typing import Any

from graphjit.graph import as_dtype, as_shape, is_tensor
from graphjit.library.keras import backend
from graphjit.library.keras.backend.state import graph_state
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.nodes import Node


class InputLayer(Layer):
    """The start of a model: a new placeholder, or the given tensor."""

    supports_masking = True

    def __init__(
        self, input_shape: Any = None, batch_size: int | None = None, dtype: Any = None, input_tensor: Any = None,
        sparse: bool = False, name: str | None = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        shape = kwargs.pop("batch_input_shape", None)
        if not kwargs.get("ragged"):  # which TensorFlow 1.15 writes in every config
            kwargs.pop("ragged", None)
        if kwargs:
            raise ValueError(f"Unrecognized keyword arguments for an input: {sorted(kwargs)}")
        if input_shape is not None and shape is not None:
            raise ValueError("Give the shape of an input either with the batch size or without it, not both")
        if input_tensor is not None:
            if not is_tensor(input_tensor):
                raise ValueError(f"An input can wrap a tensor, but not {input_tensor!r}")
            if dtype and as_dtype(dtype).base_dtype != input_tensor.dtype.base_dtype:
                raise ValueError(f"`input_tensor.dtype` differs from `dtype`: {input_tensor.dtype.name} and {dtype}")
            dtype, shape = input_tensor.dtype, backend.int_shape(input_tensor)
        elif input_shape is not None:
            shape = (batch_size, *([input_shape] if isinstance(input_shape, int) else input_shape))
        super().__init__(
            name=name or f"input_{backend.get_uid('input')}", dtype=dtype or backend.floatx(),
            batch_input_shape=None if shape is None else as_shape(shape).as_list(),
        )  # fmt: skip
        self.built, self.sparse, self.is_placeholder = True, sparse, input_tensor is None
        self.batch_size = (self._batch_input_shape or [batch_size])[0]
        if input_tensor is None:
            input_tensor = backend.placeholder(self._batch_input_shape, None, self.dtype, sparse, self.name)
        else:
            graph_state(input_tensor.graph).searched_ops.clear()  # some of them may follow from this tensor
        graph_state(input_tensor.graph).has_inputs = True
        vars(input_tensor)["_keras_mask"] = None
        Node(self, [], [], [], [input_tensor], [input_tensor]).mark_outputs()

    def get_config(self) -> dict[str, Any]:
        shape = self._batch_input_shape
        return {"batch_input_shape": shape, "dtype": self.dtype, "sparse": self.sparse, "name": self.name}


def Input(
    shape: Any = None, batch_size: int | None = None, name: str | None = None, dtype: Any = None, sparse: bool = False,
    tensor: Any = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """The output of a new InputLayer. `shape` leaves out the batch size, and `batch_shape` has it."""
    batch_shape = kwargs.pop("batch_shape", None)
    if shape is None and batch_shape is None and tensor is None:
        raise ValueError("An Input needs a shape or a tensor")
    return InputLayer(shape, batch_size, dtype, tensor, sparse, name, batch_input_shape=batch_shape, **kwargs).output
