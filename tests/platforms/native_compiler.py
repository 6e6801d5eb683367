"""A pytest plugin for QEMU, where LLVM would take most of the time: a native Python compiles for ARM in the tests
that have the most kernels. The object code is the same, which the run checks. All other tests use the emulated LLVM.

As a program, it is that compiler.
"""

import os
import pickle
import subprocess
import sys

import pytest

from graphjit.kernels.cpu import codegen, target
from tests.kernels import cross

_MANY_KERNELS = {"test_conformance.py", "test_products.py", "test_routines.py", "test_vmath.py"}
_CHECKED_EVERY = 100  # kernels


@pytest.fixture(scope="session")
def native_object_code():
    command, emulated, made = [os.environ["GRAPHJIT_TEST_NATIVE_PYTHON"], __file__], codegen.object_code, 0

    def object_code(texts, cpu, features, threads):
        nonlocal made
        for text in texts:
            pickle.dump((text, target.current()), compiler.stdin)
            compiler.stdin.flush()
            code = pickle.load(compiler.stdout)
            if made % _CHECKED_EVERY == 0:
                assert [code] == list(emulated([text], cpu, features, 1))
            made += 1
            yield code

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as compiler:
        yield object_code
        compiler.kill()  # a forked child may still hold its input open


@pytest.fixture(autouse=True)
def compile_natively(request, monkeypatch):
    if request.path.name in _MANY_KERNELS:
        monkeypatch.setattr(codegen, "object_code", request.getfixturevalue("native_object_code"))


if __name__ == "__main__":
    while sys.stdin.buffer.peek():
        text, processor = pickle.load(sys.stdin.buffer)
        pickle.dump(cross.object_code(text, cross.ARM_LINUX, processor), sys.stdout.buffer)
        sys.stdout.buffer.flush()
