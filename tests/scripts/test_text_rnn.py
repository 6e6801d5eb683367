"""The example of a recurrent network."""

import re
from pathlib import Path


def test_the_network_writes_whole_sentences(python):
    done = python("-m", "graphjit", Path(__file__).parents[2] / "examples" / "text_rnn.py")
    assert done.returncode == 0, done.stderr
    assert float(re.findall(r"loss ([\d.]+)", done.stdout)[-1]) < 0.3
    assert len(re.findall(r"^on \w+day [a-z ]+, so [a-z ]+\.$", done.stdout, re.MULTILINE)) >= 3
