"""Horovod's API on 2 and 4 ranks. The checks themselves are in `on_each_rank.py`."""

import json
import re
from pathlib import Path

import pytest

from tests.distributed.launching import launch

SCRIPT = Path(__file__).with_name("on_each_rank.py")
CHECKS = re.findall(r"def check_(\w+)", SCRIPT.read_text())
CHOSEN = {2: CHECKS, 4: ["ranks_and_cores", "gradients", "dense_model", "model_with_embeddings", *CHECKS[-2:]]}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    jobs = {}

    def run(ranks):
        if ranks not in jobs:
            folder = tmp_path_factory.mktemp("job")
            ended = launch(ranks, SCRIPT, folder, *CHOSEN[ranks], timeout=200)
            jobs[ranks] = ended, [json.loads(path.read_text()) for path in folder.iterdir()]
        return jobs[ranks]

    return run


@pytest.mark.parametrize(("ranks", "check"), [(ranks, check) for ranks, checks in CHOSEN.items() for check in checks])
def test_on_each_rank(job, ranks, check):
    ended, outcomes = job(ranks)
    for outcome in outcomes:
        assert outcome.get(check) == "ok", outcome.get(check, ended.stderr)
    assert (len(outcomes), ended.returncode) == (ranks, 0), ended.stderr
