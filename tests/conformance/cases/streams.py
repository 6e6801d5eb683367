"""Seeded streams of the samplers that reject, and of what is built on them."""

import numpy as np

from kit import arr, f32, fed, session, steps, variables_by_name


def gamma_streams(tf, tmp):
    alphas = [[0.05, 0.7, 1.0], [1.3, 4.0, 300.0]]
    return steps(tf, [tf.random_gamma([5, 4], fed(tf, dtype(alphas)), 2.0, tf.as_dtype(dtype), seed=3) for dtype in (np.float16, np.float32, np.float64)], 2)


def poisson_streams(tf, tmp):
    rates = [[0.0, 0.7, 9.9], [10.0, 35.0, 2000.0]]
    return steps(tf, [
        tf.random_poisson(fed(tf, given(rates)), [40], dtype, seed=3)
        for given, dtype in [(np.float32, tf.float32), (np.float64, tf.int64), (np.int32, tf.int32), (np.float16, tf.float64)]
    ], 2)  # fmt: skip


def streams_of_distributions(tf, tmp):
    d = tf.contrib.distributions
    made = [
        d.Gamma([0.5, 3.0], 2.0), d.Beta([0.5, 3.0], 2.0), d.Dirichlet([[0.5, 3.0, 1.0]]), d.StudentT([3.0, 9.0], 0.0, 1.0),
        d.Poisson([2.0, 30.0]), d.DirichletMultinomial(5.0, [0.5, 3.0, 1.0]), d.Multinomial(7.0, arr(3)),
    ]  # fmt: skip
    with tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1)) as sess:
        draws = [each.sample(3, seed=5) for each in made]
        return [sess.run(draws) for _ in range(2)]


def streams_of_mixtures(tf, tmp):
    d, draws = tf.contrib.distributions, []
    choice = d.Categorical(arr(2, 3) - f32([0, 0, 20]))
    for static in False, True:
        draws.append(d.Mixture(choice, [d.Normal(arr(2, seed=k), 1.0) for k in range(3)], use_static_graph=static).sample(4, seed=5))
    draws.append(d.Mixture(choice, [d.MultivariateNormalDiag(arr(2, 3, seed=k)) for k in range(3)]).sample([2, 2], seed=5))
    return steps(tf, draws, 2), [x.shape.as_list() for x in draws]


def first_centers_of_kmeans_plus_plus(tf, tmp):
    found = []
    for seed, retries, metric in [(0, 2, "squared_euclidean"), (7, 0, "squared_euclidean"), (3, -1, "cosine")]:
        with tf.Graph().as_default():
            points = [tf.constant(arr(40, 3)), tf.constant(arr(5, 3, seed=1))]
            model = tf.contrib.factorization.KMeans(points, 5, "kmeans_plus_plus", metric, random_seed=seed, kmeans_plus_plus_num_retries=retries)
            start = model.training_graph()[-2]
            with session(tf) as sess:
                sess.run(start)
                found.append(sess.run(variables_by_name(tf)["clusters:0"]))
    return found


def samplers_that_reject_words(tf, tmp):
    """With this many classes, about one word in 20,000 is rejected."""
    classes, true = 214749, tf.constant([[0]], tf.int64)
    with open("counts", "w") as file:
        file.writelines("word,%d\n" % (1 + k % 3) for k in range(classes))
    drawn = [
        tf.nn.fixed_unigram_candidate_sampler(true, 1, 40000, False, classes, "counts", seed=2),
        tf.nn.learned_unigram_candidate_sampler(true, 1, 40000, False, classes, seed=2),
        tf.nn.uniform_candidate_sampler(true, 1, 40000, False, 2**31 + 5, seed=2),
    ]
    return steps(tf, [each.sampled_candidates[::2000] for each in drawn], 2)
