"""`python -m graphjit NOTEBOOK.ipynb` runs the cells."""

import json

import pytest

from graphjit.compat.legacy.kernels import without_connection_file


@pytest.fixture
def run(python, write):
    def run(*sources):
        cells = [{"cell_type": "markdown", "source": "Text"}, *({"cell_type": "code", "source": s} for s in sources)]
        return python("-m", "graphjit", write("book/a.ipynb", json.dumps({"cells": cells})), "word")

    return run


def test_cells_run_in_order_with_their_magics(run, tmp_path):
    done = run(
        "%tensorflow_version 1.x\n%matplotlib inline\nimport sys, tensorflow as tf\ntf.__version__",
        "%%writefile child.py\nimport tensorflow\nprint(tensorflow.__name__)",
        "lines = !python child.py\n%time x = 3",
        "tf.app.run(lambda argv: None)",
        "print(lines, x, sys.argv[1:], __name__)",
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("'1.14.0'\n") and done.stdout.endswith("['graphjit.tf'] 3 ['word'] __main__\n")
    assert (tmp_path / "book" / "child.py").exists()


@pytest.mark.parametrize(
    ("source", "code", "message"),
    [("1 / 0", 1, "ZeroDivisionError"), ("print 'two'", 1, "cell 2 of"), ("raise SystemExit(3)", 3, "")],
)
def test_a_cell_that_fails_ends_the_run(run, source, code, message):
    done = run(source, "print('later')")
    assert (done.returncode, done.stdout) == (code, "") and message in done.stderr


def test_other_json_is_refused(python, write):
    done = python("-m", "graphjit", write("a.ipynb", "{}"))
    assert done.returncode == 2 and "not a Jupyter notebook" in done.stderr


def test_only_a_kernels_own_argument_is_dropped():
    assert without_connection_file(["a", "-f", "k.json", "b"]) == without_connection_file(["a", "--f=k.json", "b"])
    assert without_connection_file(["a", "-f", "k.json", "b"]) == ["a", "b"]
    assert without_connection_file(["a", "-f", "3", "-f"]) == ["a", "-f", "3", "-f"]
