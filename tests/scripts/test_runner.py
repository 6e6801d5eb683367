"""`python -m graphjit` treats a program as Python does."""

import zipapp

import pytest

SELF_PORTRAIT = """
    import pickle, sys
    class Thing: ...
    print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name)
    print(sys.modules["__main__"].__dict__ is globals(), pickle.loads(pickle.dumps(Thing())).__class__)
"""


def outcome(done):
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    "command", [["app/main.py"], ["--", "app/main.py"], ["app"], ["app.pyz"], ["-m", "app"], ["-m", "app.main"]]
)
def test_a_program_sees_what_python_would_show_it(python, write, tmp_path, command):
    write("app/main.py", SELF_PORTRAIT)
    write("app/__main__.py", SELF_PORTRAIT)
    zipapp.create_archive(tmp_path / "app")
    arguments = [*command, "--help", "-m", "two words"]
    expected = python(*arguments)
    assert expected.returncode == 0
    assert outcome(python("-m", "graphjit", *arguments)) == outcome(expected)


@pytest.mark.parametrize(
    "source",
    [
        "import sys; sys.exit(3)",
        "raise SystemExit('no data')",
        "def f():\n    1 / 0\ntry:\n    f()\nexcept Exception as e:\n    raise KeyError('k') from e",
        "print 'two'",
        "raise KeyboardInterrupt",
        "import sys\nsys.excepthook = lambda kind, error, trace: print(kind, trace.tb_lineno)\nraise OSError",
        "import atexit\nword = 'bye'\natexit.register(lambda: print(word))",
    ],
)
def test_exit_codes_and_tracebacks_are_pythons(python, write, source):
    script = write("program.py", source)
    assert outcome(python("-m", "graphjit", script)) == outcome(python(script))


def test_a_coding_line_is_honoured(python, tmp_path):
    (tmp_path / "old.py").write_bytes(b"# coding: latin-1\nprint(ord('\xe9'))")
    assert python("-m", "graphjit", "old.py").stdout == "233\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script"),
        (["--fast", "x.py"], "unknown option --fast"),
        (["absent.py"], "can't open file 'absent.py'"),
        (["."], "no __main__.py"),
        (["-m"], "needs the name of a module"),
        (["-m", "absent.part"], "No module named 'absent'"),
    ],
)
def test_misuse_is_explained_without_a_traceback(python, arguments, message):
    done = python("-m", "graphjit", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_help_and_version(python):
    assert python("-m", "graphjit", "--help").stdout.startswith("usage: python -m graphjit SCRIPT")
    assert "TensorFlow 1.14" in python("-m", "graphjit", "--version").stdout


def test_spawned_workers_get_graphjit_too(output):
    program = """
        import multiprocessing
        from collections import Mapping
        import tensorflow as tf

        def backend():
            from tensorflow.python.framework import ops
            return ops.Graph is tf.Graph and tf.__name__

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(backend))
    """
    assert output(program) == "graphjit.tf\n"
