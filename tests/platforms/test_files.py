"""Paths, patterns and open files behave on each system as they do in TensorFlow there."""

import os
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import graphjit as tf
from graphjit.distributed.world import World
from graphjit.formats import gfile
from graphjit.formats.checkpoint import staging, state
from tests.runtime import children

windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows has this")


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("data/a.txt", "data/B.TXT", "data/1.csv", "data/sub/c.txt", "x[1]/d.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(b"one\r\ntwo\r\n")


def test_a_joined_pattern_finds_its_files(session):
    pattern, expected = os.path.join("data", "*.csv"), os.path.join("data", "1.csv")
    assert tf.gfile.Glob(pattern) == [expected]
    assert tf.gfile.Glob(os.path.abspath(pattern)) == [os.path.abspath(expected)]
    listed = tf.data.Dataset.list_files(pattern).make_one_shot_iterator().get_next()
    assert session.run([tf.matching_files(pattern)[0], listed]) == [expected.encode()] * 2


# What the Windows build of TensorFlow 1.14 finds, in its order.
@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        (r"data\*.txt", r"data\a.txt data\B.TXT data\sub\c.txt"),
        (r"data\sub/*", r"data\sub\c.txt"),
        ("data/*/*", r"data\sub\c.txt"),
        ("data/?.txt", r"data\a.txt data\B.TXT"),
        ("data/b*", ""),
        ("d*/a.txt", r".\data\a.txt"),
        ("x[1]/*.txt", r".\x[1]\d.txt"),
        ("data/../data/*.csv", r"data\..\data\1.csv"),
        ("data/", ""),
        ("data/[0-9].csv", r"data\1.csv"),  # which it does not find
    ],
)
def test_patterns_as_windows_reads_them(pattern, found):
    # Only Windows itself lists the names in that order.
    order = list if sys.platform == "win32" else sorted
    assert order(gfile._windows_matches(pattern)) == order(found.split())


def test_a_file_url_names_a_local_file():
    assert tf.gfile.Exists(Path("data/a.txt").resolve().as_uri())


def test_line_ends_are_written_as_they_are_given():
    with tf.gfile.GFile("é", "w") as file:
        file.write("ü\n\x1a")
    with tf.gfile.GFile("é", "a") as file:
        file.write("\r\n")
    assert Path("é").read_bytes() == "ü\n\x1a\r\n".encode()
    assert tf.gfile.GFile("data/a.txt").readlines() == ["one\n", "two\n"]


def test_files_can_be_renamed_and_removed_while_they_are_open(session):
    reader, writer = tf.gfile.GFile("data/a.txt"), tf.io.TFRecordWriter("records")
    lines = tf.data.TextLineDataset("data/1.csv").make_one_shot_iterator().get_next()
    assert (reader.readline(), session.run(lines)) == ("one\n", b"one")
    tf.gfile.Rename("data/a.txt", "moved")
    os.remove("data/1.csv")
    os.rename("records", "kept")
    writer.write(b"late")
    writer.close()
    assert (reader.readline(), session.run(lines)) == ("two\n", b"two")
    assert list(tf.io.tf_record_iterator("kept")) == [b"late"]


@pytest.fixture
def saver(session):
    session.run(tf.Variable(1.0).initializer)
    return tf.train.Saver(max_to_keep=1)


def test_a_save_waits_for_a_program_that_has_the_checkpoint_open(session, saver):
    saver.save(session, "run/m")
    with open("run/m.index", "rb") as file:
        threading.Timer(0.3, file.close).start()
        saver.save(session, "run/m")
    assert tf.train.load_variable("run", "Variable") == 1


def test_a_checkpoint_saved_under_another_spelling_is_not_removed_as_an_old_one(session, saver):
    saver.save(session, "run/model")
    saved = saver.save(session, os.path.join("run", "MODEL"))
    assert tf.train.load_variable(saved, "Variable") == 1
    assert len(list(Path("run").glob("*.index"))) == 1


def test_a_folder_is_locked_against_other_processes_until_its_holder_dies(monkeypatch):
    program = """
        from graphjit.formats.checkpoint import staging
        with staging.locked("data") as alone:
            print(alone, flush=True)
            time.sleep(100)
    """
    monkeypatch.setattr(staging, "_LOCK_PATIENCE", 0.1)
    with children.start(program) as holder:
        try:
            assert holder.stdout.readline() == "True\n"
            with staging.locked("data") as alone:
                assert not alone
        finally:
            holder.kill()
    monkeypatch.setattr(staging, "_LOCK_PATIENCE", 30)
    with staging.locked("data") as alone:
        assert alone


@windows
def test_drives():
    assert state.relative_path(r"D:\run\m", r"C:\run") == r"D:\run\m"
    assert tf.gfile.Exists(os.path.abspath("data").replace(":\\", "://"))
    assert tf.gfile.Glob("\\\\?\\" + os.path.abspath("data/*.csv")) == ["\\\\?\\" + os.path.abspath("data/1.csv")]


@windows
def test_an_unknown_mpi_library_is_named():
    world = World(SimpleNamespace(get_vendor=lambda: ("Some MPI", (1, 0, 0))))
    with pytest.raises(tf.errors.UnimplementedError, match="Some MPI is unsupported on Windows"):
        _ = world._library
