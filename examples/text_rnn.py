"""Trains a character-level LSTM on made-up weather reports, and lets it write some of its own.

This is a plain TensorFlow 1.x program. Run it with: python -m graphjit examples/text_rnn.py
"""

import numpy as np
import tensorflow as tf

UNITS, LENGTH, BATCH, STEPS = 96, 48, 16, 400
DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
PLACES = ["the harbour", "the valley", "the old town", "the northern hills", "the islands"]
SKIES = ["fog lifts from", "rain falls on", "snow covers", "the sun warms", "a cold wind crosses", "thunder rolls over"]
ADVICE = ["take a coat", "stay at home", "open the windows", "expect delays"]

random = np.random.RandomState(0)
text = "".join("on {} {} {}, so {}.\n".format(*map(random.choice, (DAYS, SKIES, PLACES, ADVICE))) for _ in range(1000))
alphabet = sorted(set(text))
codes = np.array([alphabet.index(letter) for letter in text], np.int32)

tf.set_random_seed(0)
letters = tf.placeholder(tf.int32, [None, None])
following = tf.placeholder(tf.int32, [None, None])

embedding = tf.get_variable("embedding", [len(alphabet), 16])
cell = tf.nn.rnn_cell.LSTMCell(UNITS)
start = cell.zero_state(tf.shape(letters)[0], tf.float32)
outputs, end = tf.nn.dynamic_rnn(cell, tf.nn.embedding_lookup(embedding, letters), initial_state=start)
logits = tf.layers.dense(outputs, len(alphabet))

loss = tf.contrib.seq2seq.sequence_loss(logits, following, tf.ones_like(following, tf.float32))
train = tf.train.AdamOptimizer(0.01).minimize(loss)
drawn = tf.multinomial(logits[:, -1] / 0.6, 1)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(1, STEPS + 1):
        windows = codes[random.randint(len(codes) - LENGTH, size=(BATCH, 1)) + np.arange(LENGTH + 1)]
        value, _ = sess.run([loss, train], {letters: windows[:, :-1], following: windows[:, 1:]})
        if step % 100 == 0:
            print(f"step {step}  loss {value:.3f}")

    # One letter at a time, with the state fed back in.
    feed, sample = {letters: [codes[: text.index("\n") + 1]]}, ""
    while sample.count("\n") < 5 and len(sample) < 500:
        letter, state = sess.run([drawn, end], feed)
        feed, sample = {letters: letter, start: state}, sample + alphabet[letter[0, 0]]
    print("\n" + sample, end="")
