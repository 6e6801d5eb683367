"""Candidate samplers with their seeded streams, and the losses that use them."""

import os

import numpy as np

from kit import after, arr, f32, fed, names, raised, run, run_raises, steps, tolerance

close = tolerance(1e-4, 1e-6)


def _true(tf):
    return fed(tf, np.int64([[0, 3], [5, 3]]), [None, 2])


def _drawn(tf, *samples):
    return [
        [[str(x.shape) for x in sample] for sample in samples],
        names(samples[0]),
        samples[0]._fields,
        steps(tf, [list(s) for s in samples], 3),
    ]


@close
def log_uniform(tf, tmp):
    sampler, true = tf.nn.log_uniform_candidate_sampler, _true(tf)
    return _drawn(
        tf,
        sampler(true, 2, 5, False, 1000, 1),
        sampler(true, 2, 20, True, 50000, 2),
        sampler(true, 2, 7, True, 7, 3),
        sampler(true, 2, 1, True, 6, 3),
    )


@close
def uniform(tf, tmp):
    sampler, true = tf.random.uniform_candidate_sampler, _true(tf)
    return _drawn(tf, sampler(true, 2, 5, False, 10**12, 1, "wide"), sampler(true, 2, 6, True, 8, 2))


@close
def fixed_unigram(tf, tmp):
    sampler, true, path = tf.nn.fixed_unigram_candidate_sampler, _true(tf), os.path.join(tmp, "words.csv")
    with open(path, "w") as out:
        out.write("the,9\nof,x,4\nand,2.5\nto,1\n")
    return _drawn(
        tf,
        sampler(true, 2, 4, True, 6, distortion=0.75, unigrams=[50, 3, 20, 1, 7, 7], seed=1),
        sampler(true, 2, 9, False, 6, path, num_reserved_ids=2, seed=2),
        sampler(true, 2, 4, False, 3, num_shards=2, shard=1, unigrams=[1, 2, 3, 4, 5, 6], seed=3),
    )


@close
def learned_unigram_and_all(tf, tmp):
    sampler, true = tf.nn.learned_unigram_candidate_sampler, _true(tf)
    return _drawn(
        tf,
        sampler(true, 2, 4, True, 7, 1),
        sampler(true, 2, 5, False, 6, 2),
        tf.nn.all_candidate_sampler(true, 2, 6, True),
    )


def accidental_hits(tf, tmp):
    hits = lambda sampled: list(tf.nn.compute_accidental_hits(_true(tf), fed(tf, np.int64(sampled), [None]), 2))
    return run(tf, [hits([3, 1, 0, 3]), hits([1, 2])])


def _model(tf):
    return tf.Variable(arr(9, 3)), tf.Variable(arr(9, seed=1)), fed(tf, arr(2, 3, seed=2), [None, 3])


def _with_gradients(tf, loss, xs):
    grads = tf.gradients(loss * [1.0, 2.0], xs)
    return [
        str(loss.shape),
        [type(g).__name__ for g in grads],
        steps(tf, [loss, [tf.convert_to_tensor(g) for g in grads]], 2),
    ]


@close
def nce_loss_with_a_graph_seed(tf, tmp):
    tf.set_random_seed(1)
    w, b, x = _model(tf)
    return _with_gradients(tf, tf.nn.nce_loss(w, b, fed(tf, np.int32([[1], [4]])), x, 4, 9), [w, b, x])


@close
def sampled_softmax_removes_hits(tf, tmp):
    w, b, x = _model(tf)
    return _with_gradients(
        tf,
        tf.nn.sampled_softmax_loss(
            weights=w, biases=b, labels=_true(tf), inputs=x, num_sampled=6, num_classes=9, num_true=2, seed=5
        ),
        [w, b, x],
    )


@close
def given_candidates_and_shards(tf, tmp):
    w, b, x = _model(tf)
    given, true = ([3, 1, 3], f32([[0.5, 0.2], [0.1, 0.2]]), f32([0.2, 0.4, 0.2])), _true(tf)
    return run(
        tf,
        [
            tf.nn.nce_loss(w, b, true, x, 3, 9, 2, given, True),
            tf.nn.sampled_softmax_loss(w, b, true, x, 3, 9, 2, given, False),
            tf.nn.nce_loss([w[:5], w[5:]], b, true, x, 3, 9, 2, given, partition_strategy="div"),
        ],
    )


@close
def word2vec_trains(tf, tmp):
    tf.set_random_seed(2)
    table, (w, b, _) = tf.Variable(arr(9, 3, seed=3)), _model(tf)
    loss = tf.nn.nce_loss(
        w, b, fed(tf, np.int32([[1], [4]])), tf.nn.embedding_lookup(table, fed(tf, np.int32([7, 7]))), 3, 9
    )
    return after(tf, tf.train.AdagradOptimizer(0.5).minimize(tf.reduce_mean(loss)), [table, w, b], 3)


def mistakes(tf, tmp):
    sampler, true = tf.nn.uniform_candidate_sampler, _true(tf)
    return [
        raised(tf, lambda: sampler(tf.constant([[1]]), 1, 2, True, 5)),
        raised(tf, lambda: sampler([1], 1, 2, True, 5)),
        raised(tf, lambda: sampler(true, 2, 0, True, 5)),
        run_raises(tf, sampler(true, 2, 6, True, 5)),
        run_raises(tf, sampler(true, 1, 2, True, 5)),
        run_raises(tf, tf.nn.fixed_unigram_candidate_sampler(true, 2, 2, True, 5)),
    ]
