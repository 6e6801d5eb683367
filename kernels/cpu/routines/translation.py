"""Translates a routine's Python source into IR."""

from __future__ import annotations

import ast
import builtins
import collections
import functools
import operator
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from graphjit.kernels.cpu import ir
from graphjit.kernels.cpu.ir import BOOL, I64, POINTER, U64, Cell, Value
from graphjit.kernels.cpu.routines.language import PYTHON_BUILTINS, SPAN_TYPE, Array, Builtin, as_value, common

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor, ast.USub: operator.neg,
    ast.Invert: operator.invert, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip
_ON_VALUES = _OPERATORS | {ast.Eq: Value.eq, ast.NotEq: Value.ne}


@functools.cache
def _definitions(path: str) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in ast.parse(Path(path).read_bytes()).body if isinstance(node, ast.FunctionDef)}


class _Variable:
    """Holds a number, an array or a tuple."""

    def __init__(self, function: ir.Function, first: Any) -> None:
        self._function = function
        self._element = first.element if isinstance(first, Array) else None
        self._cell = None if isinstance(first, tuple) else Cell(as_value(function, first))
        self._parts = [] if self._cell else [_Variable(function, part) for part in self._split(first)]

    @staticmethod
    def _split(value: Any) -> Sequence[Any]:
        return (value.pointer, *value.shape) if isinstance(value, Array) else value

    def get(self) -> Any:
        if self._cell:
            return self._cell.get()
        parts = tuple(part.get() for part in self._parts)
        return Array(parts[0], self._element, parts[1:]) if self._element else parts

    def set(self, value: Any) -> None:
        if self._cell:
            self._cell.set(value)
            return
        if self._element != getattr(value, "element", None):
            raise TypeError("a variable of a routine cannot change its type")
        for part, item in zip(self._parts, self._split(value), strict=True):
            part.set(item)


class _Call:
    """One inlined call. An index that is out of range jumps to the label `fault`."""

    def __init__(self, function: ir.Function, fault: str, source: Any, arguments: Sequence[Any]) -> None:
        self._function, self._fault, self._globals = function, fault, source.__globals__
        self._definition = _definitions(source.__code__.co_filename)[source.__name__]
        self._names = dict(zip([x.arg for x in self._definition.args.args], arguments, strict=True))
        for node in ast.walk(self._definition):
            is_assigned = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in self._names
            if is_assigned and not isinstance(self._names[node.id], _Variable):  # type: ignore[attr-defined]
                self._names[node.id] = _Variable(function, self._names[node.id])  # type: ignore[attr-defined]
        self._loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        self._end = function.label()

    def run(self) -> Any:
        self._block(self._definition.body)
        self._function.start(self._end)
        return self._names["return"].get() if "return" in self._names else None

    def _block(self, statements: Sequence[ast.stmt]) -> bool:
        """Whether it is sure to return, in which case what follows is not translated: it may be for other types."""
        return any(map(self._statement, statements))

    def _statement(self, node: ast.stmt) -> bool:
        function = self._function
        match node:
            case ast.Expr(value):
                self._value(value)
            case ast.Assign(targets, value):
                result = self._value(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AugAssign(target, op, value):
                self._assign(target, self._apply(op, self._value(target), self._value(value)))
            case ast.Return(value):
                if value is not None:
                    self._assign(ast.Name("return"), self._value(value))
                function.jump(self._end)
                return True
            case ast.Continue() | ast.Break():
                function.jump(self._loops[-1][isinstance(node, ast.Break)])
            case ast.If(test, body, orelse):
                condition = self._truth(test)
                if isinstance(condition, bool):
                    return self._block(body if condition else orelse)
                end = function.label()
                with function.when(condition):
                    self._block(body)
                    function.jump(end)
                self._block(orelse)
                function.start(end)
            case ast.While(test, body, []):
                with function.forever() as end:
                    function.jump_if(~as_value(function, self._truth(test)), end)
                    self._loop_body(body, end)
            case ast.For(target, source, body, []):
                self._for(target, source, body)
            case _:
                raise SyntaxError(f"a routine cannot hold `{ast.unparse(node)}`")
        return False

    def _loop_body(self, body: Sequence[ast.stmt], end: str) -> None:
        self._loops.append((self._function.label(), end))
        self._block(body)
        self._function.start(self._loops.pop()[0])

    def _for(self, target: ast.expr, source: ast.expr, body: Sequence[ast.stmt]) -> None:
        """Over an array, or over a range whose step is positive."""
        function, array = self._function, None
        if isinstance(source, ast.Call) and self._value(source.func) is range:
            bounds = [self._value(x) for x in source.args]
        else:
            array = self._value(source)
            bounds = [array.shape[0]]
        end = function.label()
        with function.loop(*([0, *bounds] if len(bounds) == 1 else bounds)) as index:
            self._assign(target, index if array is None else self._item(array, index))
            self._loop_body(body, end)
        function.start(end)

    def _assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name) if name in self._names:
                self._names[name].set(value)
            case ast.Name(name):
                self._names[name] = _Variable(self._function, value)
            case ast.Tuple(parts):
                for part, item in zip(parts, value, strict=True):
                    self._assign(part, item)
            case ast.Subscript(owner, index):
                array, last = self._innermost(self._value(owner), index)
                place = array.place(self._index(array, last))
                if array.element == SPAN_TYPE:
                    place.store(value.pointer)
                    place.offset(I64, 1).store(value.shape[0])
                else:
                    place.store(as_value(self._function, value).to(array.element))

    def _innermost(self, array: Array, index: ast.expr) -> tuple[Array, ast.expr]:
        """Applies all indices but the last."""
        *leading, last = index.elts if isinstance(index, ast.Tuple) else [index]
        for node in leading:
            array = self._item(array, self._index(array, node))
        return array, last

    def _integer(self, node: ast.expr) -> Value:
        return as_value(self._function, self._value(node)).to(I64)

    def _index(self, array: Array, node: ast.expr) -> Value:
        index = self._integer(node)
        self._function.jump_if(index.to(U64) >= array.shape[0].to(U64), self._fault, rarely=True)
        return index

    def _item(self, array: Array, index: Value) -> Any:
        """A row, a string or a number."""
        place = array.place(index)
        if len(array.shape) > 1:
            return Array(place, array.element, array.shape[1:])
        if array.element == SPAN_TYPE:
            return Array(place.load(POINTER), ir.U8, (place.offset(I64, 1).load(I64),))
        value = place.load(array.element)
        return value if array.element.kind == "f" else value.to(I64)

    def _subscript(self, owner: Any, index: ast.expr) -> Any:
        if not isinstance(owner, Array):
            return owner[self._value(index)]
        array, last = self._innermost(owner, index)
        if not isinstance(last, ast.Slice):
            return self._item(array, self._index(array, last))
        start = self._integer(last.lower or ast.Constant(0))
        stop = array.shape[0] if last.upper is None else self._integer(last.upper)
        outside = (start.to(U64) > stop.to(U64)) | (stop.to(U64) > array.shape[0].to(U64))
        self._function.jump_if(outside, self._fault, rarely=True)
        return Array(array.place(start), array.element, (stop - start, *array.shape[1:]))

    def _apply(self, op: ast.AST, *operands: Any) -> Any:
        if any(isinstance(x, Value) for x in operands):
            return _ON_VALUES[type(op)](*common(self._function, *operands))
        return _OPERATORS[type(op)](*operands)

    def _truth(self, node: ast.expr) -> Value | bool:
        value = self._value(node)
        return value.to(BOOL) if isinstance(value, Value) else bool(value)

    def _choice(self, condition: Value | bool, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
        """Only the chosen side is computed."""
        if isinstance(condition, bool):
            return if_true() if condition else if_false()
        function, end = self._function, self._function.label()
        with function.when(condition):
            result = _Variable(function, if_true())
            function.jump(end)
        result.set(if_false())
        function.start(end)
        return result.get()

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                found = collections.ChainMap(self._names, self._globals, vars(builtins))[name]
                return found.get() if isinstance(found, _Variable) else found
            case ast.Attribute(owner, name):
                return getattr(self._value(owner), name)
            case ast.Tuple(parts):
                return tuple(map(self._value, parts))
            case ast.Subscript(owner, index):
                return self._subscript(self._value(owner), index)
            case ast.BinOp(left, op, right):
                return self._apply(op, self._value(left), self._value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return self._truth(operand) ^ True
            case ast.UnaryOp(op, operand):
                return self._apply(op, self._value(operand))
            case ast.Compare(left, ops, others):
                values = [self._value(x) for x in (left, *others)]
                return functools.reduce(operator.and_, map(self._apply, ops, values, values[1:]))
            case ast.BoolOp(op, [first, *others]):
                rest = functools.partial(self._truth, ast.BoolOp(op, others) if others[1:] else others[0])
                sides = (rest, lambda: False) if isinstance(op, ast.And) else (lambda: True, rest)
                return self._choice(self._truth(first), *sides)
            case ast.IfExp(test, body, orelse):
                return self._choice(self._truth(test), lambda: self._value(body), lambda: self._value(orelse))
            case ast.Call(name, operands, []):
                callee, arguments = self._value(name), [self._value(x) for x in operands]
                if callee is ord:
                    return ord(*arguments)
                if isinstance(callee := PYTHON_BUILTINS.get(callee, callee), Builtin):
                    return callee.emit(self._function, *arguments)
                return inline(self._function, self._fault, callee, arguments)
        raise SyntaxError(f"a routine cannot hold `{ast.unparse(node)}`")


def inline(function: ir.Function, fault: str, source: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """Emits a call of `source` and gives its result. An index that is out of range jumps to the label `fault`."""
    return _Call(function, fault, getattr(source, "__wrapped__", source), arguments).run()
