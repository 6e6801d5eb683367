"""The code for 64-bit ARM, compiled on any machine and checked in the assembly."""

import re

import numpy as np
import pytest

import graphjit as tf
from graphjit.kernels import system
from graphjit.kernels.cpu import driver, pool, target
from graphjit.kernels.cpu.gemm import blocks, methods, neon
from tests.compiler import random_networks
from tests.compiler.guard_zones import fenced
from tests.kernels import cross

SYSTEMS = {"neoverse-n1": cross.ARM_LINUX, "apple-m1": cross.ARM_MACOS}


def product_loops(tile, cpu):
    processor = target.arm(cpu)
    code = cross.assembly(tile.render(processor, "tile"), SYSTEMS[cpu], processor)
    return [loop for loop in cross.innermost_loops(code) if count(loop, "fmla")]


def count(loop, start):
    return sum(line.startswith(start) for line in loop)


def spills(loops):
    return [line for loop in loops for line in loop if "[sp" in line]


@pytest.mark.parametrize("along", ["depth", "rows", ""])
@pytest.mark.parametrize(
    ("cpu", "bits", "vectors"),
    [
        pytest.param(cpu, bits, vectors, marks=[] if (bits, vectors) in ((32, 3), (32, 4)) else [pytest.mark.slow])
        for cpu in SYSTEMS
        for bits in (32, 64)
        for vectors in range(1, 6)
    ],
)
def test_outer_tiles_multiply_by_lane_and_do_not_spill(cpu, bits, vectors, along):
    lanes = 128 // bits
    tile = neon.by_lane(neon.outer(vectors * lanes, bits, lanes)[1], along)._replace(tabled=not along)
    assert tile.vectors == vectors
    loops = product_loops(tile, cpu)
    assert not spills(loops)
    main = max(loops, key=lambda loop: (count(loop, "fmla"), -count(loop, "ld")))
    steps = lanes if along == "depth" else 1
    assert count(main, "fmla") == steps * tile.rows * vectors
    assert all(line.endswith("]") for line in main if line.startswith("fmla"))
    loads_of_a = {"depth": tile.rows, "rows": tile.rows // lanes + 2, "": tile.rows + 1}[along]
    assert count(main, "ld") <= steps * vectors + loads_of_a


@pytest.mark.parametrize("cpu", SYSTEMS)
@pytest.mark.parametrize("columns", [1, 3, 10])
def test_inner_tiles_do_not_spill(cpu, columns):
    _, tile = methods._inner(columns, 4096, 4, target.arm(cpu))
    (loop,) = product_loops(tile, cpu)
    assert count(loop, "fmla") == tile.rows * tile.columns and not spills([loop])


@pytest.fixture
def neon_tiles(monkeypatch):
    """NEON's tiles in the host's instructions, so that they can run."""
    host = target._host()._replace(vector_bits=128, vector_registers=32, neon=True)
    monkeypatch.setattr(target, "_host", lambda: host)


@pytest.mark.usefixtures("neon_tiles")
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("dtype", "n"), [(np.float32, 64), (np.float64, 18)])
def test_tiles_read_all_of_a_and_no_further(session, dtype, n, transposed):
    x, y = tf.placeholder(dtype, [None, None]), tf.placeholder(dtype, [None, n])
    product, random = tf.matmul(x, y, transpose_a=transposed), np.random.default_rng(0)
    for m in [*range(1, 19), 131]:
        for k in (1, 3, 4, 7, 300):
            a, b = random.integers(-9, 9, (m, k)).astype(dtype), random.integers(-9, 9, (k, n)).astype(dtype)
            fed = fenced(np.ascontiguousarray(a.T) if transposed else a)
            np.testing.assert_array_equal(session.run(product, {x: fed, y: fenced(b)}), a @ b)


@pytest.mark.slow
@pytest.mark.usefixtures("neon_tiles")
def test_random_networks():
    for seed in range(20):
        random_networks.check(seed)


def pretend_to_be(cpu, monkeypatch):
    """From here on, code can be rendered but not run."""
    monkeypatch.setattr(target, "_host", lambda: target.arm(cpu))
    monkeypatch.setattr(system, "IS_X86", False)
    monkeypatch.setattr(system, "IS_ARM", True)


@pytest.mark.parametrize(("cpu", "magic"), [("neoverse-n1", b"\x7fELF"), ("apple-m1", b"\xcf\xfa\xed\xfe")])
def test_a_whole_step_becomes_object_files(session, monkeypatch, cpu, magic):
    logits = tf.layers.dense(tf.sin(tf.placeholder(tf.float32, [None, 32])), 10, tf.tanh)
    kernels = session.explain(tf.train.AdamOptimizer().minimize(tf.reduce_logsumexp(logits))).kernels
    pretend_to_be(cpu, monkeypatch)
    for text in [driver.SOURCE.render("run"), blocks.render("run"), *(kernel.llvm for kernel in kernels)]:
        assert cross.object_code(text, SYSTEMS[cpu], target.current()).startswith(magic)


@pytest.mark.parametrize("cpu", SYSTEMS)
def test_the_pool_releases_and_acquires(cpu, monkeypatch):
    """QEMU keeps the order of its x86 host, so no run there could show a missing barrier."""
    pretend_to_be(cpu, monkeypatch)

    def instructions(source):
        code = cross.assembly(source.render("run"), SYSTEMS[cpu], target.arm(cpu))
        return re.findall(r"^\t(ldar|ldapr|stlr|stlur|cas\w*|swp\w*|ldadd\w*|isb|blr|msr)\b", code, re.MULTILINE)

    worker, caller = instructions(pool.SOURCE), instructions(driver.SOURCE)
    for code in (worker, caller):
        assert {x for x in code if x.startswith(("cas", "swp", "ldadd"))} == {"casal", "swpal", "ldaddal"}
        assert "casal isb blr ldaddal" in " ".join(code)  # claim a task, run it, and hand its results over
        assert "ldar" in code and "msr" in code
    assert {"stlr", "stlur"} & set(caller)
