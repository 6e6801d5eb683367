"""A pytest plugin for runs that take hours: with `--journal FILE`, it leaves out the tests that have already passed.

The journal has a line for each result. It is removed once every chosen test has passed or been skipped.
"""

from __future__ import annotations

import collections
import json
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--journal", type=Path, help="a file of results, from which an unfinished run goes on")


def pytest_configure(config: pytest.Config) -> None:
    if path := config.getoption("journal"):
        config.pluginmanager.register(Journal(path.resolve(), is_worker=hasattr(config, "workerinput")))


class Journal:
    def __init__(self, path: Path, is_worker: bool) -> None:
        self.path, self.is_worker = path, is_worker
        lines = path.read_text().splitlines() if path.exists() else []
        self.results = {test: (outcome, reason) for test, outcome, reason in map(json.loads, lines)}

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        done = {test for test, (outcome, _) in self.results.items() if outcome == "passed"}
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in done])
        items[:] = [item for item in items if item.nodeid not in done]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.is_worker or report.passed and report.when != "call":
            return
        reason = report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else ""
        self.results[report.nodeid] = report.outcome, reason
        with self.path.open("a") as file:
            print(json.dumps([report.nodeid, report.outcome, reason]), file=file)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("this run and those that it goes on from")
        for test, (outcome, reason) in self.results.items():
            if outcome != "passed":
                terminalreporter.line(f"{outcome.upper()} {test}" + (reason and f": {reason}"))
        counts = collections.Counter(outcome for outcome, _ in self.results.values())
        terminalreporter.line(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        if exitstatus == pytest.ExitCode.OK and not self.is_worker:
            self.path.unlink(missing_ok=True)
