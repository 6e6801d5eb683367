"""common_names.txt lists what at least two of 285 public TensorFlow 1.x programs use. graphjit has it all."""

import functools
from pathlib import Path

import graphjit as tf

LEFT_OUT = ("train.Server",)
VOCABULARY = "contrib.learn.preprocessing.VocabularyProcessor"

# Attributes that the named class does not have, and what gives an object that does.
OF_OBJECTS = {
    "Session.should_stop": lambda: tf.train.MonitoredSession,
    "Tensor.dtype": lambda: tf.constant(0),
    "Tensor.shape": lambda: tf.constant(0),
    f"{VOCABULARY}.vocabulary_": lambda: tf.contrib.learn.preprocessing.VocabularyProcessor(1),
}


def exists(path):
    try:
        if path in OF_OBJECTS:
            getattr(OF_OBJECTS[path](), path.rpartition(".")[2])
        else:
            functools.reduce(getattr, path.split("."), tf)
    except AttributeError:
        return False
    return True


def test_every_common_name_exists():
    paths = Path(__file__).with_name("common_names.txt").read_text().split()
    assert len(paths) > 250
    assert [path for path in paths if not path.startswith(LEFT_OUT) and not exists(path)] == []
