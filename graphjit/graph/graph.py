"""The Graph: an append-only list of ops, its collections, and the scopes that new ops are made in.

Scopes belong to the thread that opened them, and any thread may add ops. An op that fails its checks is not added.
"""

from __future__ import annotations

import collections
import contextlib
import itertools
import re
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from graphjit import errors
from graphjit.graph import registry
from graphjit.graph.defaults import graph_stack
from graphjit.graph.devices import DeviceSpec, device_name, merge_devices
from graphjit.graph.dtypes import as_dtype
from graphjit.graph.operation import IndexedSlices, Operation, Tensor, TensorLike, plain_attrs
from graphjit.graph.private_views import GraphViews
from graphjit.graph.registry import OpDef
from graphjit.graph.shapes import ShapeError, TensorShape
from graphjit.util import as_str

_ROOT_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\-/]*")
_INNER_NAME = re.compile(r"[A-Za-z0-9_.\-/]*")
_MOST_GROWTHS = 10  # times that one line may add ops right after a run
_NUMBERS = itertools.count()


class _Dependencies:
    """One `control_dependencies` block: the ops to wait for, and the ops made in it, which all wait for them."""

    def __init__(self, ops: Iterable[Operation]) -> None:
        self.ops = list(ops)
        self.members: set[Operation] = set()


class Scopes(threading.local):
    """What one thread has open in one graph. The values are immutable, so that a scope restores them by assignment."""

    name = ""
    dependencies: tuple[_Dependencies, ...] = ()
    devices: tuple[Any, ...] = ()
    colocation: tuple[Operation, ...] = ()
    container = ""
    gradient_overrides: Mapping[str, str] = {}
    attrs: Mapping[str, Any] = {}  # private ones, which each new op gets
    control_flow_context: Any = None
    differentiation = ""  # names the open call of `tf.gradients`
    in_shape_rule = False
    frame: tuple[str, int, str] | None = None  # the line that new ops are blamed on, if not the caller's
    original_op: Operation | None = None  # the op whose gradient is being built

    @contextlib.contextmanager
    def setting(self, result: Any = None, **values: Any) -> Iterator[Any]:
        previous = {key: getattr(self, key) for key in values}
        vars(self).update(values)
        try:
            yield result
        finally:
            vars(self).update(previous)


class Graph(GraphViews):
    building_function = False
    outer: Graph | None = None  # for the graph of a function, the one that it is traced in
    just_ran = False  # whether a Session has run since the last op was added
    has_counted_seeds = False  # whether a random op has taken its seed from the number of ops
    in_order = True  # every op is newer than its inputs

    def __init__(self) -> None:
        self.seed: int | None = None
        self.scopes = Scopes()
        self.static_facts: dict[str, dict[Tensor, Any]] = {}  # the memory of `constant_value` and its kin
        self._number = next(_NUMBERS)
        self._lock = threading.RLock()
        self._ops: dict[str, Operation] = {}
        self._name_counts: dict[str, int] = {}
        self._collections: dict[Any, list[Any]] = {}
        self._unfeedable: set[Tensor] = set()
        self._unfetchable: set[Operation] = set()
        self._finalized = False
        self._omitted_ops = 0  # how many more ops TensorFlow would have made by now
        self._growths: collections.Counter[tuple[str, int]] | None = collections.Counter()  # None after a warning

    @property
    def version(self) -> int:
        """The number of ops, which is also the `_id` of the latest."""
        return len(self._ops)

    @property
    def _last_id(self) -> int:
        """The number of ops that TensorFlow would have made, which seeds a random op."""
        return len(self._ops) + self._omitted_ops

    @contextlib.contextmanager
    def counted_as(self, count: int | None) -> Iterator[None]:
        """For the seeds of later random ops, the block makes `count` ops. With None it counts as it is."""
        start = self._last_id
        yield
        if count is not None:
            self.count_omitted(start + count - self._last_id)

    def count_omitted(self, count: int) -> None:
        """TensorFlow makes that many more ops here."""
        self._omitted_ops += count

    @property
    def finalized(self) -> bool:
        return self._finalized

    def finalize(self) -> None:
        self._finalized = True

    def _unsafe_unfinalize(self) -> None:
        self._finalized = False

    def _check_not_finalized(self) -> None:
        if self._finalized:
            raise RuntimeError("Graph is finalized and cannot be modified.")

    def check_owns(self, element: Any) -> None:
        if element.graph is not self:
            raise ValueError(f"{element!r} is not an element of this graph; all must be from the same graph.")

    def as_default(self) -> AbstractContextManager[Graph]:
        return graph_stack.holding(self)

    # Making ops

    def create_op(
        self,
        op_type: str,
        inputs: Sequence[Tensor],
        dtypes: Sequence[Any] | None = None,
        input_types: Sequence[Any] | None = None,
        name: str | None = None,
        attrs: Mapping[str, Any] | None = None,
        op_def: Any = None,
        compute_shapes: bool = True,
        compute_device: bool = True,
    ) -> Operation:
        """Adds an op from a flat list of tensors. Type and length attrs that the tensors imply may be left out.

        A `name` that ends in "/" is used exactly, without the slash. `dtypes`, if given, must be those of the outputs.
        The op type says all that `input_types` and `op_def` could, and shapes are always computed.
        """
        definition = registry.lookup(op_type)
        for tensor in inputs:
            if not isinstance(tensor, Tensor):
                raise TypeError(f"The inputs of a {op_type} op must be tensors, not {tensor!r}")
            self.check_owns(tensor)
        values = definition.convert_attrs(plain_attrs(definition.attr_kinds, attrs or {}))
        definition.bind_flat(inputs, values)
        output_dtypes = [dtype for argument in definition.output_args for dtype in argument.dtypes(values)]
        if dtypes is not None and list(map(as_dtype, dtypes)) != output_dtypes:
            raise TypeError(f"This {op_type} op gives {output_dtypes}, not {list(dtypes)}")
        with contextlib.nullcontext() if compute_device else self.scopes.setting(devices=()):
            return self.add_op(definition, self.claim_name(op_type if name is None else name), inputs, values)

    def add_op(self, definition: OpDef, name: str, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Operation:
        """Adds an op whose name is claimed and whose inputs and attrs are checked and complete."""
        self._check_not_finalized()
        if not name:
            raise ValueError(f"A {definition.name} op cannot have an empty name")
        scopes = self.scopes
        op = Operation(self, definition, name, inputs, attrs)
        if scopes.control_flow_context is None:
            for tensor in op.inputs:
                if tensor.op.control_flow_context is not None:
                    tensor.op.control_flow_context.check_use_outside(tensor)
        self._infer_shapes(op)
        if scopes.dependencies:
            self._apply_dependencies(op)
        if scopes.devices or scopes.colocation:
            self._place(op)
        if scopes.attrs:
            attrs |= {key: value for key, value in scopes.attrs.items() if key not in attrs}
        if op.type in scopes.gradient_overrides:
            attrs["_gradient_op_type"] = scopes.gradient_overrides[op.type]
        if scopes.container and attrs.get("container") == "":
            attrs["container"] = scopes.container
        with self._lock:
            if name in self._ops:
                raise ValueError(f"Duplicate node name in graph: '{name}'")
            op._id = len(self._ops) + 1
            self._ops[name] = op
            for tensor in op.inputs:
                tensor._consumers.append(op)
        if scopes.control_flow_context is not None:
            scopes.control_flow_context.add_op(op)
        if self.just_ran:
            self._note_growth(op.site)
        return op

    def _note_growth(self, site: tuple[str, int]) -> None:
        self.just_ran, growths = False, self._growths
        if growths is not None:
            growths[site] += 1
            if growths[site] >= _MOST_GROWTHS:
                self._growths = None
                message = (
                    f"{site[0]}:{site[1]} keeps adding ops to the graph between runs, which makes the program slow and "
                    "fills its memory. Make the ops once, before the loop, and feed the values that change."
                )
                warnings.warn_explicit(message, RuntimeWarning, *site)

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Takes back the ops, names and collection items of a block that raises. Other threads wait for the block."""
        with self._lock:
            count, names = len(self._ops), dict(self._name_counts)
            sizes = {key: len(items) for key, items in self._collections.items()}
            try:
                yield
            except BaseException:
                removed = {self._ops.popitem()[1] for _ in range(len(self._ops) - count)}
                for tensor in {tensor for op in removed for tensor in op.inputs}:
                    tensor._consumers = [op for op in tensor._consumers if op not in removed]
                self._name_counts = names
                self._collections = {key: items for key, items in self._collections.items() if key in sizes}
                for key, items in self._collections.items():
                    del items[sizes[key] :]
                raise

    def _infer_shapes(self, op: Operation) -> None:
        scopes = self.scopes
        outer, scopes.in_shape_rule = scopes.in_shape_rule, True
        try:
            shapes = op.definition.shape(op)
        except ValueError as error:
            inputs = f"; input shapes: {', '.join(str(tensor.shape) for tensor in op.inputs)}" if op.inputs else ""
            usual = f"{error.for_op}: " if isinstance(error, ShapeError) and error.for_op else ""
            raise errors.at_op(ValueError, op, f"{usual}{error}{inputs}") from None
        finally:
            scopes.in_shape_rule = outer
        if isinstance(shapes, TensorShape):
            for tensor in op.outputs:
                tensor._shape_val = shapes
        elif len(shapes) == len(op.outputs) and all(isinstance(shape, TensorShape) for shape in shapes):
            for tensor, shape in zip(op.outputs, shapes):
                tensor._shape_val = shape
        else:
            raise errors.at_op(errors.InternalError, op, f"The shape rule gave {shapes!r}, not a shape per output")

    def _apply_dependencies(self, op: Operation) -> None:
        producers = {tensor.op for tensor in op.inputs}
        waits: list[Operation] = []
        for block in self.scopes.dependencies:
            # An input made in the block has waited already.
            if block.members.isdisjoint(producers):
                waits += block.ops
            block.members.add(op)
        op.control_inputs = [other for other in dict.fromkeys(waits) if other not in producers]

    def _apply_device_functions(self, op: Any) -> None:
        """Gives `op` the device of the open scopes. Keras passes a stand-in for an op, which wants a DeviceSpec."""
        for device in reversed(self.scopes.devices):
            spec = device(op) if callable(device) else merge_devices(device, device_name(op.device))
            is_plain = isinstance(op, Operation) or not isinstance(spec, str)
            op._set_device(spec if is_plain else DeviceSpec.from_string(spec))

    def _place(self, op: Operation) -> None:
        self._apply_device_functions(op)
        if colocation := self.scopes.colocation:
            op.device = next((other.device for other in colocation if other.device), op.device)
            groups = {as_str(group) for other in colocation for group in other.colocation_groups()}
            op.attrs["_class"] = tuple(sorted(groups))

    # Names

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """`name` in the current name scope, with a suffix if it is taken. Names that differ in case count as one."""
        if scope := self.scopes.name:
            name = f"{scope}/{name}"
        key, counts = name.lower(), self._name_counts
        with self._lock:
            suffix = counts.get(key, 0)
            while suffix and f"{key}_{suffix}" in counts:
                suffix += 1
            if mark_as_used:
                counts[key] = suffix + 1
                if suffix:
                    counts[f"{key}_{suffix}"] = 1
        return f"{name}_{suffix}" if suffix else name

    def reserve_name(self, name: str) -> None:
        """Keeps `unique_name` from giving out this full name."""
        self._name_counts.setdefault(name.lower(), 1)

    def claim_name(self, name: str | None) -> str:
        """The full name of a new op or scope. A name that ends in "/" is full already, and no name means the root."""
        if isinstance(name, bytes):
            name = name.decode()
        if not isinstance(name, str | None):
            raise TypeError(f"A name must be a string, not {name!r}")
        if not name:
            return ""
        if not (_INNER_NAME if self.scopes.name else _ROOT_NAME).fullmatch(name):
            raise ValueError(f"'{name}' is not a valid scope name or op name")
        return name[:-1] if name[-1] == "/" else self.unique_name(name)

    def get_name_scope(self) -> str:
        return self.scopes.name

    # Scopes

    @contextlib.contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """Prefixes the names of new ops. Gives the prefix, with which the same scope can be entered again."""
        scopes = self.scopes
        outer = scopes.name
        scopes.name = inner = self.claim_name(name)
        try:
            yield inner + "/" if name else ""
        finally:
            scopes.name = outer

    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
        """Makes new ops wait for `control_inputs`. None leaves all such blocks, and any cond or loop."""
        if control_inputs is None:
            return self.scopes.setting(dependencies=(), control_flow_context=None)
        return self._waiting_for([self._as_operation(item) for item in control_inputs])

    @contextlib.contextmanager
    def _waiting_for(self, ops: list[Operation]) -> Iterator[None]:
        with self.scopes.setting(dependencies=(*self.scopes.dependencies, _Dependencies(ops))):
            yield

    def _as_operation(self, item: Any) -> Operation:
        element = self.as_graph_element(item.op if isinstance(item, IndexedSlices) else item)
        return element.op if isinstance(element, Tensor) else element

    @contextlib.contextmanager
    def device(self, device_name_or_function: Any) -> Iterator[None]:
        """Places new ops by a name, a DeviceSpec or a function of the op. None leaves all outer device scopes."""
        device = device_name_or_function
        if isinstance(device, str | DeviceSpec):
            device = merge_devices(device_name(device), "")
        elif device is not None and not callable(device):
            raise TypeError(f"A device must be a string, a DeviceSpec, a function or None, not {device!r}")
        with self.scopes.setting(devices=() if device is None else (*self.scopes.devices, device)):
            yield

    @contextlib.contextmanager
    def colocate_with(self, op: Any, ignore_existing: bool = False) -> Iterator[None]:
        """Puts new ops on the device of `op`, whatever the device scopes say."""
        if op is None and not ignore_existing:
            raise ValueError("colocate_with(None) needs ignore_existing=True")
        outer = () if ignore_existing else self.scopes.colocation
        inner = () if op is None else (self._as_operation(op.op if isinstance(op, TensorLike) else op),)
        with self.scopes.setting(colocation=outer + inner, devices=()):
            yield

    def container(self, container_name: str) -> AbstractContextManager[str]:
        return self.scopes.setting(container_name, container=container_name)

    @contextlib.contextmanager
    def gradient_override_map(self, op_type_map: Mapping[str, str]) -> Iterator[None]:
        """Gives new ops of these types the gradients registered under other names."""
        if not isinstance(op_type_map, dict) or not all(isinstance(x, str) for kv in op_type_map.items() for x in kv):
            raise TypeError("op_type_map must be a dictionary from strings to strings")
        with self.scopes.setting(gradient_overrides={**self.scopes.gradient_overrides, **op_type_map}):
            yield

    def _attr_scope(self, attr_map: Mapping[str, Any]) -> AbstractContextManager[None]:
        """Gives new ops these AttrValues, such as `_XlaCompile`. A value of None takes an outer one back."""
        if not isinstance(attr_map, dict) or not all(name.startswith("_") for name in attr_map):
            raise TypeError("attr_map must be a dictionary from names that start with an underscore to AttrValues")
        merged = {**self.scopes.attrs, **plain_attrs({}, attr_map)}
        return self.scopes.setting(attrs={name: value for name, value in merged.items() if value is not None})

    def _original_op(self, op: Operation) -> AbstractContextManager[None]:
        """The errors of new ops also name `op`, from which they were derived."""
        return self.scopes.setting(original_op=op)

    def _kernel_label_map(self, op_to_kernel_label_map: Mapping[str, str]) -> AbstractContextManager[None]:
        """Would choose among TensorFlow's kernels for an op type, which all give the same results."""
        return contextlib.nullcontext()

    def _get_control_flow_context(self) -> Any:
        return self.scopes.control_flow_context

    def _set_control_flow_context(self, ctx: Any) -> None:
        self.scopes.control_flow_context = ctx

    def switch_to_thread_local(self) -> None:
        """Has nothing to switch: scopes always belong to their thread."""

    # Finding ops and tensors

    def as_graph_def(self, from_version: int | None = None, add_shapes: bool = False) -> Any:
        """The whole graph, whatever `from_version` says. `add_shapes` records shapes in `_output_shapes` attrs."""
        from graphjit.formats.graph_def import as_graph_def

        return as_graph_def(self, add_shapes)

    @property
    def graph_def_versions(self) -> Any:
        from graphjit.formats.graph_def import graph_def_versions

        return graph_def_versions()

    def get_operations(self) -> list[Operation]:
        with self._lock:
            return list(self._ops.values())

    def as_graph_element(self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True) -> Any:
        """The Tensor or Operation of this graph that `obj` is, names, or gives from `_as_graph_element()`."""
        if not (allow_tensor or allow_operation):
            raise ValueError("One of allow_tensor and allow_operation must be true")
        wanted = " or ".join(["Tensor"] * allow_tensor + ["Operation"] * allow_operation)
        if hasattr(obj, "_as_graph_element"):
            obj = obj._as_graph_element()
        if isinstance(obj, str | bytes):
            name = as_str(obj)
            if not (allow_tensor if ":" in name else allow_operation):
                raise ValueError(f"'{name}' cannot name a {wanted}: tensors are named 'op:index', and ops just 'op'")
            return self._find(name)
        if (allow_tensor and isinstance(obj, Tensor)) or (allow_operation and isinstance(obj, Operation)):
            self.check_owns(obj)
            return obj
        raise TypeError(f"Can not convert a {type(obj).__name__} into a {wanted}.")

    def _find(self, name: str) -> Operation | Tensor:
        op_name, colon, index = name.partition(":")
        if colon and not index.isdecimal():
            raise ValueError(f"'{name}' is not a tensor name, which has the form 'op:index'")
        op = self._ops.get(op_name)
        if op is None:
            raise KeyError(f"'{name}' does not exist: the graph has no op named '{op_name}'")
        if colon and int(index) >= len(op.outputs):
            raise KeyError(f"'{name}' does not exist: the op '{op_name}' has {len(op.outputs)} outputs")
        return op.outputs[int(index)] if colon else op

    def get_operation_by_name(self, name: str) -> Operation:
        return self.as_graph_element(as_str(name), allow_tensor=False)

    def get_tensor_by_name(self, name: str) -> Tensor:
        return self.as_graph_element(as_str(name), allow_operation=False)

    def prevent_feeding(self, tensor: Tensor) -> None:
        self._unfeedable.add(tensor)

    def is_feedable(self, tensor: Tensor) -> bool:
        return tensor not in self._unfeedable

    def prevent_fetching(self, op: Operation) -> None:
        self._unfetchable.add(op)

    def is_fetchable(self, tensor_or_op: Tensor | Operation) -> bool:
        return (tensor_or_op.op if isinstance(tensor_or_op, Tensor) else tensor_or_op) not in self._unfetchable

    # Collections

    @property
    def collections(self) -> list[Any]:
        return list(self._collections)

    def get_all_collection_keys(self) -> list[str]:
        return [key for key in self.collections if isinstance(key, str)]

    def add_to_collection(self, name: Any, value: Any) -> None:
        self._check_not_finalized()
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: Any) -> list[Any]:
        """The collection itself, so that changes to the list change the graph."""
        with self._lock:
            return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """A copy of the collection, or of the items whose names start with a match of the pattern `scope`."""
        items = list(self._collections.get(name, ()))
        if scope is None:
            return items
        pattern = re.compile(scope)
        return [item for item in items if hasattr(item, "name") and pattern.match(item.name)]

    def clear_collection(self, name: Any) -> None:
        self._check_not_finalized()
        self._collections.pop(name, None)


def lasting_graph() -> Graph:
    """This thread's default graph outside all `as_default` blocks."""
    if graph_stack.fallback is None:
        graph_stack.fallback = Graph()
    return graph_stack.fallback


def get_default_graph() -> Graph:
    return graph_stack.top() or lasting_graph()


def reset_default_graph() -> None:
    if graph_stack.items:
        raise AssertionError("reset_default_graph cannot be used inside `with graph.as_default()` or `with Session()`")
    graph_stack.fallback = None


def graph_of(values: Iterable[Any]) -> Graph:
    """The one graph that the tensors, variables and ops among `values` (or lists of them) are in, or the default.

    While a function is being traced it is always the function's graph, which captures what lies outside it.
    """
    if graph_stack.items and graph_stack.items[-1].building_function:
        return graph_stack.items[-1]
    first: Any = None
    for value in values:
        for item in value if isinstance(value, list | tuple) else (value,):
            if isinstance(item, (TensorLike, Operation)):
                element: Any = item
            elif hasattr(item, "_as_graph_element"):
                element = item._as_graph_element()
            else:
                continue
            if first is None:
                first = element
            elif element.graph is not first.graph:
                raise ValueError(f"{element} must be from the same graph as {first}.")
    return get_default_graph() if first is None else first.graph
