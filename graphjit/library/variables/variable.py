"""`tf.Variable` and its two kinds.

A ref variable is read when the op that uses it runs. A resource variable is read by an op of its own, which takes a
snapshot. Both make the ops and names that TF does, since graph-seeded random ops depend on the number of ops.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from graphjit.formats import protos
from graphjit.graph import (
    UNKNOWN,
    DType,
    GraphKeys,
    IndexedSlices,
    Operation,
    Tensor,
    TensorLike,
    TensorShape,
    as_shape,
    build,
    colocate_with,
    convert_to_tensor,
    device,
    get_default_graph,
    get_default_session,
    graph_of,
    init_scope,
    name_scope,
    register_tensor_conversion_function,
)
from graphjit.graph.operators import TensorOperators
from graphjit.graph.scopes import prepend_name_scope, strip_name_scope
from graphjit.library.control_flow import cond
from graphjit.library.tracking.base import VARIABLE_VALUE_KEY, Trackable
from graphjit.library.variables.initial_values import without_uninitialized_reads
from graphjit.library.variables.parts import SaveSliceInfo
from graphjit.library.variables.store import get_store, resource_variables_enabled
from graphjit.ops import array, state


class VariableSynchronization(enum.Enum):
    """When the copies of a distributed variable are combined. With one process there is one copy."""

    AUTO = 0
    NONE = 1
    ON_WRITE = 2
    ON_READ = 3


class VariableAggregation(enum.Enum):
    """How the copies of a distributed variable are combined."""

    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = ONLY_FIRST_TOWER = 3


def is_trainable(trainable: bool | None, synchronization: Any) -> bool:
    on_read = synchronization is VariableSynchronization.ON_READ
    if trainable and on_read:
        rule = "Synchronization value can be set to VariableSynchronization.ON_READ only for non-trainable variables"
        raise ValueError(f"{rule}, so pass trainable=False")
    return not on_read if trainable is None else trainable


class _VariableMetaclass(type):
    """Calling `Variable` itself goes through the open creator scopes, and then picks a kind."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return _create(*args, **kwargs) if cls is Variable else super().__call__(*args, **kwargs)


class Variable(TensorLike, TensorOperators, Trackable, metaclass=_VariableMetaclass):
    """A value that a Session keeps between runs. It can be used wherever a tensor can."""

    _save_slice_info: SaveSliceInfo | None = None  # set for a part of a partitioned variable
    SaveSliceInfo = SaveSliceInfo
    _is_resource = False
    _distribute_strategy = None
    _variable: Tensor  # the ref tensor, or the handle
    _initializer_op: Operation
    _initial_value: Any  # a tensor, or None if an imported variable's file does not name one

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Any = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        expected_shape: Any = None,
        import_scope: str | None = None,
        constraint: Callable[[Any], Any] | None = None,
        use_resource: bool | None = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
        shape: Any = None,
    ) -> None:
        if variable_def is not None:
            if initial_value is not None:
                raise ValueError("variable_def and initial_value are mutually exclusive.")
            self._adopt(variable_def, import_scope)
            return
        if initial_value is None:
            raise ValueError("initial_value must be specified.")
        if not isinstance(collections, list | tuple | set | None):
            raise ValueError(f"collections must be a list, a tuple or a set, not {collections!r}")
        if constraint is not None and not callable(constraint):
            raise ValueError(f"constraint must be callable, not {constraint!r}")
        self._synchronization = VariableSynchronization(synchronization or VariableSynchronization.AUTO)
        self._aggregation = VariableAggregation(aggregation or VariableAggregation.NONE)
        self._trainable = is_trainable(trainable, self._synchronization)
        self._constraint, self._caching_device, self._given_name = constraint, caching_device, name or "Variable"
        with name_scope(name, "Variable", [] if callable(initial_value) else [initial_value]) as scope, init_scope():
            if not scope:
                raise ValueError("A variable's name cannot be empty")
            self._initial_value = value = self._convert_initial_value(initial_value, dtype, scope)
            if validate_shape and not self._is_resource and not value.shape.is_fully_defined():
                raise ValueError(f"initial_value must have a shape specified, unless validate_shape=False: {value}")
            if shape is None:
                shape = value.shape if validate_shape or self._is_resource else UNKNOWN
            self._build(scope, as_shape(shape), validate_shape)
        keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
        self.graph.add_to_collections(keys + [GraphKeys.TRAINABLE_VARIABLES] * bool(self._trainable), self)
        get_store(self.graph).by_op[self.op] = self

    def _adopt(self, message: Any, scope: str | None) -> None:
        """Stands for ops that the graph has already, which a VariableDef names."""
        graph = get_default_graph()

        def find(name: str) -> Any:
            return graph.as_graph_element(prepend_name_scope(name, scope))

        self._variable, self._initializer_op = find(message.variable_name), find(message.initializer_name)
        declaration, snapshot = getattr(self._variable, "op", None), find(message.snapshot_name)
        is_kind = declaration and (
            declaration.type == "VarHandleOp" if self._is_resource else self._variable.dtype.is_ref
        )
        if not (is_kind and isinstance(snapshot, Tensor) and isinstance(self._initializer_op, Operation)):
            raise ValueError(f"The VariableDef of '{message.variable_name}' does not describe a {type(self).__name__}")
        self._adopt_snapshot(snapshot)
        self._given_name = self.op.name
        self._initial_value = find(message.initial_value_name) if message.initial_value_name else None
        self._guarded_value = self.initializer.inputs[1] if self.initializer.inputs[1:] else self._initial_value
        self._synchronization = VariableSynchronization(message.synchronization)
        self._aggregation = VariableAggregation(message.aggregation)
        self._trainable, self._constraint, self._caching_device = message.trainable, None, None
        if message.HasField("save_slice_info_def"):
            self._save_slice_info = SaveSliceInfo(save_slice_info_def=message.save_slice_info_def, import_scope=scope)
        get_store(graph).by_op.setdefault(self.op, self)

    def _adopt_snapshot(self, snapshot: Tensor) -> None:
        self._snapshot = snapshot

    def _saved_snapshot(self) -> Tensor:
        return self._snapshot

    @staticmethod
    def from_proto(variable_def: Any, import_scope: str | None = None) -> Variable:
        """The variable whose ops a VariableDef names, in the default graph."""
        kind = ResourceVariable if variable_def.is_resource else RefVariable
        return kind(variable_def=variable_def, import_scope=import_scope)

    def to_proto(self, export_scope: str | None = None) -> Any:
        """A VariableDef, or None if the variable lies outside `export_scope`."""
        if export_scope and strip_name_scope(self._variable.name, export_scope) == self._variable.name:
            return None
        parts = {
            "variable_name": self._variable,
            "initializer_name": self.initializer,
            "snapshot_name": self._saved_snapshot(),
            "initial_value_name": self.initial_value,
        }
        names: dict[str, Any] = {
            field: strip_name_scope(part.name, export_scope) for field, part in parts.items() if part is not None
        }
        return protos.VariableDef(
            **names,
            save_slice_info_def=self._save_slice_info and SaveSliceInfo(*self._save_slice_info).to_proto(export_scope),
            is_resource=self._is_resource,
            trainable=bool(self._trainable),
            synchronization=self._synchronization.value,
            aggregation=self._aggregation.value,
        )

    def _convert_initial_value(self, initial_value: Any, dtype: Any, scope: str) -> Tensor:
        with contextlib.ExitStack() as scopes:
            if callable(initial_value) or self._is_resource:
                scopes.enter_context(name_scope("Initializer"))
                scopes.enter_context(device(None))
                # The variable's op does not exist yet, so these ops name it as their neighbour by hand.
                settings = get_default_graph().scopes
                scopes.enter_context(settings.setting(attrs={**settings.attrs, "_class": (f"loc:@{scope[:-1]}",)}))
            value = initial_value() if callable(initial_value) else initial_value
            value = convert_to_tensor(value, dtype, "initial_value")
        if value.op.control_flow_context is not None:
            place = "inside a control-flow construct, such as a cond or a loop"
            raise ValueError(f"The initial value of {scope} is made {place}; pass a function instead")
        return value

    def _build(self, scope: str, shape: TensorShape, validate_shape: bool) -> None:
        """Makes the variable's ops, given its initial value."""
        raise NotImplementedError

    def _guard_initial_value(self, scope: str) -> Tensor:
        self._guarded_value = without_uninitialized_reads(self._initial_value, scope[:-1])
        return self._guarded_value

    @contextlib.contextmanager
    def _where_read(self) -> Iterator[None]:
        if self._caching_device is None:
            with colocate_with(self._variable):
                yield
        else:
            with colocate_with(None, ignore_existing=True), device(self._caching_device):
                yield

    name = property(lambda self: self._variable.name)
    op = property(lambda self: self._variable.op)
    graph = property(lambda self: self._variable.graph)
    device = property(lambda self: self._variable.device)
    dtype = property(lambda self: self._variable.dtype)
    shape = property(lambda self: state.stored_shape(self._variable))
    initializer = property(lambda self: self._initializer_op)
    initial_value = property(lambda self: self._initial_value)
    trainable = property(lambda self: self._trainable)
    constraint = property(lambda self: self._constraint)
    synchronization = property(lambda self: self._synchronization)
    aggregation = property(lambda self: self._aggregation)
    _shared_name = property(lambda self: self._variable.op.name)
    _unique_id = property(lambda self: self._variable.name)
    _graph_key = property(lambda self: self.graph._graph_key)
    _in_graph_mode = True
    _gradient_target = property(lambda self: self._variable, doc="What `tf.gradients` differentiates with respect to.")

    def _ref(self) -> Tensor:
        """The first input of ops that update this variable: its ref tensor, or its handle."""
        return self._variable

    def _as_graph_element(self) -> Tensor:
        return self._variable

    def _gather_saveables_for_checkpoint(self) -> dict[str, Any]:
        return {VARIABLE_VALUE_KEY: self}

    def _get_save_slice_info(self) -> Any:
        return self._save_slice_info

    def _set_save_slice_info(self, save_slice_info: Any) -> None:
        self._save_slice_info = save_slice_info

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        raise NotImplementedError("A resource variable's shape is fixed when it is made")

    def value(self) -> Tensor:
        """The tensor that the variable converts to."""
        raise NotImplementedError

    def read_value(self) -> Tensor:
        """A new read, which obeys the control dependencies that are open."""
        raise NotImplementedError

    def _is_initialized(self, name: str | None = None) -> Tensor:
        op_type = "VarIsInitializedOp" if self._is_resource else "IsVariableInitialized"
        return build(op_type, self._variable, name=name)

    def initialized_value(self) -> Tensor:
        """The variable's value, or its initial value as long as it has none."""
        with self.graph.as_default(), init_scope():
            return cond(self._is_initialized(), self.read_value, lambda: self._guarded_value)

    def eval(self, session: Any = None) -> Any:
        return self._as_graph_element().eval(session=session)

    def load(self, value: Any, session: Any = None) -> None:
        """Sets the value in a session, and adds no op to the graph."""
        session = session or get_default_session()
        if session is None:
            raise ValueError(f"Cannot load '{self.name}': pass a session, or make one the default")
        session.run(self.initializer, {self.initializer.inputs[1]: value})

    def _update(self, op_type: str, value: Any, use_locking: Any, name: str | None, read_value: bool) -> Any:
        raise NotImplementedError

    def assign(self, value: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True) -> Any:
        """Stands for the variable after it is set. Without `read_value`, gives just the op."""
        return self._update("Assign", value, use_locking, name, read_value)

    def assign_add(
        self, delta: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        return self._update("AssignAdd", delta, use_locking, name, read_value)

    def assign_sub(
        self, delta: Any, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> Any:
        return self._update("AssignSub", delta, use_locking, name, read_value)

    def _scatter(self, scatter: Callable[..., Any], slices: Any, use_locking: bool, name: str | None) -> Any:
        if not isinstance(slices, IndexedSlices):
            raise ValueError(f"sparse_delta must be an IndexedSlices, not {slices!r}")
        return scatter(self, slices.indices, slices.values, use_locking, name)

    def scatter_update(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Any:
        return self._scatter(state.scatter_update, sparse_delta, use_locking, name)

    def scatter_add(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Any:
        return self._scatter(state.scatter_add, sparse_delta, use_locking, name)

    def scatter_sub(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Any:
        return self._scatter(state.scatter_sub, sparse_delta, use_locking, name)

    def batch_scatter_update(self, sparse_delta: Any, use_locking: bool = False, name: str | None = None) -> Any:
        return self._scatter(state.batch_scatter_update, sparse_delta, use_locking, name)

    def scatter_nd_update(self, indices: Any, updates: Any, name: str | None = None) -> Any:
        return state.scatter_nd_update(self, indices, updates, True, name)

    def scatter_nd_add(self, indices: Any, updates: Any, name: str | None = None) -> Any:
        return state.scatter_nd_add(self, indices, updates, True, name)

    def scatter_nd_sub(self, indices: Any, updates: Any, name: str | None = None) -> Any:
        return state.scatter_nd_sub(self, indices, updates, True, name)

    def count_up_to(self, limit: int) -> Tensor:
        return state.count_up_to(self, limit)

    def _strided_slice_assign(self, begin: Any, end: Any, strides: Any, value: Any, **attrs: Any) -> Any:
        raise NotImplementedError

    def __getitem__(self, key: Any) -> Tensor:
        """A slice, whose `assign(value)` updates that part of the variable."""
        return array.getitem(self.value(), key, self)

    def __iter__(self) -> NoReturn:
        raise TypeError(f"Variable '{self.name}' is not iterable. Use tf.unstack or tf.map_fn.")

    def __repr__(self) -> str:
        return f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}>"


class RefVariable(Variable):
    def _build(self, scope: str, shape: TensorShape, validate_shape: bool) -> None:
        self._variable = build("VariableV2", shape=shape, dtype=self._initial_value.dtype, name=scope)
        self._initializer_op = state.assign(self._variable, self._guard_initial_value(scope), validate_shape).op
        with self._where_read():
            self._snapshot = self.read_value()

    def value(self) -> Tensor:
        return self._snapshot

    def read_value(self) -> Tensor:
        return array.identity(self._variable, "read")

    def set_shape(self, shape: Any) -> None:
        self._variable.set_shape(shape)
        self._snapshot.set_shape(shape)

    def _update(self, op_type: str, value: Any, use_locking: Any, name: str | None, read_value: bool) -> Any:
        updated = state.update_ref(op_type, self._variable, value, use_locking=use_locking, name=name)
        return updated if read_value else updated.op

    def _strided_slice_assign(self, begin: Any, end: Any, strides: Any, value: Any, **attrs: Any) -> Tensor:
        return build("StridedSliceAssign", self._variable, begin, end, strides, value, **attrs)


class ResourceVariable(Variable):
    _is_resource = True
    _cached_value: Tensor | None = None

    def _build(self, scope: str, shape: TensorShape, validate_shape: bool) -> None:
        self._dtype = dtype = self._initial_value.dtype.base_dtype
        self._variable = build("VarHandleOp", shape=shape, dtype=dtype, shared_name=scope[:-1], name=scope)
        with name_scope("IsInitialized"):
            self._is_initialized()
        with device(None), device(self.device):
            value = self._guard_initial_value(scope)
            self._initializer_op = build("AssignVariableOp", self.handle, value, name="Assign")
        with name_scope("Read"):
            with device(None), device(self.device):
                self._graph_element = self._read()
            if self._caching_device is not None:
                with self._where_read():
                    self._cached_value = array.identity(self._graph_element)

    def _adopt_snapshot(self, snapshot: Tensor) -> None:
        self._dtype, self._graph_element = self.op.attrs["dtype"], snapshot
        if snapshot.op.type == "Identity":
            self._cached_value, self._graph_element = snapshot, snapshot.op.inputs[0]

    def _saved_snapshot(self) -> Tensor:
        return self._graph_element if self._cached_value is None else self._cached_value

    handle = _handle = property(lambda self: self._variable)
    dtype = property(lambda self: self._dtype)
    create = property(lambda self: self._initializer_op)

    def _as_graph_element(self) -> Tensor:
        return self._graph_element

    def is_initialized(self, name: str | None = None) -> Tensor:
        return self._is_initialized(name)

    def _read(self) -> Tensor:
        return build("ReadVariableOp", self.handle, dtype=self._dtype)

    def value(self) -> Tensor:
        return self._read() if self._cached_value is None else self._cached_value

    def read_value(self) -> Tensor:
        with graph_of([self]).name_scope("Read"):
            value = self._read()
        return array.identity(value)

    def sparse_read(self, indices: Any, name: str | None = None) -> Tensor:
        """The rows at `indices`."""
        return array.identity(build("ResourceGather", self.handle, indices, dtype=self._dtype, name=name or "Gather"))

    def gather_nd(self, indices: Any, name: str | None = None) -> Tensor:
        """The slices at the coordinates along the last axis of `indices`."""
        slices = build("ResourceGatherNd", self.handle, indices, dtype=self._dtype, name=name or "GatherNd")
        return array.identity(slices)

    def _after(self, update: Operation) -> ResourceVariable:
        return UpdatedVariable(self, update)

    def _update(self, op_type: str, value: Any, use_locking: Any, name: str | None, read_value: bool) -> Any:
        with graph_of([self]).as_default():
            update = build(f"{op_type}VariableOp", self.handle, convert_to_tensor(value, self._dtype), name=name)
        return self._after(update) if read_value else update

    def _strided_slice_assign(self, begin: Any, end: Any, strides: Any, value: Any, **attrs: Any) -> Any:
        with graph_of([self]).as_default():
            value = convert_to_tensor(value, self._dtype)
        return self._after(build("ResourceStridedSliceAssign", self.handle, begin, end, strides, value, **attrs))

    def __bool__(self) -> bool:
        return bool(self._graph_element)

    def _refuse_in_place(self, other: Any) -> NoReturn:
        raise RuntimeError(f"An operator such as += cannot update '{self.name}'; use assign, assign_add or assign_sub")

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = _refuse_in_place


class UpdatedVariable(ResourceVariable):
    """What updating a resource variable gives: the same variable, but every read waits for the update."""

    def __init__(self, variable: ResourceVariable, update: Operation) -> None:
        vars(self).update(vars(variable), _cached_value=None, _parent_op=update)
        self._graph_element = self._read()

    name = property(lambda self: self._parent_op.name)
    op = property(lambda self: self._parent_op)

    def _read(self) -> Tensor:
        with graph_of([self]).control_dependencies([self.op]):
            return super()._read()

    def read_value(self) -> Tensor:
        return self._read()

    def sparse_read(self, indices: Any, name: str | None = None) -> Tensor:
        with graph_of([self]).control_dependencies([self.op]):
            return super().sparse_read(indices, name)

    def gather_nd(self, indices: Any, name: str | None = None) -> Tensor:
        with graph_of([self]).control_dependencies([self.op]):
            return super().gather_nd(indices, name)


def _to_tensor(variable: Variable, dtype: DType | None = None, name: str | None = None, as_ref: bool = False) -> Tensor:
    if dtype is not None and dtype.base_dtype is not variable.dtype.base_dtype:
        raise ValueError(f"Tensor conversion requested dtype {dtype.name} for {variable!r}")
    return variable._ref() if as_ref and not variable._is_resource else variable.value()


register_tensor_conversion_function(Variable, _to_tensor)

_SIGNATURE = inspect.signature(Variable.__init__)


def _make(**arguments: Any) -> Variable:
    saved = arguments.get("variable_def")
    use_resource = arguments.get("use_resource") if saved is None else saved.is_resource
    if use_resource is None:
        use_resource = getattr(get_store().open.scope, "use_resource", None)
    if use_resource is None:
        use_resource = resource_variables_enabled()
    return (ResourceVariable if use_resource else RefVariable)(**arguments)


def _create(*args: Any, **kwargs: Any) -> Any:
    bound = _SIGNATURE.bind(None, *args, **kwargs)
    bound.apply_defaults()
    del bound.arguments["self"]
    create: Callable[..., Any] = _make
    for creator in get_store().open.creators:
        create = functools.partial(creator, create)
    return create(**bound.arguments)


@contextlib.contextmanager
def variable_creator_scope(variable_creator: Callable[..., Any]) -> Iterator[None]:
    """Has new variables made by `variable_creator(next_creator, **arguments)`, the innermost scope's first."""
    opened = get_store(get_default_graph()).open
    outer = opened.creators
    opened.creators = (*outer, variable_creator)
    try:
        yield
    finally:
        opened.creators = outer
