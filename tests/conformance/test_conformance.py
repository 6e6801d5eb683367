"""Every case in cases/ gives what TensorFlow 1.14 gave."""

import functools
import sys
from pathlib import Path

import pytest

import graphjit

from . import kit, run

ROOT = str(Path(__file__).parent)
CASES = [f"{area}.{name}" for area in run.area_names(ROOT) for name in run.case_names(ROOT, area)]
NOT_ON_WINDOWS = {
    "inspection.gfile_lists_and_moves": "a backslash is no escape on Windows, where TensorFlow fails this case",
}
recorded_results = functools.cache(run.recorded_results)


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "kit", kit)  # as the cases know it
    monkeypatch.chdir(tmp_path)

    def check(case):
        if run.ON_WINDOWS and case in NOT_ON_WINDOWS:
            pytest.skip(NOT_ON_WINDOWS[case])
        area, name = case.split(".")
        result = run.run_case(graphjit, ROOT, area, name, str(tmp_path.resolve()))
        problem = run.difference(result["value"], recorded_results(ROOT, area)[name], result["tolerance"])
        assert problem is None, problem

    return check


@pytest.mark.parametrize("case", CASES)
def test_compiled(case, check, monkeypatch):
    monkeypatch.delenv("GRAPHJIT_INTERPRET", raising=False)
    check(case)


@pytest.mark.parametrize("case", CASES)
def test_interpreted(case, check, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_INTERPRET", "1")
    check(case)
