"""Fits a line in two sittings: the second resumes from the checkpoint of the first. Then it looks into the result.

This is a plain TensorFlow 1.x program. Run it with: python -m graphjit examples/resume_training.py [FOLDER]
"""

import sys
import tempfile

import numpy as np
import tensorflow as tf

STEPS_PER_SITTING = 200
INPUTS = np.linspace(-1, 1, 64, dtype=np.float32)


def line(x):
    return tf.get_variable("slope", initializer=0.0) * x + tf.get_variable("offset", initializer=0.0)


def train(folder):
    loss = tf.reduce_mean(tf.square(line(INPUTS) - (3 * INPUTS - 1)))
    tf.summary.scalar("loss", loss)
    step = tf.train.get_or_create_global_step()
    update = tf.train.AdamOptimizer(0.03).minimize(loss, step)
    hooks = [tf.train.StopAtStepHook(num_steps=STEPS_PER_SITTING), tf.train.NanTensorHook(loss)]
    with tf.train.MonitoredTrainingSession(checkpoint_dir=folder, save_checkpoint_steps=100, hooks=hooks) as session:
        print("starting at step {}, with loss {:.4f}".format(*session.run([step, loss])))
        while not session.should_stop():
            session.run(update)


def predict(folder, x):
    y = line(x)
    with tf.Session() as session:
        tf.train.Saver().restore(session, tf.train.latest_checkpoint(folder))
        return session.run(y)


def main(folder):
    for _ in range(2):
        with tf.Graph().as_default():
            train(folder)
    print("saved:", ", ".join(name for name, _ in tf.train.list_variables(folder)))
    print("steps in all:", tf.train.load_variable(folder, "global_step"))
    print(f"the line at 2: {predict(folder, 2.0):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if len(sys.argv) > 1 else scratch)
        tf.summary.FileWriterCache.clear()
