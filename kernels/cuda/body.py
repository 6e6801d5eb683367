"""Writes a kernel's values, indices and statements at the current position of its loops. Indices are int64."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from graphjit.kernels import symbolic
from graphjit.kernels.cuda import scalars
from graphjit.kernels.cuda.writer import Array, Writer
from graphjit.kernels.loops import Accumulate, Assign, Flag, Lookup, Pass, Scalar, Statement, Store
from graphjit.kernels.symbolic import Atom, Axis, Binary, Dim, Expr


def extent_of(axes: Sequence[Axis]) -> Dim:
    return symbolic.product(axis.extent for axis in axes)


def divide(a: str, b: str | int) -> str:
    """The quotient of integers that are not negative, without the steps that round a negative one down."""
    return a if str(b) == "1" else f"i64(u64({a}) // u64({b}))"


def divide_up(a: str, b: str | int) -> str:
    return a if str(b) == "1" else divide(f"{a} + {b} - 1", b)


class Body:
    def __init__(self, out: Writer) -> None:
        self.out = out
        self.arrays = {buffer: Array(buffer.name, buffer.dtype) for buffer in out.kernel.arguments}
        # The names of what has been written in the enclosing scopes, by Scalar or Atom.
        self.known: ChainMap[Any, Any] = ChainMap({size: f"n{k}" for k, size in enumerate(out.kernel.sizes)})
        self.errors: dict[str, str] = {}  # for each compensated sum, what its additions have lost

    @contextmanager
    def scope(self, bindings: Iterable[tuple[Axis, str]] = ()) -> Iterator[None]:
        saved, self.known = self.known, self.known.new_child(dict(bindings))
        yield
        self.known = saved

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        with self.out.under(f"if {condition}"), self.scope():
            yield

    def split(self, flat: str, extent: str | int, high: str, low: str) -> tuple[str, str]:
        """The quotient and the remainder, in variables with these prefixes."""
        quotient = self.out.let(divide(flat, extent), high)
        return quotient, self.out.let(f"{flat} - {quotient} * {extent}", low)

    @contextmanager
    def at_position(self, axes: Sequence[Axis], flat: str) -> Iterator[None]:
        """Binds the axes to the position whose row-major number is `flat`."""
        bindings = []
        for axis in reversed(axes[1:]):
            flat, position = self.split(flat, self.integer(axis.extent), "rest", axis.text)
            bindings.append((axis, position))
        with self.scope(bindings + [(axis, flat) for axis in axes[:1]]):
            yield

    def _atom(self, atom: Atom) -> str:
        if isinstance(atom, Lookup):
            return self.value(atom.value)
        if atom not in self.known:
            assert isinstance(atom, Binary), f"{atom} is not bound"
            a, b = self.integer(atom.a), self.integer(atom.b)
            if atom.kind == "floordiv":
                b = b if isinstance(atom.b, int) else f"max({b}, 1)"
                text = divide(a, b) if atom.nonnegative else f"{a} // {b}"
            else:
                text = f"{atom.kind}({a}, {b})"
            self.known[atom] = self.out.let(text, "index")
        return self.known[atom]

    def index(self, dim: Dim) -> str:
        return dim.text(self._atom) if isinstance(dim, Expr) else str(dim)

    def integer(self, dim: Dim) -> str:
        """Like `index`, but safe as an operand."""
        text = self.index(dim)
        return text if text.isidentifier() or text.isdecimal() else f"({text})"

    def value(self, value: Scalar) -> str:
        stack = [value]
        while stack:
            missing = [operand for operand in stack[-1].operands() if operand not in self.known]
            if missing:
                stack += reversed(missing)
            elif (ready := stack.pop()) not in self.known:
                text = self._expression(ready)
                self.known[ready] = text if ready.op in ("const", "local") else self.out.let(text)
        return self.known[value]

    def _expression(self, value: Scalar) -> str:
        args = [self.known[arg] for arg in value.args]
        match value.op:
            case "const":
                return scalars.constant(value.attr, value.dtype)
            case "index":
                return f"i64({self.index(value.index)})"
            case "local" | "running":
                return value.attr
            case "load":
                element = self.arrays[value.attr[0]].load(self.index(value.index))
                return f"{element} if {args[0]} else {scalars.constant(0, value.dtype)}" if args else element
            case "cast":
                return scalars.cast(args[0], value.args[0].dtype, value.dtype)
            case "bitcast":
                return scalars.bitcast(args[0], value.args[0].dtype, value.dtype)
            case "philox":
                block = value.args[:3]
                if block not in self.known:
                    self.known[block] = scalars.philox_block(self.out, *args[:3])
                return scalars.philox_word(self.known[block], args[3])
        return scalars.apply(self.out, value.op, args, value.args[-1].dtype)

    def statements(self, step: Pass) -> None:
        for value in step.early_loads:
            self.value(value)
        for statement in step.statements:
            self.statement(statement)

    def statement(self, statement: Statement) -> None:
        value = self.value(statement.value)
        match statement:
            case Store(mask=None):
                self._store(statement, value)
            case Store(mask=Scalar() as mask):
                with self.when(self.value(mask)):
                    self._store(statement, value)
            case Accumulate():
                self.accumulate(statement, value)
            case Assign(local):
                self.out.line(f"{local} = {value}")
            case Flag(buffer):
                with self.when(value):
                    self.out.line(f"{buffer.name}[0], status[0] = u8(1), ticket")

    def _store(self, store: Store, value: str) -> None:
        array, index = self.arrays[store.buffer], self.index(store.index)
        if store.combiner:
            value = scalars.combine(self.out, store.combiner, self.out.let(array.load(index)), value, array.dtype)
        self.out.line(array.store(index, value))

    def accumulate(self, total: Accumulate, value: str) -> None:
        out, local, dtype = self.out, total.local, total.value.dtype
        if local not in self.errors:
            out.line(f"{local} = {scalars.combine(out, total.combiner, local, value, dtype)}")
            return
        # Kahan's sum, since float64 is slow on most GPUs. Once the total is not finite, its error means nothing.
        term = out.let(f"{value} - {self.errors[local]}")
        new = out.let(f"{local} + {term}")
        error = out.let(f"({new} - {local}) - {term}")
        finite = f"{scalars.libdevice('fabs', dtype, error)} < f32(inf)"
        out.line(f"{local}, {self.errors[local]} = {new}, {scalars.select(finite, error, 'f32(0.0)', dtype)}")
