"""Checkpoints of graphjit 0.1.0 whose variables have since taken TensorFlow's names open through a name map.

That release wrote the checkpoints and outputs in release_0_1_0/, by running this file as a script.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf

FOLDER = Path(__file__).with_name("release_0_1_0")
SEQUENCES = np.linspace(-1, 1, 12, dtype=np.float32).reshape(2, 3, 2)


def restore_renamed(sess, path, old_names):
    """The changelog's recipe. `old_names` maps a variable's name, or its scope, to what it was in the checkpoint."""
    maps = []
    for variable in tf.global_variables():
        key = variable.op.name
        for new, old in old_names.items():
            if (key + "/").startswith(new + "/"):
                key = old + key[len(new) :]
                break
        if all(key in each for each in maps):  # a Saver gives a key to one variable only
            maps.append({})
        next(each for each in maps if key not in each)[key] = variable
    for each in maps:
        tf.train.Saver(each).restore(sess, path)


def with_training(y):
    """The optimizer's slots are named after the variables, so they need the map too."""
    return y, tf.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(tf.square(y - 1)))


def weighted_average():
    from graphjit.python.training.moving_averages import weighted_moving_average

    step = tf.Variable(1.0, name="step").assign_add(1.0)
    average = weighted_moving_average(step * [1.0, -2.0], 0.75, tf.stack([step, 1.0]))
    return average, average


def bidirectional():
    layers, cell = tf.keras.layers, tf.nn.rnn_cell.BasicRNNCell
    hidden = layers.Bidirectional(layers.RNN(cell(2), return_sequences=True))(tf.constant(SEQUENCES))
    return with_training(layers.Bidirectional(layers.RNN(cell(3)))(hidden))


def time_distributed():
    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.Dense(3, "tanh"), layers.Dense(1)])
    return with_training(layers.TimeDistributed(model)(tf.constant(SEQUENCES)))


OLD_NAMES = {
    weighted_average: {"WeightedMovingAvg/value_x_weight": "WeightedMovingAvg/value_times_weight"},
    bidirectional: {
        "basic_rnn_cell_1": "basic_rnn_cell",
        "basic_rnn_cell_2": "basic_rnn_cell_1",
        "basic_rnn_cell_3": "basic_rnn_cell_1",
    },
    time_distributed: {"time_distributed": "time_distributed/sequential"},
}
each_program = pytest.mark.parametrize("program", OLD_NAMES, ids=lambda program: program.__name__)


@each_program
def test_a_name_map_restores_the_releases_outputs(program, session):
    output, _ = program()
    restore_renamed(session, str(FOLDER / program.__name__), OLD_NAMES[program])
    assert session.run(tf.report_uninitialized_variables()).size == 0
    expected = json.loads((FOLDER / "outputs.json").read_text())[program.__name__]
    np.testing.assert_allclose(session.run(output), expected, rtol=1e-5, atol=1e-6)


@each_program
def test_a_plain_restore_fails_until_the_checkpoint_is_saved_again(program, session):
    program()
    saver, old = tf.train.Saver(), str(FOLDER / program.__name__)
    with pytest.raises((tf.errors.NotFoundError, tf.errors.InvalidArgumentError)):  # a missing key, or another shape
        saver.restore(session, old)
    restore_renamed(session, old, OLD_NAMES[program])
    with tf.Session() as later:
        saver.restore(later, saver.save(session, "./upgraded"))
        np.testing.assert_equal(later.run(tf.global_variables()), session.run(tf.global_variables()))


def write_checkpoints():
    outputs = {}
    for program in OLD_NAMES:
        with tf.Graph().as_default(), tf.Session() as sess:
            tf.set_random_seed(1)
            output, step = program()
            sess.run(tf.global_variables_initializer())
            for _ in range(3):
                sess.run(step)
            tf.train.Saver().save(sess, str(FOLDER / program.__name__), write_meta_graph=False, write_state=False)
            outputs[program.__name__] = sess.run(output).tolist()
    (FOLDER / "outputs.json").write_text(json.dumps(outputs) + "\n")


if __name__ == "__main__":
    write_checkpoints()
