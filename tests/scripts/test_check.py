"""`python -m graphjit --check` names what a program lacks, and where."""

import json
import textwrap
from pathlib import Path

import pytest

from graphjit.compat.check import check

LACKING = "tf.contrib.tensorrt.create_inference_graph is not implemented"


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
        "import tensorflow\ntensorflow.contrib.tensorrt.create_inference_graph",
        "import tensorflow.contrib\ntensorflow.contrib.tensorrt.create_inference_graph",
        "import graphjit as flow\nprint(f'{flow.contrib.tensorrt.create_inference_graph}')",
        "import tensorflow.contrib.tensorrt as trt\ntrt.create_inference_graph",
        "from tensorflow.contrib.tensorrt import create_inference_graph as convert\nconvert()",
        "from tensorflow.contrib.tensorrt import *\ncreate_inference_graph",
        "from tensorflow.contrib import *\ntensorrt.create_inference_graph",
        "from tensorflow import contrib as c\nc.tensorrt.create_inference_graph()",
        "import tensorflow as tf; a = b = tf.contrib; c: object = b; d, e = 1, c\n"
        "e.tensorrt.create_inference_graph",
        "import tensorflow as tf\ntf = tf.contrib.tensorrt.create_inference_graph",
        "def f():\n return tf.contrib.tensorrt.create_inference_graph\nimport tensorflow as tf",
        "import tensorflow as tf\ndef f(tf=tf.contrib.tensorrt.create_inference_graph): tf.pack",
        "import tensorflow as tf\nclass A(tf.contrib.tensorrt.create_inference_graph): pass",
        "class A:\n def f(self): tf.contrib.tensorrt.create_inference_graph\n tf = 1\nimport tensorflow as tf",
        "import tensorflow as tf\n[tf.pack for tf in ()], tf.contrib.tensorrt.create_inference_graph",
        "import graphjit.tf as flow\nflow.contrib.tensorrt.create_inference_graph",
        "from graphjit import horovod, runtime, tf as flow\n"
        "runtime.session, horovod.init, flow.contrib.tensorrt.create_inference_graph",
        "from helpers import *\ntf.contrib.tensorrt.create_inference_graph",
        "from .helpers import tf\ntf.contrib.tensorrt.create_inference_graph",
        "import tensorflow as tf\ntry: tf.contrib.tensorrt.create_inference_graph\nexcept AttributeError: pass",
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
        "from tensorflow.contrib import tensorrt; from tensorflow.python import debug",
        "from tensorflow.python import pywrap_tensorflow; pywrap_tensorflow.NewCheckpointReader",
        "import collections, imp, numpy as np; from scipy.misc import imread; collections.Mapping, np.float, np.ma.sum",
        "try: import cPickle as pickle\nexcept ImportError: import pickle\npickle.load",
        "import sys, urllib\nif sys.version_info[0] < 3: urllib.urlretrieve",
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
        "%%time\nfor i in range(3):\n    !ls\n    x = (i\n  % 2\n  != 1)\ntf.contrib.tensorrt.create_inference_graph",
        "%timeit -n 10 tf.add\nx = %time tf.pack([])",
        "%%writefile model.py\nimport tensorflow as flow\nflow.mul",
        "%%writefile notes.txt\ntf.sub",
    ]
    key = "source" if version == 4 else "input"
    cells = [{"cell_type": "markdown", "source": ["Use tf.pack"]}]
    cells += [{"cell_type": "code", key: source.splitlines(keepends=True)} for source in sources]
    notebook = {"cells": cells} if version == 4 else {"worksheets": [{"cells": cells}]}
    old, missing, timed, written = findings(json.dumps(notebook), "a.ipynb")
    assert timed.startswith("a.ipynb:cell 6:2: tf.pack") and written.startswith("a.ipynb:cell 7:3: tf.mul")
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
    assert findings(
        b"# coding: latin-1\nimport tensorflow as tf; tf.contrib.tensorrt.create_inference_graph  # \xe9"
    ) == [f"a.py:2: {LACKING}"]


def test_the_command_reads_a_whole_tree_and_runs_none_of_it(python, write, tmp_path):
    write("project/a.py", "print 'old'")
    for name in ("deep/b.py", ".git/c.py", "env/d.py", "notes.txt"):
        write(
            f"project/{name}", "open('ran', 'w')\nimport tensorflow as tf; tf.contrib.tensorrt.create_inference_graph"
        )
    write("project/env/pyvenv.cfg", "")
    done = python("-m", "graphjit", "--check", "project")
    old, missing, summary = done.stdout.splitlines()
    assert old.startswith("project/a.py:1: does not parse")
    assert missing == f"project/deep/b.py:2: {LACKING}"
    assert summary == "Checked 2 files: 1 missing name, 1 file not fully read."
    assert (done.returncode, done.stderr) == (1, "")
    assert not (tmp_path / "ran").exists()


def test_python_2_hides_nothing(findings):
    source = """
        import tensorflow as tf
        def f((a, b), c=0777):
        \ttry: print "it's (", tf.pack
        \texcept IOError, error:
        \t\traise ValueError, '''two
        lines''' % `tf.mul`
        \tif a <> 1L: exec "code"
        \telse: print >>log, [1,
                          tf.sub]
        f()
    """
    old, *missing = [line for line in findings(source) if line.startswith("a.py")]
    assert old.startswith("a.py:3: does not parse as Python 3")
    assert [line.split(" is ")[0] for line in missing] == ["a.py:4: tf.pack", "a.py:7: tf.mul", "a.py:10: tf.sub"]


def test_private_names_are_judged_by_tensorflows_own(findings):
    source = "from tensorflow.python.ops import gen_nn_ops\ngen_nn_ops.max_pool_grad, gen_nn_ops._max_pool_grad"
    assert findings(source) == ["a.py:2: tf.python.ops.gen_nn_ops._max_pool_grad is not in TensorFlow 1.14 either"]


def test_removals_from_other_libraries_are_reported(findings):
    source = """
        import cPickle, numpy as np, inspect
        from sklearn.cross_validation import train_test_split
        np.loads, inspect.formatargspec
        frame.ix[0], np.load(path).item(), np.load(path, allow_pickle=True).item()
    """
    names = [line.split()[1] for line in findings(source)]
    expected = "cPickle sklearn.cross_validation inspect.formatargspec numpy.loads DataFrame.ix numpy.load"
    assert names == expected.split()


def test_what_the_entry_script_reaches_comes_first(write, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    start = "import tensorflow as tf\n"
    write("p/train.py", start + "from nets import model\nmodel.build('nets.named.make')\nif tpu: model.on_tpu()")
    write("p/nets/model.py", start + "from .parts import a as b\ndef build(): b\ndef on_tpu(): tf.b\ndef idle(): tf.c")
    write("p/nets/parts.py", start + "def a(): tf.a\nif __name__ == '__main__':\n tf.d")
    write("p/nets/named.py", start + "def make(): tf.e")
    write("p/export.py", start + "tf.f")
    write("p/a_test.py", start + "tf.g")

    def report(*paths):
        assert check(paths) == 1
        return [line.split()[1] if "tf." in line else line for line in capsys.readouterr().out.splitlines()]

    reached = ["On the program's main path:", "tf.e", "tf.a", "In branches that may not run:", "tf.b"]
    others = "In code that the given scripts do not reach:"
    assert report("p/train.py") == [*reached, others, "tf.c", "tf.d", "Checked 4 files: 5 missing names."]
    assert report("p", "p/train.py")[:-1] == [*reached, others, "tf.f", "tf.c", "tf.d", "In tests:", "tf.g"]
    assert report("p")[-3:-1] == ["In tests:", "tf.g"]


@pytest.mark.parametrize("arguments", [[], ["nowhere"]])
def test_the_command_needs_a_path_that_exists(python, arguments):
    done = python("-m", "graphjit", "--check", *arguments)
    assert done.returncode == 2 and "graphjit: " in done.stderr


def test_the_examples_pass():
    assert check([str(Path(__file__).parents[2] / "examples")]) == 0
