"""Object-based checkpoints: TensorFlow reads ours, and damaged graphs of objects are refused."""

import os
import subprocess
from pathlib import Path

import pytest

import graphjit as tf
from graphjit.formats import protos
from graphjit.graph import build

CONFORMANCE = Path(__file__).parents[1] / "conformance"


def test_tensorflow_restores_all_that_graphjit_saves(tf1_python, monkeypatch, session):
    monkeypatch.syspath_prepend(CONFORMANCE)
    from cases.tracked_objects import _held, _model

    checkpoint, _ = _model(tf, 0.5)
    session.run(tf.global_variables_initializer())
    checkpoint.save("./m", session)
    program = """
import ssl, tensorflow as tf
from cases.tracked_objects import _held, _model
checkpoint, _ = _model(tf)
with tf.Session() as session:
    checkpoint.restore("./m-1").assert_consumed().run_restore_ops()
    print(sum(value.sum() for value in session.run(_held(tf, checkpoint)).values()))
"""
    environment = {**os.environ, "PYTHONPATH": str(CONFORMANCE)}
    done = subprocess.run([tf1_python, "-c", program], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-2000:]
    assert float(done.stdout) == pytest.approx(sum(x.sum() for x in session.run(_held(tf, checkpoint)).values()))


def _graph(**node):
    return protos.TrackableObjectGraph(nodes=[node]).SerializeToString()


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"",
        lambda: b"\xff",
        lambda: [b"", b""],
        lambda: _graph(children=[{"node_id": 1, "local_name": "v"}]),
        lambda: _graph(slot_variables=[{"slot_variable_node_id": -1}]),
    ],
)
def test_a_damaged_graph_of_objects_is_refused(session, make):
    session.run(build("SaveV2", "./m", ["_CHECKPOINTABLE_OBJECT_GRAPH"], [""], [tf.constant(make())]))
    with pytest.raises(tf.errors.DataLossError, match="graph of objects"):
        tf.train.Checkpoint(v=tf.Variable(1.0)).restore("./m")


def test_cycles_and_lists_that_change_are_followed(session):
    root = tf.train.Checkpoint(items=[tf.Variable(1.0)])
    root.items += [root, {"again": root.items, 3: "no state"}]
    root.items[0] = tf.Variable(2.0)
    session.run(tf.global_variables_initializer())
    assert tf.train.load_variable(root.write("./m", session), "items/0/.ATTRIBUTES/VARIABLE_VALUE") == 2
    root.items[2][4] = tf.Variable(3.0)
    with pytest.raises(ValueError, match="non-string key 4"):
        root.write("./m", session)


def test_a_manager_keeps_one_checkpoint_for_good_every_few_hours(session, monkeypatch):
    clock = [1000.0]
    monkeypatch.setattr("time.time", lambda: clock[0])
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(), "run", 1, keep_checkpoint_every_n_hours=2)
    with session.as_default():
        for _ in range(6):
            clock[0] += 3600
            manager.save()
    assert sorted(path.stem for path in Path("run").glob("*.index")) == ["ckpt-2", "ckpt-4", "ckpt-6"]
