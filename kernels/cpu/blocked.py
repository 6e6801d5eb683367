"""The kernel that runs a loop over blocks of rows. Each task takes block after block, and for each runs a stretch of
instructions, on its own copy of the registers and with its own memory for the temporaries."""

from __future__ import annotations

from graphjit.kernels.cpu import ir, jit, target
from graphjit.kernels.cpu.body import PARAMETERS, divide
from graphjit.kernels.cpu.ir import I64, POINTER, Cell, Function
from graphjit.kernels.cpu.machine import Machine
from graphjit.kernels.instructions import START, THREADS, WAVE, WAVES, Address, Op

# Its arguments. The stretch starts at a word of the code, and learns its block and its memory from the last two.
_CODE, _COUNT, _NEXT_BLOCK, _REGISTERS, _MEMORY, _MEMORY_EACH, _BLOCK, _OWN_MEMORY = range(8)


def _emit(function: Function) -> None:
    shared, operands, task, tasks, scratch = function.arguments

    def place(registers: ir.Value, argument: int) -> ir.Value:
        return registers.offset(I64, operands.offset(I64, argument).load(I64))

    def value(argument: int) -> ir.Value:
        return place(shared, argument).load(I64)

    wave, waves = (shared.offset(I64, number).load(I64) for number in (WAVE, WAVES))
    task, end = task - divide(tasks, waves) * wave, divide(value(_COUNT) * (wave + 1), waves)
    with function.when(task >= shared.offset(I64, THREADS).load(I64)):  # there is memory for no more
        function.leave()
    own = value(_MEMORY).to(POINTER).offset(ir.U8, task * value(_MEMORY_EACH))
    function.call("memcpy", POINTER, own, shared, value(_REGISTERS) * 8)
    place(own, _OWN_MEMORY).store(own.offset(I64, value(_REGISTERS) + 7 & -8))
    with function.forever() as none_left:
        block = function.assign(I64, f"atomicrmw add {place(shared, _NEXT_BLOCK)}, i64 1 monotonic")
        function.jump_if(block >= end, none_left)
        place(own, _BLOCK).store(block)
        machine = Machine(function, own, Cell(shared.offset(I64, START).load(POINTER).offset(I64, value(_CODE))))
        with machine.running():
            machine.arithmetic()
            with machine.case(Op.COPY):
                machine.copy()
            with machine.case(Op.LAUNCH), machine.traced(shared, task.eq(0)):
                arguments = own, machine.here.offset(I64, 4), task.like(0), task.like(1), scratch
                function.call_void(machine.get(1).to(POINTER), *arguments)
    function.assign(I64, f"atomicrmw sub {place(shared, _NEXT_BLOCK)}, i64 1 monotonic")  # it is the next wave's


def _render(symbol: str) -> str:
    module = ir.Module()
    _emit(module.define(symbol, PARAMETERS))
    return str(module)


SOURCE = jit.Source("blocks of rows", _render)


def load() -> Address:
    return Address(jit.function(SOURCE.description, target.current(), _render).address, SOURCE.description)
