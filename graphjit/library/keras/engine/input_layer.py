"""The layer that a model starts with."""

from __future__ import annotations

from typing import Any

from graphjit.library.keras import backend
from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.calls import Call


class InputLayer(Layer):
    """The start of a model: a new placeholder, or the given tensor."""

    def __init__(
        self, input_shape: Any = None, batch_size: int | None = None, dtype: Any = None, input_tensor: Any = None,
        sparse: bool = False, name: str | None = None, batch_input_shape: Any = None,
    ) -> None:  # fmt: skip
        if input_shape is not None and batch_input_shape is not None:
            raise ValueError("Give the shape of an input either with the batch size or without it, not both")
        dtype = dtype or (backend.floatx() if input_tensor is None else input_tensor.dtype)
        sizes = (input_shape,) if isinstance(input_shape, int) else input_shape
        super().__init__(
            name=name or f"input_{backend.get_uid('input')}", dtype=dtype, input_shape=sizes, batch_size=batch_size,
            batch_input_shape=batch_input_shape,
        )  # fmt: skip
        if input_tensor is None:
            input_tensor = backend.placeholder(self._batch_input_shape, None, dtype, sparse, self.name)
        self.built, self.sparse = True, sparse
        self._remember(Call(self, input_tensor, (), {}, input_tensor))

    def get_config(self) -> dict[str, Any]:
        shape = self._batch_input_shape or backend.int_shape(self.output)
        return {"batch_input_shape": shape, "dtype": self.dtype, "sparse": self.sparse, "name": self.name}


def Input(
    shape: Any = None, batch_size: int | None = None, name: str | None = None, dtype: Any = None, sparse: bool = False,
    tensor: Any = None, batch_shape: Any = None,
) -> Any:  # fmt: skip
    """The output of a new InputLayer. `shape` leaves out the batch size."""
    if shape is None and batch_shape is None and tensor is None:
        raise ValueError("An Input needs a shape or a tensor")
    return InputLayer(shape, batch_size, dtype, tensor, sparse, name, batch_shape).output
