"""`Defun`, which makes a graph's function out of a Python one. It is traced when it is first used."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

from graphjit.formats import protos
from graphjit.formats.attrs import kind_of, write_attr
from graphjit.formats.functions import Library, StoredFunction, library_of, read_library
from graphjit.formats.graph_def import digest, function_def
from graphjit.graph import DType, Graph, Tensor, as_dtype, convert_to_tensor, get_default_graph, name_scope
from graphjit.library.functions.tracing import TracingGraph, get_extra_args, get_extra_inputs, get_extra_vars
from graphjit.library.graph_files import calls
from graphjit.library.graph_files.importer import Callee
from graphjit.library.variables.scopes import bare_variable_scope, get_variable_scope

__all__ = ["Defun", "from_library", "get_extra_args", "get_extra_inputs", "get_extra_vars"]

_Python = Callable[..., Any]


def _argument_names(wanted: Sequence[str], taken: set[str]) -> list[str]:
    """A signature's names are in lower case, and differ from each other and from those of the nodes."""
    names = []
    for text in wanted:
        name = stem = re.sub(r"^[^a-z]+", "", re.sub(r"\W", "_", text.lower(), flags=re.ASCII)) or "value"
        while name in taken:
            name = f"{stem}_{len(taken)}" if name == stem else f"{name}_"
        taken.add(name)
        names.append(name)
    return names


class DefinedFunction:
    """A function with fixed dtypes. Calling it adds a call to the default graph."""

    def __init__(
        self,
        func: _Python,
        argnames: Sequence[str],
        input_types: Sequence[Any],
        func_name: str | None = None,
        grad_func: DefinedFunction | None = None,
        python_grad_func: _Python | None = None,
        out_names: Sequence[str] | None = None,
        shape_func: _Python | None = None,
        capture_by_value: bool = False,
        whitelisted_stateful_ops: Any = None,
        capture_resource_var_by_value: bool = True,
        **attrs: Any,
    ) -> None:
        self._func, self._func_name, self._out_names, self._shape_func = func, func_name, out_names, shape_func
        self._grad_func, self.python_grad_func = grad_func, python_grad_func
        self.declared_input_types = [as_dtype(dtype) for dtype in input_types]
        self._parameter_names = [*argnames, *(f"arg{k}" for k in range(len(argnames), len(input_types)))]
        self._reads_resources, self._attrs = capture_resource_var_by_value, attrs
        self.__doc__ = func.__doc__
        self._stored: StoredFunction | None = None
        self._captured: list[Tensor] = []

    name = property(lambda self: self.stored.name)
    definition = property(lambda self: self.stored.definition)
    _signature = property(lambda self: self.definition.signature)
    grad_func_name = property(lambda self: self.stored.gradient or None)

    @property
    def captured_inputs(self) -> list[Tensor]:
        """The outer tensors that it uses. They follow the arguments in each call."""
        return self._captured if self.stored else []

    @property
    def stateful_ops(self) -> list[tuple[str, str]]:
        graph = self.stored.source
        return [(op.name, op.type) for op in (graph.get_operations() if graph else ()) if op.definition.stateful]

    def set_grad_func(self, grad_func: DefinedFunction) -> None:
        if self._grad_func is not None:
            raise ValueError(f"Function '{self.name}' has a gradient already")
        self._grad_func = grad_func

    @property
    def stored(self) -> StoredFunction:
        if self._stored is None:
            self._stored = self._trace()
        stored = self._stored
        if self._grad_func is not None and not stored.gradient:
            stored.gradient = self._grad_func.name  # its body may call this function
            stored.library = {**self._grad_func.stored.library, **stored.library}
        return stored

    def _trace(self) -> StoredFunction:
        label = re.sub(r"\W", "", getattr(self._func, "__name__", ""), flags=re.ASCII).lstrip("_") or "function"
        graph = TracingGraph(label, self._reads_resources)
        parameters = [
            graph.parameter(x, None, name) for x, name in zip(self.declared_input_types, self._parameter_names)
        ]
        with graph.as_default(), bare_variable_scope(get_variable_scope(), custom_getter=graph.get_variable):
            returned = self._func(*parameters)
            values = [] if returned is None else returned if isinstance(returned, list | tuple) else [returned]
            if any(value is None for value in values):
                raise ValueError(f"Function {label} can not return None.")
            results = [graph.capture(convert_to_tensor(value)) for value in values]
        if self._out_names is not None and len(set(self._out_names)) != len(results):
            raise ValueError(f"The out_names of {label} must be {len(results)} different names, not {self._out_names}")
        self._captured, parameters = list(graph.captures), [*parameters, *graph.captures.values()]
        taken = {op.name for op in graph.get_operations()} - {x.op.name for x in parameters}
        inputs = _argument_names([x.op.name for x in parameters], taken)
        outputs = self._out_names or _argument_names([x.op.name for x in results], set(inputs))
        library = Library()
        message = function_def(
            graph.get_operations(), dict(zip(parameters, inputs)), dict(zip(outputs, results)), library
        )
        for name, value in self._attrs.items():
            if (kind := kind_of(value)) == "object":
                raise ValueError(f"Unsupported attribute type for {name} with type {type(value)}")
            write_attr(kind, value, message.attr["_noinline" if name == "noinline" else name])
        message.signature.name = self._func_name or f"{label}_{digest(message)}"
        stored = StoredFunction(message, library.functions, python_gradient=self.python_grad_func, source=graph)
        library.functions[stored.name] = stored
        return stored

    def add_to_graph(self, g: Graph) -> None:
        """Puts the function in the graph's library, so that imported nodes can call it by name."""
        if not library_of(g).add(self.stored.library):
            raise ValueError(f"Cannot add function '{self.name}': a different function has the same name")

    def __call__(self, *args: Any, name: str | None = None, **hints: Any) -> Any:
        """A tensor for one result, a tuple for several, and the op for none. `hints` such as `noinline` do nothing."""
        if unknown := hints.keys() - {"noinline", "compiled", "separate_compiled_gradients"}:
            raise ValueError(f"Unknown keyword arguments: {sorted(unknown)}")
        if len(args) != len(self.declared_input_types):
            raise ValueError(f"Expected number of arguments: {len(self.declared_input_types)}, received: {len(args)}")
        with name_scope(name, self.name, [*args, *self.captured_inputs]):
            inputs = [convert_to_tensor(x, preferred_dtype=dtype) for x, dtype in zip(args, self.declared_input_types)]
            inputs += self.captured_inputs
            op, built = calls.call(Callee(self.stored), inputs)
        if self._shape_func is not None:
            shapes = self._shape_func(calls.CallView(op.name, self.name, op.graph, inputs, built.tensors))
            if len(shapes) != len(built.tensors):
                raise ValueError(f"shape_func gave {len(shapes)} shapes for {len(built.tensors)} outputs")
            for tensor, shape in zip(built.tensors, shapes):
                tensor.set_shape(shape)
        return built.tensors[0] if len(built.tensors) == 1 else tuple(built.tensors) or op


class OverloadedFunction:
    """A function that is traced once for each combination of dtypes that it is called with."""

    def __init__(
        self,
        func: _Python,
        argnames: Sequence[str],
        func_name: str | None = None,
        grad_func: Any = None,
        **options: Any,
    ) -> None:
        if not isinstance(grad_func, OverloadedFunction | None):
            raise TypeError("The grad_func of a function without input types must have none either")
        self._func, self._argnames, self._func_name = func, argnames, func_name
        self._grad_func, self._options = grad_func, options
        self._instances: dict[tuple[DType, ...], DefinedFunction] = {}

    def instantiate(self, input_types: Sequence[Any]) -> DefinedFunction:
        dtypes = tuple(as_dtype(dtype).base_dtype for dtype in input_types)
        function = self._instances.get(dtypes)
        # One that has captured tensors belongs to their graph.
        if function is None or any(x.graph is not get_default_graph() for x in function.captured_inputs):
            short = "".join(re.sub(r"^(f)loat|^(i)nt|^(u)int", r"\1\2\3", dtype.name) for dtype in dtypes)
            name = self._func_name and f"{self._func_name}_{short}"
            function = self._instances[dtypes] = DefinedFunction(
                self._func, self._argnames, dtypes, name, **self._options
            )
            if self._grad_func is not None:
                results = [argument.type for argument in function.definition.signature.output_arg]
                function.set_grad_func(self._grad_func.instantiate([*dtypes, *results]))
        return function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        inputs = [convert_to_tensor(x) for x in args]
        return self.instantiate([x.dtype for x in inputs])(*inputs, **kwargs)


class Defun:
    """Decorates a function of tensors. Without `input_types`, it takes the dtypes of each call.

    `grad_func` is a Defun from the inputs and the results' gradients to the inputs' gradients. `python_grad_func(op,
    *grads)` builds them in Python, and is not saved with the graph.
    """

    def __init__(self, *input_types: Any, **options: Any) -> None:
        self._input_types, self._options = input_types, options

    def __call__(self, func: _Python) -> DefinedFunction | OverloadedFunction:
        if not callable(func):
            raise ValueError(f"function {func!r} must be callable")
        parameters = inspect.signature(func).parameters.values()
        if any(
            x.kind is x.VAR_KEYWORD or (x.default is not x.empty and x.kind is not x.KEYWORD_ONLY) for x in parameters
        ):
            raise ValueError(f"{func!r}: functions with argument defaults or keywords arguments are not supported")
        names = [x.name for x in parameters if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD)]
        takes_more, count = any(x.kind is x.VAR_POSITIONAL for x in parameters), len(self._input_types)
        if not count and (names or takes_more):
            return OverloadedFunction(func, names, **self._options)
        if count < len(names) or (count > len(names) and not takes_more):
            raise ValueError(f"{func!r} has {len(names)} arguments, which is not the number of specified input types")
        return DefinedFunction(func, names, self._input_types, **self._options)


def _of_stored(stored: StoredFunction) -> DefinedFunction:
    function = DefinedFunction(_of_stored, (), [argument.type for argument in stored.definition.signature.input_arg])
    function._stored = stored
    return function


def from_library(lib: Any) -> list[DefinedFunction]:
    """The functions of a FunctionDefLibrary, ready to be called."""
    stored = read_library(protos.GraphDef(library=lib), {})
    for entry in lib.gradient:
        if missing := {entry.function_name, entry.gradient_func} - stored.keys():
            raise ValueError(f"FunctionDefLibrary missing '{missing.pop()}' FunctionDef")
    return list(map(_of_stored, stored.values()))


def _from_definition(fdef: Any, grad_func: DefinedFunction | None = None) -> DefinedFunction:
    """The function of a FunctionDef. Those that it calls must be in the default graph."""
    graph_def = protos.GraphDef(library=protos.FunctionDefLibrary(function=[fdef]))
    function = _of_stored(read_library(graph_def, library_of(get_default_graph()).functions)[fdef.signature.name])
    function._grad_func = grad_func
    return function


_DefinedFunction, _OverloadedFunction = DefinedFunction, OverloadedFunction
