"""The functions of TensorFlow's `list_ops`, which build TensorList ops. An element shape of None is any shape."""

from __future__ import annotations

from typing import Any

from graphjit.graph import Dimension, Tensor, TensorShape, build, constant, dimension_value, int32, int64
from graphjit.ops import math


def _build_element_shape(shape: Any) -> Any:
    if isinstance(shape, Tensor):
        return shape
    sizes = shape.sizes if isinstance(shape, TensorShape) else shape
    if sizes is None or isinstance(sizes, int):
        return -1 if sizes is None else sizes
    plain = [dimension_value(size) if isinstance(size, Dimension) else size for size in sizes]
    return [-1 if size is None else size for size in plain] or constant([], int32)


def empty_tensor_list(
    element_shape: Any, element_dtype: Any, max_num_elements: Any = None, name: str | None = None
) -> Tensor:
    most = -1 if max_num_elements is None else max_num_elements
    return build("EmptyTensorList", _build_element_shape(element_shape), most, element_dtype=element_dtype, name=name)


def tensor_list_reserve(element_shape: Any, num_elements: Any, element_dtype: Any, name: str | None = None) -> Tensor:
    return build(
        "TensorListReserve", _build_element_shape(element_shape), num_elements, element_dtype=element_dtype, name=name
    )


def tensor_list_from_tensor(tensor: Any, element_shape: Any, name: str | None = None) -> Tensor:
    return build("TensorListFromTensor", tensor, _build_element_shape(element_shape), name=name)


def tensor_list_split(tensor: Any, element_shape: Any, lengths: Any, name: str | None = None) -> Tensor:
    return build("TensorListSplit", tensor, _build_element_shape(element_shape), lengths, name=name)


def tensor_list_scatter(
    tensor: Any, indices: Any, element_shape: Any = None, input_handle: Any = None, name: str | None = None
) -> Tensor:
    if input_handle is not None:
        return build("TensorListScatterIntoExistingList", input_handle, tensor, indices, name=name)
    return build("TensorListScatterV2", tensor, indices, _build_element_shape(element_shape), -1, name=name)


def tensor_list_push_back(input_handle: Any, tensor: Any, name: str | None = None) -> Tensor:
    return build("TensorListPushBack", input_handle, tensor, name=name)


def tensor_list_pop_back(input_handle: Any, element_dtype: Any, name: str | None = None) -> Any:
    """The shorter list, and its last element."""
    return build("TensorListPopBack", input_handle, -1, element_dtype=element_dtype, name=name)


def tensor_list_get_item(
    input_handle: Any, index: Any, element_dtype: Any, element_shape: Any = None, name: str | None = None
) -> Tensor:
    shape = _build_element_shape(element_shape)
    return build("TensorListGetItem", input_handle, index, shape, element_dtype=element_dtype, name=name)


def tensor_list_set_item(
    input_handle: Any, index: Any, item: Any, resize_if_index_out_of_bounds: bool = False, name: str | None = None
) -> Tensor:
    if resize_if_index_out_of_bounds:
        input_handle = tensor_list_resize(input_handle, math.maximum(tensor_list_length(input_handle), index + 1))
    return build("TensorListSetItem", input_handle, index, item, name=name)


def tensor_list_gather(
    input_handle: Any, indices: Any, element_dtype: Any, element_shape: Any = None, name: str | None = None
) -> Tensor:
    shape = _build_element_shape(element_shape)
    return build("TensorListGather", input_handle, indices, shape, element_dtype=element_dtype, name=name)


def tensor_list_stack(
    input_handle: Any, element_dtype: Any, num_elements: int = -1, element_shape: Any = None, name: str | None = None
) -> Tensor:
    attrs = {"element_dtype": element_dtype, "num_elements": num_elements}
    return build("TensorListStack", input_handle, _build_element_shape(element_shape), name=name, **attrs)


def tensor_list_concat(
    input_handle: Any, element_dtype: Any, element_shape: Any = None, name: str | None = None
) -> Tensor:
    shape, leading = _build_element_shape(element_shape), constant([], int64)
    return build("TensorListConcatV2", input_handle, shape, leading, element_dtype=element_dtype, name=name)[0]


def tensor_list_concat_lists(input_a: Any, input_b: Any, element_dtype: Any, name: str | None = None) -> Tensor:
    return build("TensorListConcatLists", input_a, input_b, element_dtype=element_dtype, name=name)


def tensor_list_resize(input_handle: Any, size: Any, name: str | None = None) -> Tensor:
    return build("TensorListResize", input_handle, size, name=name)


def tensor_list_length(input_handle: Any, name: str | None = None) -> Tensor:
    return build("TensorListLength", input_handle, name=name)


def tensor_list_element_shape(input_handle: Any, shape_type: Any, name: str | None = None) -> Tensor:
    return build("TensorListElementShape", input_handle, shape_type=shape_type, name=name)
