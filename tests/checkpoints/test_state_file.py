"""A `checkpoint` file that cannot be read stops a program, which would otherwise train from scratch."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import graphjit as tf
from tests.runtime import children

STATE = 'model_checkpoint_path: "modèle-7"\n'
DAMAGES = {
    "UTF-16": (STATE.encode("utf-16"), "not UTF-8.*save the file as UTF-8"),
    "UTF-16 with no mark": (STATE.replace("è", "e").encode("utf-16-le"), "cannot be parsed.*save the file as UTF-8"),
    "Windows-1252": (f"# the best\n{STATE}".encode("cp1252"), "not UTF-8.*line 2.*0xe8"),
    "cut short": (STATE.encode()[:-4], "cannot be parsed"),
    "zeros": (bytes(40), "cannot be parsed"),
    "unknown field": (b'model_path: "m"', "cannot be parsed.*model_path"),
    "bad escape": (rb'model_checkpoint_path: "\377"', "cannot be parsed"),
}


def estimator():
    def model(features, labels, mode):
        step = tf.train.get_global_step().assign_add(1)
        return tf.estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=step)

    return tf.estimator.Estimator(model, "run")


READERS = {
    "latest_checkpoint": lambda: tf.train.latest_checkpoint("run"),
    "get_checkpoint_state": lambda: tf.train.get_checkpoint_state("run"),
    "load_variable": lambda: tf.train.load_variable("run", "global_step"),
    "checkpoints_iterator": lambda: next(tf.train.checkpoints_iterator("run", timeout=0)),
    "MonitoredTrainingSession": lambda: tf.train.MonitoredTrainingSession(checkpoint_dir="run"),
    "Supervisor": lambda: tf.train.Supervisor(logdir="run").prepare_or_wait_for_session(),
    "Estimator": lambda: estimator().train(lambda: (tf.constant(0), None), steps=1),
}


@pytest.fixture(autouse=True)
def saved(session):
    step = tf.train.create_global_step()
    step.load(7, session)
    tf.train.Saver().save(session, "run/modèle", step)


def contents():
    return {path.name: path.read_bytes() for path in Path("run").iterdir() if "tfevents" not in path.name}


@pytest.mark.parametrize("damage", DAMAGES)
def test_the_error_names_the_file_and_the_cause(damage):
    data, cause = DAMAGES[damage]
    Path("run/checkpoint").write_bytes(data)
    with pytest.raises(tf.errors.DataLossError, match=f"run.checkpoint.*{cause}"):
        tf.train.latest_checkpoint("run")


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(("data", "error"), [(STATE.encode("utf-16"), tf.errors.DataLossError), (b"", ValueError)])
def test_no_reader_goes_on_or_changes_a_file(reader, data, error):
    Path("run/checkpoint").write_bytes(data)
    before = contents()
    with pytest.raises(error, match="run.checkpoint"):
        READERS[reader]()
    assert contents() == before


def test_a_file_that_cannot_be_opened_is_an_error_too(symlinks):
    os.remove("run/checkpoint")
    os.symlink("checkpoint", "run/checkpoint")
    with pytest.raises(tf.errors.OpError, match="run.checkpoint"):
        tf.train.latest_checkpoint("run")


def test_a_folder_of_that_name_is_not_a_state_file():
    os.mkdir("checkpoint")
    assert tf.train.latest_checkpoint(".") is None and tf.train.latest_checkpoint("run/checkpoint") is None


def test_a_save_into_the_folder_succeeds_and_keeps_the_older_checkpoints(session):
    Path("run/checkpoint").write_bytes(bytes(40))
    saver = tf.train.Saver(max_to_keep=1)
    for step in 8, 9:
        tf.train.get_global_step().load(step, session)
        saver.save(session, "run/modèle", step)
    assert [tf.train.load_variable(name, "global_step") for name in ("run", "run/modèle-7")] == [9, 7]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, file names do not depend on the locale")
def test_a_name_that_the_locale_cannot_spell_is_not_taken_for_missing():
    command = sys.executable, "-c", "import graphjit as tf; tf.train.latest_checkpoint('run')"
    environment = children.environment(LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    ended = subprocess.run(command, env=environment, text=True, capture_output=True)
    assert ended.returncode and "PYTHONUTF8=1" in ended.stderr
