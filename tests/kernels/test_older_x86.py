"""Kernels for x86 processors without fused multiply-add stay inline and in registers, and give the right values."""

import re

import numpy as np
import pytest

import graphjit as tf
from graphjit.kernels.cpu import ir, scalars, target, vmath
from graphjit.kernels.cpu.gemm import methods
from tests.compiler import random_graphs, random_networks
from tests.kernels import cross

WITHOUT_FMA = ["x86-64", "x86-64-v2", "sandybridge"]
# What docs/numerics.md says that the C library computes on every processor.
FROM_THE_LIBRARY = {"sin", "cos", "tan", "pow", "lgamma", "lgamma_r"}


def assembly(text, name):
    return cross.assembly(text, cross.X86_LINUX, target.x86(name, target.OLDER_X86[name]))


def called(text, name):
    """The functions whose addresses the code takes. With the large code model, each call starts so."""
    return set(re.findall(r"movabsq\s+\$([A-Za-z_]\w*)", assembly(text, name)))


@pytest.mark.parametrize("name", ["x86-64", "sandybridge", pytest.param("x86-64-v2", marks=pytest.mark.slow)])
def test_scalar_functions_call_only_what_they_call_anywhere(name):
    processor = target.x86(name, target.OLDER_X86[name])
    module = processor.module()
    for function_name in [*vmath.FUNCTIONS, "sqrt", "floor", "ceil", "rint", "floordiv"]:
        for bits in (32, 64):
            vector = ir.Type("f", bits, processor.lanes(bits // 8))
            arity = 2 if function_name in ("pow", "atan2", "floordiv") else 1
            function = module.define(f"{function_name}{bits}_", [vector] * arity, vector)
            function.leave(scalars.FUNCTIONS[function_name](*function.arguments))
    assert {"sin", "pow"} <= called(str(module), name) <= FROM_THE_LIBRARY


@pytest.mark.parametrize("name", WITHOUT_FMA)
def test_a_training_step_calls_no_library(name, session, monkeypatch):
    cross.older_processor(name, monkeypatch)
    x = tf.placeholder(tf.float32, [64, 32])
    logits = tf.layers.dense(tf.round(tf.layers.dense(x, 32, tf.tanh)) + tf.sigmoid(x), 10)
    loss = tf.losses.sparse_softmax_cross_entropy(np.arange(64) % 10, logits)
    kernels = session.explain(tf.train.GradientDescentOptimizer(0.1).minimize(loss)).kernels
    assert len(kernels) > 2
    assert not set().union(*(called(kernel.llvm, name) for kernel in kernels))


@pytest.mark.parametrize("name", ["x86-64", "sandybridge"])
@pytest.mark.parametrize("vectors", [1, 2, 3, 5, 64])
def test_tiles_keep_their_totals_in_registers(name, vectors):
    processor = target.x86(name, target.OLDER_X86[name])
    _, tile = methods._outer(vectors * processor.lanes(4), 4, processor)
    loops = [x for x in cross.innermost_loops(assembly(tile.render(processor, "tile"), name)) if "mulps" in str(x)]
    assert max(str(loop).count("mulps") for loop in loops) == tile.rows * tile.vectors
    assert not [line for loop in loops for line in loop if "mm" in line and "(%rsp)" in line]


def test_a_random_network(monkeypatch):
    cross.older_processor("x86-64", monkeypatch)
    random_networks.check(0)


@pytest.mark.slow
@pytest.mark.parametrize("name", WITHOUT_FMA)
def test_random_networks_and_graphs(name, monkeypatch):
    cross.older_processor(name, monkeypatch)
    for seed in range(1, 7):
        random_networks.check(seed)
        random_graphs.check(seed)


def test_a_processor_whose_code_would_crash_is_refused(monkeypatch):
    monkeypatch.setattr(target, "_host", lambda: target.x86("x86-64", "+sse2"))
    monkeypatch.setenv("GRAPHJIT_PROCESSOR", "sandybridge")
    with pytest.raises(ValueError, match=r"GRAPHJIT_PROCESSOR must be one of \['x86-64'\]"):
        target.current()
