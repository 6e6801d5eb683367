"""The example of convolutional layers."""

import re
from pathlib import Path


def test_the_network_learns_the_shapes(python):
    done = python("-m", "graphjit", Path(__file__).parents[2] / "examples" / "classify_shapes.py")
    assert done.returncode == 0, done.stderr
    assert re.search(r"conv2d_1/kernel:0 +\(3, 3, 8, 16\)", done.stdout)
    assert float(re.findall(r"accuracy ([\d.]+)%", done.stdout)[-1]) > 95
