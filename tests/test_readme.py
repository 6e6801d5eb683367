"""The README's program runs, and its links lead somewhere."""

import re
from pathlib import Path

import graphjit as tf

ROOT = Path(__file__).parents[1]
TEXT = (ROOT / "README.md").read_text("utf-8")


def test_the_program_fits_its_line(capsys):
    (program,) = re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)
    with tf.Graph().as_default():
        exec(program, {})
    assert capsys.readouterr().out.startswith("3.00 2.00\n")


def test_it_links_to_every_page_and_to_nothing_missing():
    links = {ROOT / link for link in re.findall(r"\]\(([^)#]+)", TEXT)}
    assert all(link.exists() for link in links)
    assert set((ROOT / "docs").glob("*.md")) <= links
