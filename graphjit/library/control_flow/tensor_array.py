"""`tf.TensorArray`: a list of tensors, each written once. Writing gives a new object, which later ops must use."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from graphjit.graph import (
    UNKNOWN,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    as_shape,
    build,
    constant_value,
    convert_to_tensor,
    int64,
    name_scope,
)
from graphjit.ops import array, control, math


class TensorArray:
    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Tensor | None = None,
        flow: Tensor | None = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        """A new array of `size` elements, or the existing one that `handle` and `flow` stand for."""
        settings: dict[str, Any] = {
            "element_shape": element_shape,
            "dynamic_size": dynamic_size,
            "clear_after_read": clear_after_read,
            "tensor_array_name": tensor_array_name or None,
        }
        if handle is None and size is None:
            raise ValueError("A TensorArray needs a size, or the handle of an existing one")
        if handle is not None:
            if not isinstance(handle, Tensor):
                raise TypeError(f"handle must be a Tensor, not {handle!r}")
            if given := [key for key, value in {"size": size, **settings}.items() if value is not None]:
                raise ValueError(f"A TensorArray made from a handle cannot be given {', '.join(given)}")
            if flow is None:
                raise ValueError("A TensorArray made from a handle needs its flow as well")
        self._dtype = as_dtype(dtype).base_dtype
        self._dynamic_size = bool(dynamic_size)
        self._infer_shape = infer_shape or element_shape is not None
        self._element_shape = [as_shape(element_shape)]  # one cell for all the objects that stand for this array
        with name_scope(name, "TensorArray", [handle, size, flow]) as scope:
            if handle is None:
                settings["identical_element_shapes"] = bool(infer_shape)
                handle, flow = build("TensorArrayV3", size, dtype=self._dtype, name=scope, **settings)
        self._handle, self._flow = handle, flow

    dtype = property(lambda self: self._dtype)
    handle = property(lambda self: self._handle)
    flow = property(lambda self: self._flow)
    dynamic_size = property(lambda self: self._dynamic_size)
    element_shape = property(lambda self: self._element_shape[0])

    def _with_flow(self, flow: Tensor | None) -> TensorArray:
        other = copy.copy(self)
        other._flow = flow
        return other

    def _learn_shape(self, shape: TensorShape) -> None:
        if not self._infer_shape:
            return
        if not shape.is_compatible_with(self.element_shape):
            raise ValueError(
                f"Inconsistent shapes: the TensorArray has elements of shape {self.element_shape}, but is given"
                f" {shape}. Make it with infer_shape=False if they are to differ"
            )
        self._element_shape[0] = self.element_shape.merge_with(shape)

    def _convert(self, value: Any) -> Tensor:
        return convert_to_tensor(value, name="value", preferred_dtype=self.dtype)

    def mark_used(self) -> None:
        """Does nothing. In TensorFlow it silences the warning about a result that is never used."""

    def identity(self) -> TensorArray:
        """The same array, once the open control dependencies have run."""
        return self._with_flow(array.identity(self.flow))

    def grad(self, source: str, flow: Tensor | None = None, name: str | None = None) -> TensorArray:
        """The array, one for each `source`, in which this one's gradients add up."""
        flow = self.flow if flow is None else flow
        with name_scope(name, "TensorArrayGrad", [self.handle]):
            handle = build("TensorArrayGradV3", self.handle, flow, source=source)[0]
            other = self._with_flow(control.with_dependencies([handle], flow, "gradient_flow"))
        other._handle = handle
        return other

    def read(self, index: Any, name: str | None = None) -> Tensor:
        value = build("TensorArrayReadV3", self.handle, index, self.flow, dtype=self.dtype, name=name)
        value.set_shape(self.element_shape)
        return value

    def write(self, index: Any, value: Any, name: str | None = None) -> TensorArray:
        with name_scope(name, "TensorArrayWrite", [self.handle, index, value]):
            value = self._convert(value)
            self._learn_shape(value.shape)
            return self._with_flow(build("TensorArrayWriteV3", self.handle, index, value, self.flow, name=name))

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        """The elements at `indices`, stacked."""
        attrs = {"dtype": self.dtype, "element_shape": self.element_shape}
        return build("TensorArrayGatherV3", self.handle, indices, self.flow, name=name, **attrs)

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> TensorArray:
        """Writes the rows of `value` at `indices`."""
        with name_scope(name, "TensorArrayScatter", [self.handle, value, indices]):
            value = self._convert(value)
            self._learn_shape(value.shape[1:])
            return self._with_flow(build("TensorArrayScatterV3", self.handle, indices, value, self.flow, name=name))

    def stack(self, name: str | None = None) -> Tensor:
        with name_scope(name, "TensorArrayStack", [self.handle]):
            return self.gather(math.range(0, self.size()), name)

    def unstack(self, value: Any, name: str | None = None) -> TensorArray:
        with name_scope(name, "TensorArrayUnstack", [self.handle, value]):
            return self.scatter(math.range(0, array.shape(value)[0]), value, name)

    def concat(self, name: str | None = None) -> Tensor:
        """The elements, joined along their first axis."""
        rest = self.element_shape[1:]
        attrs = {"dtype": self.dtype, "element_shape_except0": rest}
        value = build("TensorArrayConcatV3", self.handle, self.flow, name=name, **attrs)[0]
        value.set_shape(TensorShape([None]).concatenate(rest))
        return value

    def split(self, value: Any, lengths: Any, name: str | None = None) -> TensorArray:
        """Writes `value`, cut along its first axis into pieces of these `lengths`."""
        with name_scope(name, "TensorArraySplit", [self.handle, value, lengths]):
            value, lengths = self._convert(value), math.cast(lengths, int64)
            known = constant_value(lengths) if self._infer_shape else None
            sizes = () if known is None else np.unique(known)
            self._learn_shape(TensorShape(sizes).concatenate(value.shape[1:]) if len(sizes) == 1 else UNKNOWN)
            return self._with_flow(build("TensorArraySplitV3", self.handle, value, lengths, self.flow, name=name))

    def size(self, name: str | None = None) -> Tensor:
        return build("TensorArraySizeV3", self.handle, self.flow, name=name)

    def close(self, name: str | None = None) -> Operation:
        return build("TensorArrayCloseV3", self.handle, name=name)
