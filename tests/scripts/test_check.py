"""`python -m graphjit --check` names what a program lacks, and where."""

import json
import textwrap
from pathlib import Path

import pytest

from graphjit.compat.check import check

LACKING = "tf.contrib.tensorrt is not implemented"


@pytest.fixture
def findings(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def findings(content, name="a.py"):
        Path(name).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        code = check([name])
        lines = capsys.readouterr().out.splitlines()[:-1]
        assert code == bool(lines)
        return lines

    return findings


@pytest.mark.parametrize(
    "source",
    [
        "import tensorflow\ntensorflow.contrib.tensorrt",
        "import tensorflow.contrib\ntensorflow.contrib.tensorrt",
        "import graphjit as flow\nprint(f'{flow.contrib.tensorrt}')",
        "\nimport tensorflow.contrib.tensorrt as trt",
        "from tensorflow.contrib import (layers,\n tensorrt)",
        "\nfrom tensorflow.contrib.tensorrt import *",
        "from tensorflow.contrib import *\ntensorrt",
        "from tensorflow import contrib as c\nc.tensorrt()",
        "import tensorflow as tf; a = b = tf.contrib; c: object = b; d, e = 1, c\ne.tensorrt",
        "import tensorflow as tf\ntf = tf.contrib.tensorrt",
        "def f():\n return tf.contrib.tensorrt\nimport tensorflow as tf",
        "import tensorflow as tf\ndef f(tf=tf.contrib.tensorrt): tf.pack",
        "import tensorflow as tf\nclass A(tf.contrib.tensorrt): pass",
        "class A:\n def f(self): tf.contrib.tensorrt\n tf = 1\nimport tensorflow as tf",
        "import tensorflow as tf\n[tf.pack for tf in ()], tf.contrib.tensorrt, tf.contrib.tensorrt",
        "import graphjit.tf as flow\nflow.contrib.tensorrt",
        "from graphjit import horovod, runtime, tf as flow\nruntime.session, horovod.init, flow.contrib.tensorrt",
        "from helpers import *\ntf.contrib.tensorrt",
        "from .helpers import tf\ntf.contrib.tensorrt",
        "try:\n import tensorflow.contrib.tensorrt\nexcept ImportError: pass",
    ],
)
def test_a_missing_name_is_found_through_aliases(findings, source):
    assert findings(source) == [f"a.py:2: {LACKING}"]


@pytest.mark.parametrize(
    "source",
    [
        "slim = tf.contrib.slim; slim.conv2d, tf.compat.v1.train.Saver.save, tf.float32.max, tf.__version__",
        "tf.app.flags.FLAGS.batch_size",
        "'tf.pack'  # tf.pack",
        "nn = tf.nn; nn = object(); nn.anything",
        "def f(): nn = tf.nn\ndef g(): nn.anything",
        "lambda *tf: tf.pack",
        "tf.pack = tf.stack; tf.pack([])",
        "try: tf.pack\nexcept AttributeError: tf.stack",
        "try: tf.stack\nexcept: tf.pack",
        "if 'pack' in dir(tf):\n def f(): tf.pack",
        "tf.pack if tf.__version__ < '1' else tf.stack",
        "import tensorflow_hub as hub; hub.Module",
    ],
)
def test_code_that_would_run_is_not_reported(findings, source):
    assert findings(f"import tensorflow as tf\n{source}") == []


def test_the_report_tells_our_gaps_from_tensorflows(findings):
    source = """
        try:
            import tensorflow as tf
        except ImportError:
            tf = None
        tf.enable_eager_execution()
        try:
            tf.pack
        except ValueError:
            pass
    """
    assert findings(source) == [
        "a.py:6: tf.enable_eager_execution is not implemented",
        "a.py:8: tf.pack is not in TensorFlow 1.14 either",
    ]


@pytest.mark.parametrize("version", [3, 4])
def test_notebooks_are_read_without_their_magics(findings, version):
    sources = [
        "%matplotlib inline\n!pip install \\\n  it's\nfiles = !ls\nimport tensorflow as tf\ntf.add?",
        "%%bash\necho $HOME",
        "print 'old'",
        "%%time\nfor i in range(3):\n    !ls\n    x = (i\n  % 2\n  != 1)\ntf.contrib.tensorrt",
    ]
    key = "source" if version == 4 else "input"
    cells = [{"cell_type": "markdown", "source": ["Use tf.pack"]}]
    cells += [{"cell_type": "code", key: source.splitlines(keepends=True)} for source in sources]
    notebook = {"cells": cells} if version == 4 else {"worksheets": [{"cells": cells}]}
    old, missing = findings(json.dumps(notebook), "a.ipynb")
    assert old.startswith("a.ipynb:cell 4:1: does not parse as Python 3")
    assert missing == f"a.ipynb:cell 5:7: {LACKING}"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.py", b"x = '\xe9'"),
        ("a.py", b"# coding: nonsense\n"),
        ("a.py", b"x\0"),
        ("a.py", b"x = " + b"-" * 100_000 + b"1"),
        ("a.ipynb", b"{"),
        ("a.ipynb", b"[1]"),
        ("a.ipynb", b"\xff\xff\xff"),
    ],
    ids=range(7),
)
def test_a_damaged_file_is_a_finding(findings, name, content):
    (finding,) = findings(content, name)
    assert finding.startswith(name) and "does not parse" in finding


def test_a_declared_encoding_is_honoured(findings):
    assert findings(b"# coding: latin-1\nimport tensorflow.contrib.tensorrt  # \xe9") == [f"a.py:2: {LACKING}"]


def test_the_command_reads_a_whole_tree_and_runs_none_of_it(python, write, tmp_path):
    write("project/a.py", "print 'old'")
    for name in ("deep/b.py", ".git/c.py", "env/d.py", "notes.txt"):
        write(f"project/{name}", "open('ran', 'w')\nimport tensorflow.contrib.tensorrt")
    write("project/env/pyvenv.cfg", "")
    done = python("-m", "graphjit", "--check", "project")
    old, missing, summary = done.stdout.splitlines()
    assert old.startswith("project/a.py:1: does not parse")
    assert missing == f"project/deep/b.py:2: {LACKING}"
    assert summary == "Checked 2 files: 1 missing name, 1 file not fully read."
    assert (done.returncode, done.stderr) == (1, "")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("arguments", [[], ["nowhere"]])
def test_the_command_needs_a_path_that_exists(python, arguments):
    done = python("-m", "graphjit", "--check", *arguments)
    assert done.returncode == 2 and "graphjit: " in done.stderr


def test_the_examples_pass():
    assert check([str(Path(__file__).parents[2] / "examples")]) == 0
