"""The classes that build the ops of one staging area or barrier."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from graphjit.graph import (
    UNKNOWN,
    DType,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    build,
    convert_to_tensor,
    get_default_graph,
    name_scope,
    static_value,
)
from graphjit.ops.queues.classes import listed, shape_list


class BaseStagingArea:
    """An element is a list of tensors, or with `names` a dictionary. A limit of 0 is no limit."""

    def __init__(
        self, dtypes: Sequence[DType], shapes: Any = None, names: Sequence[str] | None = None,
        shared_name: str | None = None, capacity: int = 0, memory_limit: int = 0,
    ) -> None:  # fmt: skip
        if not isinstance(shared_name, str | None):
            raise ValueError(f"shared_name must be a string, not {shared_name!r}")
        for what, given in (("shapes", shapes), ("names", names)):
            if given is not None and len(given) != len(dtypes):
                raise ValueError(f"The staging area has {len(dtypes)} dtypes, but {len(given)} {what}")
        self.name = shared_name or get_default_graph().unique_name(type(self).__name__)
        self.dtypes, self.names, self.capacity, self.memory_limit = dtypes, names, capacity, memory_limit
        self.shapes = [UNKNOWN] * len(dtypes) if shapes is None else list(map(TensorShape, shapes))

    def _build(self, op_type: str, name: str | None, action: str, *inputs: Any, **attrs: Any) -> Any:
        attrs = {"dtypes": self.dtypes, "capacity": self.capacity, "memory_limit": self.memory_limit} | attrs
        return build(op_type, *inputs, shared_name=self.name, name=name or f"{self.name}_{action}", **attrs)

    def _components(self, values: Any, indices: Sequence[int] | None) -> dict[int, Tensor]:
        if isinstance(values, Mapping) != bool(self.names):
            raise ValueError("A staging area takes dictionaries if its components have names, and only then")
        if self.names:
            if values.keys() - set(self.names):
                raise ValueError(f"The keys {sorted(values)} are not among the area's names, {sorted(self.names)}")
            given = {place: values[name] for place, name in enumerate(self.names) if name in values}
        elif indices is None or len(indices) != len(listed(values)) or max(indices, default=0) >= len(self.dtypes):
            raise ValueError(f"{len(listed(values))} values need as many indices below {len(self.dtypes)}: {indices}")
        else:
            given = dict(zip(indices, listed(values)))
        parts = {}
        for place, value in given.items():
            dtype = as_dtype(self.dtypes[place]).base_dtype
            parts[place] = part = convert_to_tensor(value, name=f"component_{place}", preferred_dtype=dtype)
            if part.dtype.base_dtype is not dtype:
                raise ValueError(f"Datatypes do not match: component {place} is {dtype.name}, not {part.dtype.name}")
            part.shape.assert_is_compatible_with(self.shapes[place])
        return parts

    def _element(self, parts: list[Tensor], places: Sequence[int]) -> Any:
        for part, place in zip(parts, places):
            part.set_shape(self.shapes[place])
        return {self.names[place]: part for part, place in zip(parts, places)} if self.names else parts


class StagingArea(BaseStagingArea):
    """A queue that holds whole batches from one step to a later one. It cannot be closed."""

    def put(self, values: Any, name: str | None = None) -> Operation:
        """It waits while the area is full."""
        with name_scope(name, f"{self.name}_put") as scope:
            parts = self._components(values, range(len(listed(values))))
            if len(parts) != len(self.dtypes):
                raise ValueError(f"An element has {len(self.dtypes)} components, but {len(parts)} are given")
            return self._build("Stage", scope, "put", list(parts.values()), dtypes=None)

    def get(self, name: str | None = None) -> Any:
        """It waits for an element."""
        return self._element(self._build("Unstage", name, "get"), range(len(self.dtypes)))

    def peek(self, index: Any, name: str | None = None) -> Any:
        """It waits until there is an element at that place, and leaves it there."""
        return self._element(self._build("StagePeek", name, "peek", index), range(len(self.dtypes)))

    def size(self, name: str | None = None) -> Tensor:
        return self._build("StageSize", name, "size")

    def clear(self, name: str | None = None) -> Operation:
        return self._build("StageClear", name, "clear")


class MapStagingArea(BaseStagingArea):
    """Holds elements under int64 keys. `indices` are the numbers or the names of some of an element's components."""

    def __init__(
        self, dtypes: Sequence[DType], shapes: Any = None, names: Sequence[str] | None = None,
        shared_name: str | None = None, ordered: bool = False, capacity: int = 0, memory_limit: int = 0,
    ) -> None:  # fmt: skip
        super().__init__(dtypes, shapes, names, shared_name, capacity, memory_limit)
        self._kind = "OrderedMap" if ordered else "Map"

    def put(self, key: Any, vals: Any, indices: Sequence[int] | None = None, name: str | None = None) -> Operation:
        with name_scope(name, f"{self.name}_put") as scope:
            parts = self._components(vals, indices)
            return self._build(f"{self._kind}Stage", scope, "put", key, list(parts), list(parts.values()))

    def _places(self, indices: Any) -> list[int]:
        if indices is None:
            return list(range(len(self.dtypes)))
        if not isinstance(indices, list | tuple) or len({isinstance(x, str) for x in indices}) > 1:
            raise TypeError(f"indices must be a list of numbers or a list of names, not {indices!r}")
        known = (self.names or ()) if indices and isinstance(indices[0], str) else range(len(self.dtypes))
        if not indices or any(index not in known for index in indices):
            raise ValueError(f"indices must be some of {list(known)}, but are {indices}")
        return [known.index(index) for index in indices]

    def _read(self, op_type: str, name: str | None, action: str, places: list[int], *key: Any) -> Any:
        dtypes = [self.dtypes[place] for place in places]
        return self._build(self._kind + op_type, name, action, *key, places, dtypes=dtypes)

    def peek(self, key: Any, indices: Any = None, name: str | None = None) -> Any:
        places = self._places(indices)
        return self._element(self._read("Peek", name, "pop", places, key), places)

    def get(self, key: Any = None, indices: Any = None, name: str | None = None) -> tuple[Any, Any]:
        """The key and the element. With no key it takes any element; from an ordered area, that of the least key."""
        places = self._places(indices)
        if key is None:
            key, parts = self._read("UnstageNoKey", name, "get_nokey", places)
        else:
            parts = self._read("Unstage", name, "get", places, key)
        return key, self._element(parts, places)

    def size(self, name: str | None = None) -> Tensor:
        return self._build(f"{self._kind}Size", name, "size")

    def incomplete_size(self, name: str | None = None) -> Tensor:
        return self._build(f"{self._kind}IncompleteSize", name, "incomplete_size")

    def clear(self, name: str | None = None) -> Operation:
        return self._build(f"{self._kind}Clear", name, "clear")


class Barrier:
    """Holds the components that arrive for each string key, until all of them are there."""

    def __init__(self, types: Any, shapes: Any = None, shared_name: str | None = None, name: str = "barrier") -> None:
        self._types = list(map(as_dtype, listed(types)))
        self._shapes = shape_list(shapes) or [UNKNOWN] * len(self._types)
        for place, shape in enumerate(self._shapes):
            if shape.num_elements() == 0:
                raise ValueError(f"Empty tensors are not supported, but received shape '{shape}' at index {place}")
        attrs = {"component_types": self._types, "shapes": self._shapes, "shared_name": shared_name}
        self.barrier_ref = build("Barrier", name=name, **attrs)
        self.name = self.barrier_ref.op.name

    def _build(self, op_type: str, name: str | None, *inputs: Any, **attrs: Any) -> Any:
        name = name or f"{self.name.rpartition('/')[2]}_{op_type}"
        return build(op_type, self.barrier_ref, *inputs, name=name, **attrs)

    def insert_many(self, component_index: int, keys: Any, values: Any, name: str | None = None) -> Operation:
        return self._build("BarrierInsertMany", name, keys, values, component_index=component_index)

    def take_many(
        self, num_elements: Any, allow_small_batch: bool = False, timeout: None = None, name: str | None = None
    ) -> Any:
        """The indices, the keys and the components of that many whole elements. It waits for them."""
        if timeout:
            raise ValueError("A barrier has no timeout of its own; give the run one in its RunOptions")
        attrs = {"component_types": self._types, "allow_small_batch": allow_small_batch}
        taken = self._build("BarrierTakeMany", name, num_elements, **attrs)
        count = None if allow_small_batch else static_value(taken.keys.op.inputs[1])
        batch = TensorShape([None if count is None else int(count)])
        for tensor, shape in zip(taken.keys.op.outputs, [[], [], *self._shapes]):
            tensor.set_shape(batch.concatenate(shape))
        return taken

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Operation:
        """It takes no new key after that. With `cancel_pending_enqueues`, incomplete elements are dropped."""
        return self._build("BarrierClose", name, cancel_pending_enqueues=cancel_pending_enqueues)

    def ready_size(self, name: str | None = None) -> Tensor:
        return self._build("BarrierReadySize", name)

    def incomplete_size(self, name: str | None = None) -> Tensor:
        return self._build("BarrierIncompleteSize", name)
