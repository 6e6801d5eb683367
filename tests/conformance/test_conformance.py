"""Every case in cases/ gives what TensorFlow 1.14 gave."""

import fnmatch
import functools
import sys
from pathlib import Path

import pytest

import graphjit

from . import kit, run
from .expected_failures import MISSING_FEATURES

ROOT = str(Path(__file__).parent)
CASES = [f"{area}.{name}" for area in run.area_names(ROOT) for name in run.case_names(ROOT, area)]
recorded_results = functools.cache(run.recorded_results)


def marked(case):
    marks = [
        pytest.mark.xfail(reason=f"needs {feature}", strict=True)
        for feature, patterns in MISSING_FEATURES.items()
        if any(fnmatch.fnmatchcase(case, pattern) for pattern in patterns)
    ]
    return pytest.param(case, marks=marks)


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "kit", kit)  # as the cases know it
    monkeypatch.chdir(tmp_path)

    def check(case):
        area, name = case.split(".")
        result = run.run_case(graphjit, ROOT, area, name, str(tmp_path.resolve()))
        problem = run.difference(result["value"], recorded_results(ROOT, area)[name], result["tolerance"])
        assert problem is None, problem

    return check


@pytest.mark.parametrize("case", [marked(case) for case in CASES])
def test_compiled(case, check, monkeypatch):
    monkeypatch.delenv("GRAPHJIT_INTERPRET", raising=False)
    check(case)


@pytest.mark.parametrize("case", [marked(case) for case in CASES])
def test_interpreted(case, check, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", "1")
    check(case)


def test_every_expected_failure_names_a_case():
    patterns = [pattern for patterns in MISSING_FEATURES.values() for pattern in patterns]
    assert [pattern for pattern in patterns if not fnmatch.filter(CASES, pattern)] == []
