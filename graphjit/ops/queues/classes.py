"""The queue classes, which build the ops of one queue."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

from graphjit.graph import (
    SCALAR,
    UNKNOWN,
    DType,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    as_shape,
    build,
    convert_to_tensor,
    int64,
    name_scope,
    static_value,
)
from graphjit.ops import array
from graphjit.ops.queues import definitions  # noqa: F401
from graphjit.ops.random.seeds import seed_attrs


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def shape_list(shapes: Any, open_sizes: bool = False) -> list[TensorShape] | None:
    """One shape, or a list of them."""
    if shapes is None:
        return None
    if isinstance(shapes, TensorShape) or all(size is None or isinstance(size, int) for size in listed(shapes)):
        shapes = [shapes]
    result = list(map(as_shape, shapes))
    if not open_sizes and not all(shape.is_fully_defined() for shape in result):
        raise ValueError(f"All shapes must be fully defined: {result}")
    if any(shape.rank is None for shape in result):
        raise ValueError(f"All shapes must have a defined rank: {result}")
    return result


class QueueBase:
    """An element has a tensor for each of `dtypes`. It is a list, one tensor, or with `names` a dictionary."""

    def __init__(self, dtypes: Sequence[DType], shapes: Any, names: Sequence[str] | None, queue_ref: Tensor) -> None:
        for what, given in (("shapes", shapes), ("names", names)):
            if given is not None and len(given) != len(dtypes):
                raise ValueError(f"The queue has {len(dtypes)} dtypes, but {len(given)} {what}")
        self.dtypes, self.names, self.queue_ref = dtypes, names, queue_ref
        self.shapes = [UNKNOWN] * len(dtypes) if shapes is None else list(map(as_shape, shapes))

    def _declare(self, op_type: str, dtypes: Any, shapes: Any, names: Any, name: str | None, **attrs: Any) -> None:
        dtypes = list(map(as_dtype, listed(dtypes)))
        handle = build(op_type, component_types=dtypes, shapes=shapes, name=name, **attrs)
        if op_type == "PriorityQueueV2":
            dtypes, shapes = [int64, *dtypes], shapes and [SCALAR, *shapes]
        QueueBase.__init__(self, dtypes, shapes, None if names is None else listed(names), handle)

    @staticmethod
    def from_list(index: Any, queues: Sequence[QueueBase]) -> QueueBase:
        """Whichever of the queues `index` picks when an op runs."""
        if not isinstance(queues, list) or not queues or not all(isinstance(x, QueueBase) for x in queues):
            raise TypeError(f"Expected a list of queues, but got {queues!r}")
        first, shapes = queues[0], queues[0].shapes
        for queue in queues:
            if queue.dtypes != first.dtypes or queue.names != first.names:
                raise TypeError("The queues differ in the dtypes or the names of their components")
            shapes = [a.most_specific_compatible_shape(b) for a, b in zip(shapes, queue.shapes)]
        handle = array.gather(array.stack([queue.queue_ref for queue in queues]), index)
        return QueueBase(first.dtypes, shapes, first.names, handle)

    @property
    def name(self) -> str:
        return self.queue_ref.op.name

    def _op_name(self, name: str | None, action: str) -> str:
        return f"{self.name.rpartition('/')[2]}_{action}" if name is None else name

    def _enqueue(self, op_type: str, values: Any, name: str, many: bool) -> Operation:
        if isinstance(values, dict) and not self.names:
            raise ValueError("A queue's components must have names for it to take a dictionary")
        if self.names and not isinstance(values, dict):
            raise ValueError("You must enqueue a dictionary in a queue whose components have names")
        if self.names and sorted(values) != sorted(self.names):
            raise ValueError(f"The keys {sorted(values)} do not match names of Queue {self.name}: {sorted(self.names)}")
        values = [values[key] for key in self.names] if self.names else listed(values)
        with name_scope(name, None, [self.queue_ref, *values]) as scope:
            parts = [convert_to_tensor(*pair, f"component_{k}") for k, pair in enumerate(zip(values, self.dtypes))]
            leading = TensorShape([None] if many else [])
            for part, shape in zip(parts, self.shapes):
                leading = leading.merge_with(part.shape.with_rank_at_least(many)[: int(many)])
                part.shape[int(many) :].assert_is_compatible_with(shape)
            return build(op_type, self.queue_ref, parts, name=scope)

    def enqueue(self, vals: Any, name: str | None = None) -> Operation:
        """It waits while the queue is full, and raises CancelledError if the queue is closed."""
        return self._enqueue("QueueEnqueueV2", vals, self._op_name(name, "enqueue"), many=False)

    def enqueue_many(self, vals: Any, name: str | None = None) -> Operation:
        """Adds an element for each row of the components."""
        return self._enqueue("QueueEnqueueManyV2", vals, self._op_name(name, "EnqueueMany"), many=True)

    def _dequeue(self, action: str, name: str | None, *count: Any) -> Any:
        name = self._op_name(name, action)
        parts = build(f"Queue{action}V2", self.queue_ref, *count, component_types=self.dtypes, name=name)
        exact = static_value(parts[0].op.inputs[1]) if action == "DequeueMany" else None
        for part, shape in zip(parts, self.shapes):
            part.set_shape(TensorShape([None if exact is None else int(exact)] * len(count)).concatenate(shape))
        return dict(zip(self.names, parts)) if self.names else parts[0] if len(parts) == 1 else parts

    def dequeue(self, name: str | None = None) -> Any:
        """It waits for an element, and raises OutOfRangeError if the queue is closed and empty."""
        return self._dequeue("Dequeue", name)

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        """`n` elements, stacked. It raises OutOfRangeError, and takes none, if a closed queue has fewer."""
        return self._dequeue("DequeueMany", name, n)

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        """Like `dequeue_many`, but a closed queue gives its last elements as a smaller batch."""
        return self._dequeue("DequeueUpTo", name, n)

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Operation:
        name = self._op_name(name, "Close")
        return build("QueueCloseV2", self.queue_ref, cancel_pending_enqueues=cancel_pending_enqueues, name=name)

    def is_closed(self, name: str | None = None) -> Tensor:
        return build("QueueIsClosedV2", self.queue_ref, name=self._op_name(name, "Is_Closed"))

    def size(self, name: str | None = None) -> Tensor:
        return build("QueueSizeV2", self.queue_ref, name=self._op_name(name, "Size"))


class FIFOQueue(QueueBase):
    """Without `shapes`, elements may differ in shape, but can only leave one at a time."""

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str | None = "fifo_queue",
    ) -> None:
        self._declare(
            "FIFOQueueV2", dtypes, shape_list(shapes), names, name, capacity=capacity, shared_name=shared_name
        )


class PaddingFIFOQueue(QueueBase):
    """Sizes that are None in `shapes` may vary. A batch is padded with zeros or empty strings to its largest."""

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Any = None,
        shared_name: str | None = None,
        name: str | None = "padding_fifo_queue",
    ) -> None:
        shapes = shape_list(UNKNOWN if shapes is None else shapes, open_sizes=True)
        self._declare("PaddingFIFOQueueV2", dtypes, shapes, names, name, capacity=capacity, shared_name=shared_name)


class PriorityQueue(QueueBase):
    """An element starts with an int64 priority, which `types` and `shapes` do not list. The lowest leaves first."""

    def __init__(
        self,
        capacity: int,
        types: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str | None = "priority_queue",
    ) -> None:
        shapes = shape_list(shapes)
        self._declare("PriorityQueueV2", types, shapes, names, name, capacity=capacity, shared_name=shared_name)


class RandomShuffleQueue(QueueBase):
    """Elements leave in a random order. Until the queue is closed, `min_after_dequeue` of them always stay."""

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str | None = "random_shuffle_queue",
    ) -> None:
        attrs = seed_attrs(seed) | {"capacity": capacity, "min_after_dequeue": min_after_dequeue}
        if seed is None and shared_name is not None and attrs["seed"] is not None:  # all who share it need one stream
            digest = hashlib.md5(f"{attrs['seed']}{shared_name}".encode(), usedforsecurity=False).digest()
            attrs["seed2"] = int.from_bytes(digest[:4]) % 2**31
        self._declare("RandomShuffleQueueV2", dtypes, shape_list(shapes), names, name, shared_name=shared_name, **attrs)
