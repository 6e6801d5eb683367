"""The table of op types that graphjit reads from files, and builds out of other ops.

A rewrite is a function that takes the node's inputs by position and its attrs by keyword. It returns a tensor, a list
of tensors, or a named tuple or a dict with an entry for each of the type's output arguments.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from graphjit.formats.functions import StoredFunction
from graphjit.graph import DType, Operation, Tensor, convert_to_tensor, get_default_graph, registry
from graphjit.library.graph_files.dataset_functions import attach_functions
from graphjit.library.graph_files.newer_attrs import check_newer_attr

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Built(NamedTuple):
    """What stands for a node."""

    tensors: list[Tensor]
    effects: Sequence[Operation] = ()  # ops that must run although no tensor needs them
    groups: Mapping[str, int] = {}  # how many tensors each output argument has, if there are several


class Inlined(NamedTuple):
    results: list[Tensor]
    effects: list[Operation]
    arguments: list[Tensor]  # copies of the inputs, from which the function's ops take them
    start: Operation  # it waits for the arguments


class Function(Protocol):
    """The value of an attr that names a function."""

    function: StoredFunction

    def anew(self) -> Function: ...
    def gradient(self) -> Function | None: ...
    def parameter_dtypes(self) -> list[DType]: ...
    def unchanged(self) -> set[int]: ...
    def inline(self, inputs: Sequence[Tensor], shares_state: bool = False) -> Inlined: ...


@dataclasses.dataclass
class Rewrite:
    function: Callable[..., Any]
    when: Callable[[Mapping[str, Any]], bool] | None  # for a type that graphjit has: the AttrValues that call for it

    @functools.cached_property
    def _keywords(self) -> set[str] | None:
        """None if the function takes any."""
        code = inspect.getfullargspec(self.function)
        return None if code.varkw else set(code.kwonlyargs)

    def apply(self, inputs: Sequence[Tensor], attrs: Mapping[str, Any]) -> Built:
        keywords = attrs.keys() if self._keywords is None else self._keywords
        for name, value in attrs.items():
            # The inputs imply their dtypes and their number.
            implied = name == "N" or all(isinstance(x, DType) for x in (value if type(value) is tuple else [value]))
            if name not in keywords and not implied:
                check_newer_attr(name, value)
        try:
            result = self.function(*inputs, **{name: attrs[name] for name in keywords if name in attrs})
        except (AttributeError, LookupError, ArithmeticError) as error:
            raise ValueError(f"its inputs or attrs do not fit its type: {error}") from None
        if isinstance(result, Built | Operation):
            return Built([], [result]) if isinstance(result, Operation) else result
        groups = result._asdict() if hasattr(result, "_asdict") else result if type(result) is dict else {"": result}
        lists = {name: group if isinstance(group, list | tuple) else [group] for name, group in groups.items()}
        tensors = [convert_to_tensor(x) for group in lists.values() for x in group]
        return Built(tensors, (), {name: len(group) for name, group in lists.items()})


REWRITES: dict[str, Rewrite] = {}


def rewrite(op_types: str, when: Callable[[Mapping[str, Any]], bool] | None = None) -> Callable[[_Function], _Function]:
    """Makes the decorated function the rewrite of these op types."""

    def decorate(function: _Function) -> _Function:
        REWRITES.update(dict.fromkeys(op_types.split(), Rewrite(function, when)))
        return function

    return decorate


def rebuild(op_type: str, inputs: Sequence[Tensor], attrs: Mapping[str, Any]) -> dict[str, Any]:
    """Adds an op from a flat list of inputs and a node's attrs. Gives its outputs by argument."""
    definition, inputs = registry.lookup(op_type), list(inputs)
    implied = {argument.type_attr for argument in definition.input_args}
    for name in attrs.keys() - definition.attr_kinds.keys():
        check_newer_attr(name, attrs[name])
    own = definition.convert_attrs(
        {name: attrs[name] for name in definition.attr_kinds.keys() & attrs.keys() - implied}
    )
    if any(kind.kind == "object" for kind in definition.attr_kinds.values()):
        inputs = attach_functions(definition, inputs, own)
    op = get_default_graph().create_op(op_type, inputs, attrs=own)
    return dict(zip([x.name for x in definition.output_args], definition.group_outputs(op.outputs, op.attrs)))
