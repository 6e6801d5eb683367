"""Branches, loops, calls and gradients whose parts are `Defun` functions. Each gives a list of tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphjit.formats.functions import StoredFunction, library_of
from graphjit.graph import Tensor, convert_n_to_tensor, convert_to_tensor, get_default_graph, int32, name_scope
from graphjit.library.functions.defun import DefinedFunction, Defun, OverloadedFunction
from graphjit.library.graph_files.calls import publish
from graphjit.library.graph_files.importer import Callee
from graphjit.library.graph_files.rewrites import Built
from graphjit.library.graph_files.rewriting import functional


def _defined(function: Any, inputs: Sequence[Tensor]) -> DefinedFunction:
    dtypes = [x.dtype.base_dtype for x in inputs]
    if not isinstance(function, DefinedFunction | OverloadedFunction):
        python = function
        function = Defun(*dtypes)((lambda *values: python(*values)) if dtypes else (lambda: python()))
    return function.instantiate(dtypes) if isinstance(function, OverloadedFunction) else function


class _Closure(Callee):
    """A function that brings along the tensors that it has captured."""

    def __init__(self, function: Any, inputs: Sequence[Tensor]) -> None:
        defined = _defined(function, inputs)
        super().__init__(defined.stored)
        self._captured = defined.captured_inputs

    def inline(self, inputs: Sequence[Tensor], shares_state: bool = False) -> Any:
        missing = len(self.parameter_dtypes()) > len(inputs)
        return super().inline([*inputs, *self._captured] if missing else inputs, shares_state)


def _built(name: str | None, op_type: str, inputs: Sequence[Any], make: Callable[[list[Tensor]], Built]) -> Any:
    with name_scope(name, op_type, list(inputs)):
        op, built = publish(make(convert_n_to_tensor(inputs)))
    return built.tensors or op


def If(cond: Any, inputs: Sequence[Any], then_branch: Any, else_branch: Any, name: str | None = None) -> Any:
    """One of the two functions of `inputs`. A scalar `cond` is true unless it is zero, and any other unless empty."""

    def make(tensors: list[Tensor]) -> Built:
        branches = [_Closure(function, tensors[1:]) for function in (then_branch, else_branch)]
        return functional.branch_if(*tensors, then_branch=branches[0], else_branch=branches[1])

    return _built(name, "If", [cond, *inputs], make)


def Case(branch_index: Any, inputs: Sequence[Any], branches: Sequence[Any], name: str | None = None) -> Any:
    def make(tensors: list[Tensor]) -> Built:
        return functional.branch_case(*tensors, branches=[_Closure(function, tensors[1:]) for function in branches])

    return _built(name, "Case", [branch_index, *inputs], make)


def While(input_: Sequence[Any], cond: Any, body: Any, name: str | None = None, hostmem: Any = None) -> Any:
    """Repeats `input_ = body(*input_)` while `cond(*input_)`."""

    def make(tensors: list[Tensor]) -> Built:
        return functional.loop_while(*tensors, cond=_Closure(cond, tensors), body=_Closure(body, tensors))

    return _built(name, "While", input_, make)


def For(
    start: Any, limit: Any, delta: Any, inputs: Sequence[Any], body: Any, name: str | None = None, hostmem: Any = None,
    rewrite_with_while: Any = None,
) -> Any:  # fmt: skip
    """Sets `inputs = body(i, *inputs)` for each i in `range(start, limit, delta)`."""

    def make(tensors: list[Tensor]) -> Built:
        return functional.loop_for(*tensors, body=_Closure(body, tensors[2:]))

    bounds = [convert_to_tensor(x, int32) for x in (start, limit, delta)]
    results = _built(name, "While" if rewrite_with_while else "For", [*bounds, *inputs], make)
    return results if inputs else []


def _named(name: str) -> StoredFunction:
    graph = get_default_graph()
    while name not in library_of(graph).functions:
        if graph.outer is None:
            raise ValueError(f"The graph has no function named '{name}'")
        graph = graph.outer
    return library_of(graph).functions[name]


def Gradient(inputs: Sequence[Any], f: DefinedFunction | str, name: str | None = None) -> Any:
    """The gradients of `f`'s inputs. `inputs` has those inputs, and then the gradient of each result."""
    function = Callee(_named(f) if isinstance(f, str) else f.stored)
    return _built(name, "SymbolicGradient", inputs, lambda x: Built(functional.gradient(*x, f=function)))


def symbolic_gradient(input: Sequence[Any], Tout: Any, f: DefinedFunction | str, name: str | None = None) -> Any:
    return Gradient(input, f, name)


def partitioned_call(
    args: Sequence[Any], f: Any, tout: Any = None, executing_eagerly: Any = None, config: Any = None,
    executor_type: Any = None,
) -> Any:  # fmt: skip
    return _built(None, "PartitionedCall", args, lambda x: functional.partitioned_call(*x, f=_Closure(f, x)))


def remote_call(target: Any, args: Sequence[Any], Tout: Any, f: Any, name: str | None = None) -> Any:
    """Calls `f` here, since a graph runs in one process."""
    return _built(name, "RemoteCall", args, lambda x: functional.partitioned_call(*x, f=_Closure(f, x)))
