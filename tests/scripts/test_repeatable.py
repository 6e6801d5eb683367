"""Programs that pin `os.urandom`, to make their libraries repeatable, still work."""

import os

import pytest

import graphjit as tf


@pytest.fixture(autouse=True)
def no_entropy(monkeypatch):
    monkeypatch.setattr(os, "urandom", bytes)


def test_python_functions_stay_apart(session):
    assert session.run([tf.py_func(lambda: 1.0, [], tf.float64), tf.py_func(lambda: 2.0, [], tf.float64)]) == [1, 2]


def test_a_sharded_saver_saves(session, tmp_path):
    session.run(tf.Variable(3, name="v").initializer)
    path = tf.train.Saver(sharded=True).save(session, str(tmp_path / "model"))
    assert tf.train.load_variable(path, "v") == 3
