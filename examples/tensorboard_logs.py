"""Fits a line, and logs its loss, its predictions and its graph for TensorBoard.

This is a plain TensorFlow 1.x program. Run it with: python -m graphjit examples/tensorboard_logs.py [--logdir FOLDER]
"""

import os
import tempfile

import numpy as np
import tensorflow as tf

tf.flags.DEFINE_string("logdir", None, "The folder for the event file. By default, a new temporary one.")
tf.flags.DEFINE_integer("steps", 200, "The number of training steps.")
FLAGS = tf.flags.FLAGS


def main(_):
    tf.logging.set_verbosity(tf.logging.INFO)
    logdir = FLAGS.logdir or tempfile.mkdtemp(prefix="line-")

    with tf.device("/gpu:0"):  # soft placement moves these ops to the CPU
        x, y = tf.placeholder(tf.float32, [None], "x"), tf.placeholder(tf.float32, [None], "y")
        slope, offset = tf.Variable(0.0, name="slope"), tf.Variable(0.0, name="offset")
        prediction = slope * x + offset
        loss = tf.reduce_mean(tf.square(prediction - y))
    loss = tf.Print(loss, [loss], "The loss starts at ", first_n=1)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    tf.summary.scalar("loss", loss)
    tf.summary.histogram("prediction", prediction)
    summaries = tf.summary.merge_all()

    random = np.random.RandomState(0)
    with tf.Session(config=tf.ConfigProto(allow_soft_placement=True)) as session:
        session.run(tf.global_variables_initializer())
        with tf.summary.FileWriter(logdir, session.graph) as writer:
            for step in range(FLAGS.steps):
                points = random.uniform(-1, 1, 64)
                summary, _ = session.run([summaries, train], {x: points, y: 3 * points - 1})
                writer.add_summary(summary, step)
        tf.logging.info("Found y = %.2f x %+.2f", slope.eval(), offset.eval())

    newest = tf.gfile.Glob(os.path.join(logdir, "events.*"))[-1]
    events = tf.train.summary_iterator(newest)
    losses = [value.simple_value for event in events for value in event.summary.value if value.tag == "loss"]
    print(f"Logged {len(losses)} losses, from {losses[0]:.3f} to {losses[-1]:.3f}")
    print(f"See them with: tensorboard --logdir {logdir}")


if __name__ == "__main__":
    tf.app.run()
