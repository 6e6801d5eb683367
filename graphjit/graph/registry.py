"""The one place where an op type is defined: its signature, shape rule, gradient and lowering.

    @op("ConcatV2", inputs="values: N*T, axis: Tidx", outputs="output: T",
        N=attr.Int(), T=attr.Type(ALL), Tidx=attr.Type(INDEX, default=int32))
    class ConcatV2(OpDef): ...

An argument's type is a type attr ("T"), a dtype ("int32"), a list ("N*T"), an `attr.Types` attr for a mixed list, or
one of these inside "Ref(...)".
"""

from __future__ import annotations

import collections
import dataclasses
import functools
import importlib
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from graphjit.graph import attr
from graphjit.graph.dtypes import DType, as_dtype
from graphjit.graph.shapes import UNKNOWN, TensorShape
from graphjit.ops.index import MODULES

if TYPE_CHECKING:
    from graphjit.graph.operation import Operation, Tensor

_ARGUMENT = re.compile(r"(\w+): *(Ref\()?(?:(\w+) *\* *)?(\w+)(?(2)\))")
_DEFINITIONS: dict[str, OpDef] = {}
_USER_GRADIENTS: dict[str, Callable[..., Any] | None] = {}
_Class = TypeVar("_Class", bound="type[OpDef]")
_Definition = TypeVar("_Definition", bound="OpDef")
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclasses.dataclass(frozen=True, slots=True)
class Argument:
    """A declared input or output. One of `dtype`, `type_attr` and `types_attr` is set; the others are None or empty."""

    name: str
    dtype: DType | None
    type_attr: str
    types_attr: str
    length_attr: str
    is_ref: bool
    is_list: bool

    def count(self, attrs: Mapping[str, Any]) -> int:
        if self.length_attr:
            return attrs[self.length_attr]
        return len(attrs[self.types_attr]) if self.types_attr else 1

    def dtypes(self, attrs: Mapping[str, Any]) -> list[DType]:
        found = attrs[self.types_attr] if self.types_attr else [self.dtype or attrs[self.type_attr]] * self.count(attrs)
        return [dtype.as_ref for dtype in found] if self.is_ref else found


def _group(arguments: Sequence[Argument], flat: Sequence[Any], attrs: Mapping[str, Any]) -> list[Any]:
    groups, start = [], 0
    for argument in arguments:
        end = start + argument.count(attrs)
        groups.append(list(flat[start:end]) if argument.is_list else flat[start])
        start = end
    return groups


class OpDef:
    """The rules of one op type. Subclasses override the first five methods, with parameter lists of their own."""

    stateful = False  # never merged, folded or hoisted
    writes_state = False  # changes a variable, so it runs after every op that need not wait for it
    calls_out = False  # runs the user's code or uses an object of the Session, so it comes between two plans
    blocks = False  # it calls out and may wait for another op, so the rest of its run may go ahead meanwhile
    may_stall = False  # it calls out to code that may wait for anything, which it runs through `util.detached`
    has_own_state = False  # keeps values between runs that are not variables. So does any stateful op with seeds
    sees_outside = False  # `lower` itself reads a file or the state of the process, so its plans are not kept on disk
    keeps_refs = False  # True: `lower` gets a ref variable itself, unread, as Identity must
    differentiable = True  # False: gradients are None. True without a `gradient` method: asking is a LookupError
    folds_for_shapes_only = False  # True: `constant` serves shape rules, but not the public `constant_value`

    # Set on registration.
    name: str
    input_args: tuple[Argument, ...]
    output_args: tuple[Argument, ...]
    attr_kinds: dict[str, attr.Attr]

    def shape(self, op: Operation) -> TensorShape | Sequence[TensorShape]:
        """A shape for each output, or one for all of them. Raises ValueError for inputs that cannot fit."""
        return UNKNOWN

    def gradient(self, *args: Any, **kwargs: Any) -> Any:
        """`(op, *grads)`, one per output: builds ops, and returns a gradient or None for each input."""
        raise LookupError(f"No gradient defined for op type {self.name}")

    def lower(self, *args: Any, **kwargs: Any) -> Any:
        """`(ctx, *inputs)`, one per declared argument: builds the compiler's primitives."""
        raise NotImplementedError(f"Ops of type {self.name} cannot be run")

    def constant(self, op: Operation) -> np.ndarray | Sequence[np.ndarray | None] | None:
        """The output's value (a list for several outputs) if it is known without running."""
        return None

    def as_shape(self, op: Operation) -> TensorShape | None:
        """What is known of the output, an integer vector, when it is read as a shape."""
        return None

    def extra_inputs(self, op: Operation) -> Sequence[Tensor]:
        """Tensors further up whose values `lower` asks for."""
        return ()

    def gradient_function(self, op: Operation, *grads: Any) -> Any:
        """`gradient` as TensorFlow's functions give it, which for an op with one input is not a list."""
        found = self.gradient(op, *grads)
        return found[0] if isinstance(found, list | tuple) and len(found) == 1 else found

    @property
    def has_gradient(self) -> bool:
        return getattr(self.gradient, "__func__", None) is not OpDef.gradient

    @functools.cached_property
    def output_tuple(self) -> Any:
        return collections.namedtuple(self.name.lstrip("_"), [arg.name for arg in self.output_args], rename=True)

    def group(self, flat_inputs: Sequence[Any], attrs: Mapping[str, Any]) -> list[Any]:
        """Regroups one item per op input into one item per declared argument, a list for a list argument."""
        return _group(self.input_args, flat_inputs, attrs)

    def group_outputs(self, flat_outputs: Sequence[Any], attrs: Mapping[str, Any]) -> list[Any]:
        return _group(self.output_args, flat_outputs, attrs)

    def ref_inputs(self, op: Operation) -> set[int]:
        """The positions among `op.inputs` that are declared Ref."""
        flags = [argument.is_ref for argument in self.input_args for _ in range(argument.count(op.attrs))]
        return {position for position, is_ref in enumerate(flags) if is_ref}

    def _convert_attr(self, name: str, value: Any, subject: str) -> Any:
        try:
            return self.attr_kinds[name].convert(value)
        except (TypeError, ValueError) as error:
            cls = TypeError if isinstance(error, TypeError) else ValueError
            raise cls(f"Bad {subject}: {error}") from None

    def convert_attrs(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The plain forms of the attrs given. None stands for the default; names that start with "_" pass as is."""
        attrs = {}
        for name, value in given.items():
            kind = self.attr_kinds.get(name)
            if kind is None:
                if not name.startswith("_"):
                    raise TypeError(f"There is no attr named '{name}'")
                attrs[name] = value
            elif value is not None or (kind.default is attr.REQUIRED and kind.kind in ("shape", "object")):
                attrs[name] = self._convert_attr(name, value, f"value for attr '{name}'")
        return attrs

    def bind(self, argument: Argument, tensors: Sequence[Tensor], attrs: dict[str, Any]) -> None:
        """Checks one argument's tensors against `attrs`, and adds the type and length attrs that they imply."""
        if argument.length_attr:
            self._infer(argument.length_attr, len(tensors), argument, attrs, ValueError)
        elif argument.types_attr:
            self._infer(argument.types_attr, tuple(t.dtype.base_dtype for t in tensors), argument, attrs, TypeError)
        for tensor in tensors:
            dtype = tensor.dtype.base_dtype
            if argument.is_ref and not tensor.dtype.is_ref:
                raise TypeError(f"Input '{argument.name}' must be a mutable tensor, such as a variable")
            if argument.type_attr:
                if attrs.get(argument.type_attr) is not dtype:
                    self._infer(argument.type_attr, dtype, argument, attrs, TypeError)
            elif argument.dtype is not None and argument.dtype is not dtype:
                raise TypeError(f"Input '{argument.name}' has type {dtype.name}, but must be {argument.dtype.name}")

    def bind_flat(self, inputs: Sequence[Tensor], attrs: dict[str, Any]) -> None:
        """`bind` for all the inputs of an op. It leaves `attrs` complete."""
        arguments = self.input_args
        counts = {a: a.count(attrs) for a in arguments if not a.is_list or (a.length_attr or a.types_attr) in attrs}
        # Lists of undeclared length share the remaining inputs evenly.
        share = max(len(inputs) - sum(counts.values()), 0) // max(len(arguments) - len(counts), 1)
        if sum(counts.get(argument, share) for argument in arguments) != len(inputs):
            raise ValueError(f"A {self.name} op with these attrs cannot take {len(inputs)} inputs")
        remaining = iter(inputs)
        for argument in arguments:
            self.bind(argument, [next(remaining) for _ in range(counts.get(argument, share))], attrs)
        self.fill_defaults(attrs)

    def _infer(self, name: str, value: Any, argument: Argument, attrs: dict[str, Any], error: type[Exception]) -> None:
        if name not in attrs:
            attrs[name] = self._convert_attr(name, value, argument.name + " input")
        elif attrs[name] != value:
            raise error(f"Input '{argument.name}' has {name}={value!r}, which does not match {name}={attrs[name]!r}")

    def fill_defaults(self, attrs: dict[str, Any]) -> None:
        for name, kind in self.attr_kinds.items():
            if name not in attrs:
                if kind.default is attr.REQUIRED:
                    raise TypeError(f"Attr '{name}' needs a value")
                attrs[name] = kind.default


def _parse(declarations: str, kinds: Mapping[str, attr.Attr]) -> tuple[Argument, ...]:
    arguments = []
    for text in filter(None, map(str.strip, declarations.split(","))):
        match = _ARGUMENT.fullmatch(text)
        if match is None:
            raise ValueError(f"Cannot read the argument declaration {text!r}")
        name, ref, length, element = match.groups("")
        kind = kinds.get(element)
        if (length and not isinstance(kinds.get(length), attr.Int)) or not isinstance(kind, attr.Type | None):
            raise ValueError(f"{text!r} needs an attr.Int for its length and an attr.Type for its type")
        mixed = isinstance(kind, attr.Types)
        dtype = as_dtype(element) if kind is None else None
        type_attr, types_attr = element if kind and not mixed else "", element if mixed else ""
        arguments.append(Argument(name, dtype, type_attr, types_attr, length, bool(ref), mixed or bool(length)))
    return tuple(arguments)


def declare(
    definition: _Definition, name: str, /, inputs: str = "", outputs: str = "", **attrs: attr.Attr
) -> _Definition:
    """Gives `definition` a signature. Unregistered, it can serve those ops of a type that need their own rules."""
    definition.name, definition.attr_kinds = name, attrs
    definition.input_args, definition.output_args = _parse(inputs, attrs), _parse(outputs, attrs)
    for argument in definition.input_args:
        length = attrs.get(argument.length_attr)
        if isinstance(length, attr.Int) and length.minimum is None:
            attrs[argument.length_attr] = attr.Int(length.default, minimum=1)
    return definition


def register(
    definition: _Definition, name: str, /, inputs: str = "", outputs: str = "", **attrs: attr.Attr
) -> _Definition:
    """Makes `definition` the rules of op type `name`. Each type needs an instance of its own."""
    if name in MODULES and MODULES[name] not in sys.modules:
        find(name)  # a built-in type keeps its name, even if nothing has loaded it yet
    if name in _DEFINITIONS or hasattr(definition, "attr_kinds"):
        raise ValueError(f"The op type {name}, or the OpDef given for it, is registered already")
    _DEFINITIONS[name] = declare(definition, name, inputs, outputs, **attrs)
    return definition


def op(name: str, /, inputs: str = "", outputs: str = "", **attrs: attr.Attr) -> Callable[[_Class], _Class]:
    """Registers an instance of the decorated class. Decorators may be stacked for types that share their rules."""

    def decorate(cls: _Class) -> _Class:
        register(cls(), name, inputs, outputs, **attrs)
        return cls

    return decorate


def find(op_type: str) -> OpDef | None:
    """The rules of an op type, whose module is imported if need be. None if there is no such type."""
    if op_type not in _DEFINITIONS and op_type in MODULES:
        importlib.import_module(MODULES[op_type])
    return _DEFINITIONS.get(op_type)


def lookup(op_type: str) -> OpDef:
    definition = _DEFINITIONS.get(op_type) or find(op_type)
    if definition is None:
        raise KeyError(f"Op type not registered: {op_type!r}")
    return definition


def registered() -> Mapping[str, OpDef]:
    """The rules of every op type. This imports the whole op library."""
    for op_type in MODULES:
        find(op_type)
    return _DEFINITIONS


def _has_built_in_gradient(op_type: str) -> bool:
    definition = find(op_type)
    return definition is not None and (definition.has_gradient or not definition.differentiable)


def _register_gradient(op_type: str, function: Callable[..., Any] | None) -> None:
    if not isinstance(op_type, str):
        raise TypeError(f"op_type must be a string, not {op_type!r}")
    if op_type in _USER_GRADIENTS or _has_built_in_gradient(op_type):
        raise KeyError(f"A gradient named '{op_type}' is registered already")
    _USER_GRADIENTS[op_type] = function


class RegisterGradient:
    """Decorates `function(op, *grads)` as the gradient of an op type, or of a name in `gradient_override_map`."""

    def __init__(self, op_type: str) -> None:
        self._op_type = op_type

    def __call__(self, f: _Function) -> _Function:
        _register_gradient(self._op_type, f)
        return f


def NotDifferentiable(op_type: str) -> None:
    """Declares that no gradient flows through ops of this type."""
    _register_gradient(op_type, None)


NoGradient = NotDifferentiable


def get_gradient_function(op: Operation) -> Callable[..., Any] | None:
    """`function(op, *grads)`, or None if no gradient flows through `op`. Raises LookupError if none is defined."""
    if not op.inputs:
        return None
    if op.custom_gradient is not None:
        return op.custom_gradient
    name = op.attrs.get("_gradient_op_type", op.type)
    if name in _USER_GRADIENTS:
        return _USER_GRADIENTS[name]
    if not _has_built_in_gradient(name):
        raise LookupError(f"No gradient defined for operation '{op.name}' (op type: {name})")
    definition = op.definition if name == op.type else _DEFINITIONS[name]
    return definition.gradient_function if definition.differentiable else None
