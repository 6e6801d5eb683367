"""Writes points to a TFRecord file, and trains on them through tf.data. Run it with `python -m graphjit`."""

import os
import tempfile

import numpy as np
import tensorflow as tf

FEATURES = {"point": tf.FixedLenFeature([2], tf.float32), "label": tf.FixedLenFeature([], tf.int64)}


def make_points(count, seed):
    """A point is labelled 1 if it lies inside a circle."""
    points = np.random.RandomState(seed).uniform(-1, 1, (count, 2)).astype(np.float32)
    return points, (np.square(points).sum(axis=1) < 0.6).astype(np.int64)


def write_records(path, points, labels):
    with tf.python_io.TFRecordWriter(path) as writer:
        for point, label in zip(points, labels):
            feature = {
                "point": tf.train.Feature(float_list=tf.train.FloatList(value=point)),
                "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
            }
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())


def parse(record):
    example = tf.parse_single_example(record, FEATURES)
    return example["point"], example["label"]


def jitter(point, label):
    return point + tf.random_normal([2], stddev=0.01), label


def add_squares(point, label):
    return tf.concat([point, tf.square(point)], 0), label


def main(folder):
    tf.set_random_seed(1)
    path = os.path.join(folder, "points.tfrecord")
    write_records(path, *make_points(2000, seed=0))

    train = tf.data.TFRecordDataset(path).map(parse).cache().shuffle(2000).repeat(5).map(jitter)
    test = tf.data.Dataset.from_tensor_slices(make_points(500, seed=1))
    train, test = train.map(add_squares).batch(50).prefetch(1), test.map(add_squares).batch(500)

    iterator = tf.data.Iterator.from_structure(train.output_types, train.output_shapes)
    start_training, start_testing = iterator.make_initializer(train), iterator.make_initializer(test)
    inputs, labels = iterator.get_next()
    logits = tf.matmul(inputs, tf.Variable(tf.zeros([4, 2]))) + tf.Variable(tf.zeros([2]))
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    step = tf.train.AdamOptimizer(0.05).minimize(loss)
    accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), labels), tf.float32))

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for round_number in range(1, 4):
            session.run(start_training)
            steps = 0
            try:
                while True:
                    session.run(step)
                    steps += 1
            except tf.errors.OutOfRangeError:
                session.run(start_testing)
                print(f"Round {round_number}: {steps} steps, test accuracy {session.run(accuracy):.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
