"""Translates a kernel's text into CUDA C++, statement by statement, so that what is simulated is what is compiled.

The types are NumPy's, as in the simulator, but nothing is promoted: the operands of an operator have one type, which is
its result's, and a variable keeps the type of its first value. A bare number is an int64 or a float64. Integers wrap,
except int64, which must not overflow. Text that breaks these rules, or that has other constructs, raises TypeError.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from graphjit.kernels.cuda.source import Source
from graphjit.kernels.cuda.writer import type_name

ENTRY = "kernel"

_TYPES = {
    "i8": "signed char", "i16": "short", "i32": "int", "i64": "long long", "f32": "float", "f64": "double",
    "u8": "unsigned char", "u16": "unsigned short", "u32": "unsigned int", "u64": "unsigned long long",
}  # fmt: skip
_HELPERS = """
static __device__ inline i64 min_of(i64 a, i64 b) { return b < a ? b : a; }
static __device__ inline i64 max_of(i64 a, i64 b) { return b > a ? b : a; }
static __device__ inline i64 floor_divide(i64 a, i64 b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }
"""
_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.LShift: "<<",
    ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.And: "&&", ast.Or: "||",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
# The result of every other function in libdevice has the type of its arguments.
_CONVERSIONS = {
    "half2float": "f32", "float2half_rn": "i16", "float_as_int": "i32", "int_as_float": "f32",
    "double_as_longlong": "i64", "longlong_as_double": "f64",
}  # fmt: skip
_NOT_FINITE = {"inf": 0x7FF << 52, "nan": 0xFFF << 51}  # C++ has no literals for these


class _Value(NamedTuple):
    text: str  # safe as an operand
    type: str


def _common_type(values: Sequence[_Value], wanted: str | None = None) -> str:
    kind = wanted or values[0].type
    if any(value.type != kind for value in values):
        raise TypeError(f"expected {kind} throughout {values}")
    return kind


def _cast(text: str, kind: str) -> _Value:
    return _Value(f"(({kind}){text})", kind)


def _binary(operator: str, a: _Value, b: _Value) -> _Value:
    kind = _common_type([a, b])
    if kind == "i64" and operator == "//":
        return _Value(f"floor_divide({a.text}, {b.text})", kind)
    allowed = {"b": "& | ^", "f": "+ - * /", "i": "+ - * & | ^ << >>", "u": "+ - * & | ^ << >> // %"}[kind[0]]
    if operator not in allowed.split():
        raise TypeError(f"{operator} is not defined for {kind}")
    if kind in ("f32", "f64", "i64", "u64"):
        return _Value(f"({a.text} {operator.replace('//', '/')} {b.text})", kind)
    # C++ would compute these as ints, whose overflow is undefined.
    wide = "u64" if kind[0] == "u" else "i64"
    return _cast(_binary(operator, _cast(a.text, wide), _cast(b.text, wide)).text, kind)


class _Translator:
    def __init__(self, source: Source) -> None:
        self.scalars = {name: "i64" for name, element in source.parameters if element is None}
        self.arrays = {name: type_name(element) for name, element in source.parameters if element is not None}
        self.externals: dict[str, str] = {}  # the declaration of each function of libdevice that is called
        self.declarations: list[str] = []  # they come first, since Python's blocks have no variables of their own

    def value(self, node: ast.expr) -> _Value:
        match node:
            case ast.Constant(bool(truth)):
                return _Value(str(truth).lower(), "bool")
            case ast.Constant(int(number)):
                return _Value(f"{number}LL", "i64") if number < 1 << 63 else _Value(f"{number}ULL", "u64")
            case ast.Constant(float(real)):
                return _Value(repr(real), "f64")
            case ast.Name(name) if name in _NOT_FINITE:
                return self._libdevice("longlong_as_double", [_Value(f"{_NOT_FINITE[name]}LL", "i64")])
            case ast.Name(name) if name in self.scalars:
                return _Value(name, self.scalars[name])
            case ast.Attribute(ast.Attribute(ast.Name("cuda"), register), "x"):
                return _Value(f"{register}.x", "u32")
            case ast.Subscript(ast.Name(name), index):
                return _Value(f"{name}[{self.value(index).text}]", self.arrays[name])
            case ast.UnaryOp(ast.Not(), operand):
                return _Value(f"(!{self._condition(operand)})", "bool")
            case ast.UnaryOp(ast.USub() | ast.Invert() as operator, operand):
                x = self.value(operand)
                return _cast(f"{'-' if isinstance(operator, ast.USub) else '~'}{x.text}", x.type)
            case ast.BinOp(a, operator, b) if type(operator) in _OPERATORS:
                return _binary(_OPERATORS[type(operator)], self.value(a), self.value(b))
            case ast.BoolOp(operator, operands):
                return _Value(f"({f' {_OPERATORS[type(operator)]} '.join(map(self._condition, operands))})", "bool")
            case ast.Compare(first, operators, rest):
                _common_type(sides := [self.value(x) for x in (first, *rest)])
                tests = [f"{a.text} {_OPERATORS[type(x)]} {b.text}" for a, x, b in zip(sides, operators, sides[1:])]
                return _Value(f"({' && '.join(tests)})", "bool")
            case ast.IfExp(test, a, b) | ast.Call(ast.Attribute(ast.Name("cuda"), "selp"), [test, a, b]):
                x, y = self.value(a), self.value(b)
                return _Value(f"({self._condition(test)} ? {x.text} : {y.text})", _common_type([x, y]))
            case ast.Call(ast.Name(name), [operand]) if name in _TYPES:
                return _cast(self.value(operand).text, name)
            case ast.Call(ast.Name("min" | "max" as name), [a, b]):
                x, y = self.value(a), self.value(b)
                return _Value(f"{name}_of({x.text}, {y.text})", _common_type([x, y], "i64"))
            case ast.Call(ast.Attribute(ast.Name("libdevice"), name), operands):
                return self._libdevice(name, [self.value(x) for x in operands])
        raise TypeError(f"cannot translate {ast.unparse(node)}")

    def _condition(self, node: ast.expr) -> str:
        _common_type([test := self.value(node)], "bool")
        return test.text

    def _libdevice(self, name: str, operands: list[_Value]) -> _Value:
        kind = _CONVERSIONS.get(name) or _common_type(operands)
        self.externals[name] = f'extern "C" __device__ {kind} __nv_{name}({", ".join(x.type for x in operands)});'
        return _Value(f"__nv_{name}({', '.join(x.text for x in operands)})", kind)

    def _assign(self, target: ast.expr, value: _Value) -> str:
        if isinstance(target, ast.Name) and target.id not in self.scalars:
            self.scalars[target.id] = value.type
            self.declarations.append(f"{value.type} {target.id};")
        _common_type([place := self.value(target), value])
        return f"{place.text} = {value.text};"

    def block(self, statements: Sequence[ast.stmt]) -> str:
        return "\n".join(["{", *filter(None, map(self._statement, statements)), "}"])

    def _statement(self, node: ast.stmt) -> str:
        match node:
            case ast.Assign(
                [ast.Name(name)], ast.Call(ast.Attribute(ast.Attribute(_, "shared"), "array"), [size, ast.Name(kind)])
            ):
                self.arrays[name] = kind
                self.declarations.append(f"__shared__ {kind} {name}[{self.value(size).text}];")
                return ""
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)) if len(targets) == len(sources):
                values = [self.value(x) for x in sources]
                saved = [f"{x.type} _{k} = {x.text};" for k, x in enumerate(values)]
                stored = [self._assign(targets[k], _Value(f"_{k}", x.type)) for k, x in enumerate(values)]
                return f"{{ {' '.join(saved + stored)} }}"
            case ast.Assign([target], value):
                return self._assign(target, self.value(value))
            case ast.AugAssign(target, operator, value):
                return self._assign(target, self.value(ast.BinOp(target, operator, value)))
            case ast.If(test, body, []):
                return f"if ({self._condition(test)}) {self.block(body)}"
            case ast.While(test, body, []):
                # Unrolling lets a straight body's loads overlap. For other loops it mostly adds to the time to compile.
                branches = any(isinstance(x, ast.If | ast.While | ast.For) for x in body)
                return "#pragma unroll 1\n" * branches + f"while ({self._condition(test)}) {self.block(body)}"
            case ast.For(ast.Name(name) as target, ast.Call(ast.Name("range"), [ast.Constant(int(count))]), body, []):
                return f"for ({self._assign(target, _Value('0', 'i64'))} {name} < {count}; {name}++) {self.block(body)}"
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("cuda"), "syncthreads"), [])):
                return "__syncthreads();"
            case ast.Return(None):
                return "return;"
        raise TypeError(f"cannot translate {ast.unparse(node)}")


def to_cpp(source: Source) -> str:
    """A whole translation unit, which includes no header and defines the kernel `ENTRY`."""
    translator, (function,) = _Translator(source), ast.parse(source.text).body
    assert isinstance(function, ast.FunctionDef)
    parameters = [f"i64 {name}" if x is None else f"{type_name(x)} *{name}" for name, x in source.parameters]
    body = translator.block(function.body)
    lines = [
        *[f"typedef {kind} {name};" for name, kind in _TYPES.items()],
        *translator.externals.values(),
        _HELPERS,
        # The bound makes the compiler use few enough registers for a whole block to start.
        f'extern "C" __global__ void __launch_bounds__({source.work.threads}) {ENTRY}({", ".join(parameters)}) {{',
        *translator.declarations,
        body,
        "}\n",
    ]
    return "\n".join(lines)
