"""The instructions of the register machine that runs a plan. Each back end has a driver that interprets them."""

from __future__ import annotations

import enum
from collections.abc import Sequence

# Registers with fixed roles. An operand is a register's number, unless it is marked as a literal.
NEXT, START, STOPPED_AT, POOL, SCRATCH, THREADS, NEW_ARRAY, STORE, TRACE, TRACE_END, LAST_WORK = range(11)
# A long kernel runs its tasks in waves, so that the run can pause between them, unless it has been told not to.
WAVE, WAVES, NO_PAUSES = range(11, 14)
SPARE_STORE, FIRST_FREE = 14, 15  # where GET puts a value that it has to gather
ARITHMETIC_WORDS = 4  # the length of each instruction from ADD to MAX
TRACE_WORDS = 3  # each launch of a traced run leaves its address, and when it started and ended


class Address(int):
    """A value that holds in this process only. `of` is what it points at or, for code, its description."""

    of: object

    def __new__(cls, address: int, of: object) -> Address:
        made = super().__new__(cls, address)
        made.of = of
        return made


class Op(enum.IntEnum):
    END = 0
    ADD = enum.auto()  # result, a, b; stops on overflow
    MUL = enum.auto()
    FLOORDIV = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()
    INPUT = enum.auto()  # literal position, data, literal rank, one per dimension; stops on another rank
    EQUAL = enum.auto()  # a, b; stops unless they are
    UNEQUAL = enum.auto()
    AT_LEAST = enum.auto()
    READ = enum.auto()  # result, address of an int64
    RESULT = enum.auto()  # literal position, data, dtype object, literal rank, one per dimension
    COPY = enum.auto()  # target address, source address, bytes
    LAUNCH = enum.auto()  # kernel, work, literal count, that many arguments. A long run also stops here
    PYTHON = enum.auto()  # stops
    JUMP = enum.auto()  # a, literal distance in words from here; jumps if a is zero. A long loop also stops here
    # Literal count, then that many literals in pairs: an input, and the result that replaces it. It then goes back to
    # the first instruction, unless the call has lasted long enough for other threads to want their turn.
    AGAIN = enum.auto()
    # On the keyed store that the register STORE names. Each stops if that is full, and can then be run again.
    # Position j is index + indices[j], or index if indices is null.
    RESET = enum.auto()
    TAKE = enum.auto()  # address, bytes: room for a value that will be put
    TALLY = enum.auto()  # value before, list, instance, index, add, least
    PUT = enum.auto()  # taken, list, instance, index, indices, count, data, literal item size, literal rank, sizes
    GET = enum.auto()  # found, then as PUT with a literal bit mask of the sizes to set before the rank; it sets data


# How many operands each has. In those of `_COUNTED`, the last of these says how many more follow.
_OPERANDS = {
    Op.END: 0, Op.ADD: 3, Op.MUL: 3, Op.FLOORDIV: 3, Op.MIN: 3, Op.MAX: 3, Op.INPUT: 3, Op.EQUAL: 2, Op.UNEQUAL: 2,
    Op.AT_LEAST: 2, Op.READ: 2, Op.RESULT: 4, Op.COPY: 3, Op.LAUNCH: 3, Op.PYTHON: 0, Op.JUMP: 2, Op.AGAIN: 1,
    Op.RESET: 0, Op.TAKE: 2, Op.TALLY: 6, Op.PUT: 9, Op.GET: 10,
}  # fmt: skip
_COUNTED = (Op.INPUT, Op.RESULT, Op.LAUNCH, Op.AGAIN, Op.PUT, Op.GET)


def layout(op: Op) -> tuple[int, int | None]:
    """The words that such an instruction always has, and the place of the one that counts any more."""
    return 1 + _OPERANDS[op], _OPERANDS[op] if op in _COUNTED else None


def length(words: Sequence[int], place: int) -> int:
    """Of the instruction that starts there."""
    fixed, count_at = layout(Op(words[place]))
    return fixed if count_at is None else fixed + words[place + count_at]
