"""The architecture page is complete, and its new op works as it is printed."""

import re
from pathlib import Path

import numpy as np

import graphjit as tf
from graphjit.compiler import prim
from graphjit.compiler.pipeline import PASSES
from graphjit.graph import registry


def test_the_example_op_runs_and_has_a_gradient(session, monkeypatch):
    monkeypatch.setattr(registry, "_DEFINITIONS", dict(registry.registered()))
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
    names = {}
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[-1], names)
    x = tf.placeholder(tf.float32, [None])
    y = names["gaussian"](x, width=2)
    got = session.run([y, *tf.gradients(y, x)], {x: [0, 2]})
    np.testing.assert_allclose(got, [[1, np.exp(-1)], [0, -np.exp(-1)]], rtol=1e-6)


def test_the_page_names_every_pass_and_all_of_prim():
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
    assert re.findall(r"^\| `(\w+)` \|", page, re.M) == [each.name for each in PASSES]
    functions = [name for name, value in vars(prim).items() if callable(value)]
    assert [name for name in functions if f"`{name}`" not in page.partition("## `prim`")[2]] == []
