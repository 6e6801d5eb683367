"""The tables of docs/compatibility.md are true."""

import functools
import re
from pathlib import Path

import pytest

import graphjit as tf
from graphjit.compat import MissingNameError

PAGE = (Path(__file__).parents[2] / "docs" / "compatibility.md").read_text("utf-8")


def listed(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    names = [name for line in section.splitlines() if line.startswith("|") for name in re.findall(r"`tf\.(.*?)`", line)]
    assert len(names) > 30
    return names


@pytest.mark.parametrize("name", listed("Covered"))
def test_what_is_covered_exists(name):
    assert functools.reduce(getattr, name.split("."), tf) is not None


@pytest.mark.parametrize("name", listed("Left out"))
def test_what_is_left_out_says_so(name):
    with pytest.raises(MissingNameError, match="TensorFlow 1.14 has"):
        functools.reduce(getattr, name.split("."), tf)
