"""Decodes Examples into items. A handler makes one item, such as an image or its boxes, from parsed features."""

from __future__ import annotations

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphjit.graph import dtypes, int64
from graphjit.library.control_flow import cond, map_fn
from graphjit.library.image import codecs as images
from graphjit.ops import array, math, parsing, sparse

Features = Mapping[str, Any]


class DataDecoder(abc.ABC):
    @abc.abstractmethod
    def decode(self, data: Any, items: Sequence[str]) -> list[Any]:
        """The tensors of these items of one record."""

    @abc.abstractmethod
    def list_items(self) -> list[str]:
        """The names of the items that it can decode."""


class ItemHandler(abc.ABC):
    """`keys` names the features that it needs."""

    def __init__(self, keys: Any) -> None:
        self._keys = keys if isinstance(keys, list | tuple) else [keys]

    @property
    def keys(self) -> Sequence[str]:
        return self._keys

    @abc.abstractmethod
    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        """The item, from those features."""


class ItemHandlerCallback(ItemHandler):
    def __init__(self, keys: Any, func: Callable[[Features], Any]) -> None:
        super().__init__(keys)
        self._func = func

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        return self._func(keys_to_tensors)


def _dense(feature: Any, default: Any = 0) -> Any:
    return sparse.sparse_tensor_to_dense(feature, default) if isinstance(feature, sparse.SparseTensor) else feature


class BoundingBox(ItemHandler):
    """A matrix with a row for each box, and a column for each of the four keys."""

    def __init__(self, keys: Sequence[str] | None = None, prefix: str = "") -> None:
        sides = ("ymin", "xmin", "ymax", "xmax") if keys is None else keys
        if len(sides) != 4:
            raise ValueError(f"BoundingBox expects 4 keys but got {len(sides)}")
        super().__init__([prefix + side for side in sides])

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        sides = [keys_to_tensors[key] for key in self.keys]
        return array.transpose(array.stack([x.values if isinstance(x, sparse.SparseTensor) else x for x in sides]))


class Tensor(ItemHandler):
    """A feature as a dense tensor, in `shape` or in the shape that the features `shape_keys` hold."""

    def __init__(self, tensor_key: str, shape_keys: Any = None, shape: Any = None, default_value: Any = 0) -> None:
        if shape_keys and shape is not None:
            raise ValueError("Cannot specify both shape_keys and shape parameters.")
        super().__init__([tensor_key, *([shape_keys] if isinstance(shape_keys, str) else shape_keys or ())])
        self._shape, self._default_value = shape, default_value

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        value, *sizes = (keys_to_tensors[key] for key in self.keys)
        shape = array.reshape(array.stack(list(map(_dense, sizes))), [-1]) if sizes else self._shape
        if shape is not None:
            value = (sparse.sparse_reshape if isinstance(value, sparse.SparseTensor) else array.reshape)(value, shape)
        return _dense(value, self._default_value)


class LookupTensor(Tensor):
    """A Tensor whose values are looked up in a table."""

    def __init__(
        self, tensor_key: str, table: Any, shape_keys: Any = None, shape: Any = None, default_value: Any = ""
    ) -> None:
        super().__init__(tensor_key, shape_keys, shape, default_value)
        self._table = table

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        return self._table.lookup(super().tensors_to_item(keys_to_tensors))


class BackupHandler(ItemHandler):
    """The item of `handler`, or that of `backup` where it is empty."""

    def __init__(self, handler: ItemHandler, backup: ItemHandler) -> None:
        if not isinstance(handler, ItemHandler) or not isinstance(backup, ItemHandler):
            raise ValueError(f"Both handlers must be ItemHandlers, but they are {handler!r} and {backup!r}")
        super().__init__([*handler.keys, *backup.keys])
        self._handler, self._backup = handler, backup

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        item = self._handler.tensors_to_item(keys_to_tensors)
        return cond(
            math.equal(array.size(item), 0), lambda: self._backup.tensors_to_item(keys_to_tensors), lambda: item
        )


class SparseTensor(ItemHandler):
    """A SparseTensor whose last coordinates and whose values are two features of variable length."""

    def __init__(
        self, indices_key: str | None = None, values_key: str | None = None, shape_key: str | None = None,
        shape: Any = None, densify: bool = False, default_value: Any = 0,
    ) -> None:  # fmt: skip
        super().__init__([indices_key or "indices", values_key or "values", *filter(None, [shape_key])])
        self._shape, self._densify, self._default_value = shape, densify, default_value

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        ids, values, *given = (keys_to_tensors[key] for key in self.keys)
        shape = _dense(given[0]) if given else ids.dense_shape if self._shape is None else self._shape
        indices = array.concat([ids.indices[:, :-1], math.cast(ids.values, int64)[:, None]], 1)
        item = sparse.SparseTensor(indices, values.values, shape)
        return _dense(item, self._default_value) if self._densify else item


class Image(ItemHandler):
    """An image file's contents as pixels. Where the format is "raw" or "RAW", they are the pixels themselves."""

    def __init__(
        self, image_key: str | None = None, format_key: str | None = None, shape: Any = None, channels: int = 3,
        dtype: Any = dtypes.uint8, repeated: bool = False, dct_method: str = "",
    ) -> None:  # fmt: skip
        super().__init__([image_key or "image/encoded", format_key or "image/format"])
        self._shape, self._channels, self._dtype = shape, channels, dtype
        self._repeated, self._dct_method = repeated, dct_method

    def tensors_to_item(self, keys_to_tensors: Features) -> Any:
        contents, kind = (keys_to_tensors[key] for key in self.keys)
        if self._repeated:
            return map_fn(lambda one: self._decode(one, kind), contents, self._dtype)
        return self._decode(contents, kind)

    def _decode(self, contents: Any, kind: Any) -> Any:
        def shaped(pixels: Any) -> Any:
            """In each branch, since branches of one rank share a plan."""
            return pixels if self._shape is None else array.reshape(pixels, self._shape)

        def from_file() -> Any:
            pixels = cond(
                images.is_jpeg(contents),
                lambda: shaped(images.decode_jpeg(contents, self._channels, dct_method=self._dct_method)),
                lambda: shaped(images.decode_image(contents, self._channels)),
            )
            return math.cast(pixels, self._dtype)

        def from_pixels() -> Any:
            pixels = parsing.decode_raw(contents, self._dtype)
            # The branches of a cond in a loop must agree in rank.
            return array.reshape(pixels, [1, -1, self._channels]) if self._repeated else pixels

        is_raw = math.reduce_any(math.equal(kind, ["raw", "RAW"]))
        pixels = cond(is_raw, lambda: shaped(from_pixels()), from_file)
        if self._shape is None:
            pixels.set_shape([None, None, self._channels])
        return pixels


class TFExampleDecoder(DataDecoder):
    def __init__(self, keys_to_features: Features, items_to_handlers: Mapping[str, ItemHandler]) -> None:
        self._keys_to_features, self._items_to_handlers = keys_to_features, items_to_handlers

    def list_items(self) -> list[str]:
        return list(self._items_to_handlers)

    def decode(self, serialized_example: Any, items: Sequence[str] | None = None) -> list[Any]:
        features = parsing.parse_single_example(serialized_example, self._keys_to_features)
        handlers = [self._items_to_handlers[item] for item in items or self._items_to_handlers]
        return [handler.tensors_to_item({key: features[key] for key in handler.keys}) for handler in handlers]
