"""Trains a small convolutional network, made with tf.layers, to tell shapes apart in noisy pictures.

This is a plain TensorFlow 1.x program. Run it with: python -m graphjit examples/classify_shapes.py
"""

import numpy as np
import tensorflow as tf

SHAPES, SIDE, STEPS, BATCH = ("ring", "square", "cross"), 16, 300, 32


def pictures(count, random):
    labels = random.randint(len(SHAPES), size=count)
    centre_y, centre_x = random.randint(5, SIDE - 5, (2, count, 1, 1))
    radius = random.randint(3, 6, (count, 1, 1))
    y, x = abs(np.arange(SIDE)[:, None] - centre_y), abs(np.arange(SIDE) - centre_x)
    ring, square = abs(np.hypot(x, y) - radius) < 0.5, np.maximum(x, y) == radius
    cross = (np.minimum(x, y) == 0) & (np.maximum(x, y) <= radius)
    drawn = np.choose(labels[:, None, None], [ring, square, cross])
    return (drawn + random.normal(0, 0.2, drawn.shape))[..., None], labels


tf.set_random_seed(0)
images = tf.placeholder(tf.float32, [None, SIDE, SIDE, 1])
labels = tf.placeholder(tf.int64, [None])
training = tf.placeholder_with_default(False, [])

hidden = images
for filters in (8, 16):
    hidden = tf.layers.conv2d(hidden, filters, 3, padding="same", activation=tf.nn.relu)
    hidden = tf.layers.max_pooling2d(hidden, 2, 2)
hidden = tf.layers.dropout(tf.layers.flatten(hidden), 0.2, training=training)
logits = tf.layers.dense(hidden, len(SHAPES))

loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
train = tf.train.AdamOptimizer(0.01).minimize(loss)
accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), labels), tf.float32))

for variable in tf.trainable_variables():
    print(f"{variable.name:18} {variable.shape}")

random = np.random.RandomState(0)
test = dict(zip([images, labels], pictures(500, random)))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(1, STEPS + 1):
        batch_images, batch_labels = pictures(BATCH, random)
        sess.run(train, {images: batch_images, labels: batch_labels, training: True})
        if step % 50 == 0:
            print(f"step {step:3d}  test accuracy {sess.run(accuracy, test):.1%}")
