"""`tf.CriticalSection`: groups of ops of which only one runs at a time, in all threads of a Session."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from graphjit.graph import Operation, Tensor, build, control_dependencies, init_scope, name_scope, resource
from graphjit.library.control_flow.contexts import encloses
from graphjit.library.control_flow.tensor_array import TensorArray
from graphjit.ops import array, control
from graphjit.util import nest

CRITICAL_SECTIONS, CRITICAL_SECTION_EXECUTIONS = "critical_sections", "critical_section_executions"


class _Execution(NamedTuple):
    op: Operation  # that takes the mutex
    mutex: Tensor
    resources: set[Tensor]
    is_exclusive: bool


def _copy(value: Any) -> Any:
    """The value again, after the open control dependencies."""
    if isinstance(value, Operation):
        return control.group(value)
    return value.identity() if isinstance(value, TensorArray) else array.identity(value)


def _origin(handle: Tensor) -> Tensor:
    while handle.op.type in ("Enter", "Switch", "Identity"):
        handle = handle.op.inputs[0]
    return handle


def _wait_for_inputs(lock: Operation, section: list[Operation]) -> None:
    """What the section takes from outside may need the mutex too, so it must be ready before the mutex is taken."""
    sources = [source for op in section for source in (*(x.op for x in op.inputs), *op.control_inputs)]
    outside = [op for op in dict.fromkeys(sources) if op._id < lock._id and op not in lock.control_inputs]
    if awaited := [op for op in outside if encloses(op.control_flow_context, lock.control_flow_context)]:
        lock._add_control_input(control.group(*awaited))


class CriticalSection:
    """Objects with one `shared_name` share their mutex."""

    def __init__(
        self, name: str | None = None, shared_name: str | None = None, critical_section_def: Any = None,
        import_scope: str | None = None,
    ) -> None:  # fmt: skip
        if critical_section_def is not None:
            raise NotImplementedError("A CriticalSection cannot be made from a message, as in TensorFlow 1.14")
        with name_scope(name, "CriticalSection", []) as scope, init_scope():
            self._handle = build("MutexV2", shared_name=shared_name or scope, name=scope)
        self._handle.graph.add_to_collection(CRITICAL_SECTIONS, self)

    @property
    def name(self) -> str:
        return self._handle.op.name

    def _is_own_mutex(self, handle: Tensor) -> bool:
        return handle.op.type == "MutexV2" and handle.op.attrs["shared_name"] == self._handle.op.attrs["shared_name"]

    def execute(self, fn: Callable[[], Any], exclusive_resource_access: bool = True, name: str | None = None) -> Any:
        """The results of `fn()`, whose ops run under the mutex.

        With `exclusive_resource_access`, no other CriticalSection may use the same resource variables.
        """
        with name_scope(name, "critical_section_execute", []):
            lock = build("MutexLock", self._handle)
            start = lock.graph.version
            with control_dependencies([lock]):
                returned = fn()
                results = [_copy(value) for value in nest.flatten(returned)]
            section = lock.graph.get_operations()[start:]
            used = {_origin(x) for op in section for x in op.inputs if x.dtype is resource}
            self._check(_Execution(lock.op, self._handle, used, exclusive_resource_access))
            _wait_for_inputs(lock.op, section)
            with control_dependencies([x.flow if isinstance(x, TensorArray) else x for x in results]):
                released = build("ConsumeMutexLock", lock)
            with control_dependencies([released]):
                return nest.pack_sequence_as(returned, [_copy(value) for value in results])

    def _check(self, new: _Execution) -> None:
        if any(map(self._is_own_mutex, new.resources)):
            raise ValueError(
                "The function attempts to directly access the CriticalSection in which it would be running, and so"
                " would wait for itself"
            )
        executions = self._handle.graph.get_collection_ref(CRITICAL_SECTION_EXECUTIONS)
        for other in executions:
            shared = other.resources & new.resources
            if shared and (new.is_exclusive or other.is_exclusive) and not self._is_own_mutex(other.mutex):
                raise ValueError(
                    f"The critical sections '{self.name}' and '{other.mutex.op.name}' both use"
                    f" {', '.join(sorted(x.op.name for x in shared))}, but one has requested exclusive resource access"
                    " of this resource. Pass exclusive_resource_access=False to both if that is intended"
                )
        executions.append(new)
