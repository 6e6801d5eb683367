"""Compiles IR for any processor, as graphjit would on that processor, and reads the assembly."""

import re

import llvmlite.binding as llvm
import pytest

from graphjit.kernels.cpu import codegen, target

X86_LINUX, ARM_LINUX, ARM_MACOS = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "arm64-apple-darwin"


def older_processor(name, monkeypatch):
    """Makes the test's kernels, which then run on this machine, for that one of `target.OLDER_X86`."""
    if name not in target.runnable_processors():
        pytest.skip(f"this processor cannot run code for {name}")
    monkeypatch.setenv("GRAPHJIT_PROCESSOR", name)


def _prepared(text, triple, processor):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    family = llvm.Target.from_triple(triple)
    options = codegen.machine_options(family, processor.cpu, processor.features)
    machine = family.create_target_machine(opt=3, **options)
    module = llvm.parse_assembly(text)
    module.triple = triple
    module.verify()
    codegen.simplify(module, machine)
    return machine, module


def assembly(text, triple, processor):
    machine, module = _prepared(text, triple, processor)
    return machine.emit_assembly(module)


def object_code(text, triple, processor):
    machine, module = _prepared(text, triple, processor)
    return machine.emit_object(module)


def innermost_loops(assembly):
    """The instructions of each block that ends in a branch to its own start."""
    for label, block in re.findall(r"^(\.?LBB\w+):.*\n((?:\t.*\n)+)", assembly, re.MULTILINE):
        lines = [" ".join(line.split()) for line in block.splitlines()]
        ends = [number for number, line in enumerate(lines) if line.endswith(" " + label)]
        if ends:
            yield lines[: ends[0] + 1]
