"""Distributions: densities, statistics, divergences, gradients, seeded samples, shapes and errors."""

import numpy as np

from kit import arr, f32, fed, i32, nan, raised, run, run_raises, steps, submodule, tolerance

_X = np.array([[[0.2]], [[0.7]]])


def _f64(*shape, seed=0):
    return arr(*shape, seed=seed).astype(np.float64)


def _params(tf):
    """Two positive tensors that broadcast to [2, 3]."""
    return fed(tf, np.array([[0.6], [2.5]]), [None, 1]), fed(tf, np.array([0.8, 1.5, 3.0]))


def _facts(tf, d, x, methods, xs=(), other=None):
    """Everything as one flat result, which needs few kernels."""
    ys = [
        getattr(d, name)(x)
        if any(word in name for word in ("prob", "cdf", "survival", "quantile"))
        else getattr(d, name)()
        for name in methods.split()
    ]
    if other is not None:
        ys += [d.kl_divergence(other), d.cross_entropy(other)]
    ys += tf.gradients(tf.square(ys[0]), list(xs))
    values = run(
        tf,
        [
            tf.concat([tf.reshape(tf.cast(y, tf.float64), [-1]) for y in ys], 0),
            [tf.shape(y) for y in ys],
            d.batch_shape_tensor(),
            d.event_shape_tensor(),
        ],
    )
    return [str(d).replace(d.name, ""), [y.dtype.name for y in ys], values]


_CDFS = "log_prob prob cdf log_cdf survival_function log_survival_function "
_MOMENTS = "entropy mean variance stddev "


@tolerance(1e-7, 1e-10)
def location_and_scale(tf, tmp):
    (a, b), D = _params(tf), tf.contrib.distributions
    return [
        _facts(tf, D.Normal(a, b), _X, _CDFS + _MOMENTS + "mode quantile", [a, b], D.NormalWithSoftplusScale(b, a)),
        [_facts(tf, d, _X, _CDFS + _MOMENTS + "mode", [a, b]) for d in (D.Laplace(a, b), D.Logistic(a, b))],
        _facts(tf, D.Uniform(a * b - 0.3, a * b + 0.1 * b), _X, "prob log_prob cdf range " + _MOMENTS, [a, b]),
    ]


@tolerance(5e-5, 5e-6)
def student_t(tf, tmp):
    df = fed(tf, f32([0.8, 1.5, 3]))
    return _facts(tf, tf.distributions.StudentT(df, 1 - df, 2 * df), -0.3, _CDFS + _MOMENTS + "mode", [df])


@tolerance(1e-7, 1e-10)
def gamma_family(tf, tmp):
    (a, b), D = _params(tf), tf.distributions
    return [
        _facts(tf, D.Gamma(a * b, b), _X, _CDFS + _MOMENTS + "mode", [a, b], D.Exponential(b)),
        _facts(tf, D.Exponential(b), _X, _CDFS + _MOMENTS, [b]),
        _facts(tf, D.Beta(a, b), _X, "log_prob prob mode " + _MOMENTS, [a, b], D.Beta(b, a)),
        _facts(tf, D.Beta(b, b + 1), np.array([0.1, 0.5, 0.9]), "cdf log_cdf"),
        _facts(
            tf, D.Dirichlet(a * b), np.array([0.2, 0.3, 0.5]), "log_prob covariance " + _MOMENTS, [a, b], D.Dirichlet(b)
        ),
        run(tf, D.Dirichlet([2.0, 3.0, 4.0]).mode()),
    ]


@tolerance(1e-7, 1e-10)
def choices_and_counts(tf, tmp):
    (a, b), D = _params(tf), tf.contrib.distributions
    counts, total = np.array([1.0, 0.0, 3.0]), np.float64(4)
    return [
        _facts(
            tf, D.Bernoulli(a - b), [[[0]], [[1]]], "log_prob prob mode " + _MOMENTS, [a, b], D.Bernoulli(probs=b / 4)
        ),
        _facts(tf, D.Categorical(a * b), [[0], [2], [1]], "log_prob prob entropy mode", [a, b], D.Categorical(probs=b)),
        _facts(tf, D.Categorical(probs=b / 5.3, dtype=tf.int64), [0.0, 2.0], "log_prob cdf entropy mode", [b]),
        _facts(
            tf,
            D.OneHotCategorical(a * b),
            [[0, 0, 1], [1, 0, 0]],
            "log_prob entropy mode variance covariance",
            [a, b],
            D.OneHotCategorical(b),
        ),
        _facts(tf, D.Multinomial(total, a * b), counts, "log_prob mean variance covariance", [a, b]),
        _facts(tf, D.DirichletMultinomial(total, a * b), counts, "log_prob mean variance covariance", [a, b]),
        _facts(tf, D.Poisson(log_rate=a), counts, "log_prob cdf mean variance mode", [a]),
    ]


@tolerance(1e-7, 1e-10)
def relaxations(tf, tmp):
    (a, b), D, shares = _params(tf), tf.contrib.distributions, np.array([0.2, 0.3, 0.5])
    return [
        _facts(tf, D.RelaxedBernoulli(a, b), _X, _CDFS, [a, b]),
        _facts(tf, D.RelaxedOneHotCategorical(np.float64(0.5), a * b), shares, "log_prob prob", [a, b]),
        _facts(tf, D.ExpRelaxedOneHotCategorical(a[:, 0], a * b), np.log(shares), "log_prob", [a, b]),
    ]


@tolerance(1e-7, 1e-10)
def multivariate_normals(tf, tmp):
    D, x = tf.contrib.distributions, _f64(4, 1, 3)
    loc, diagonal, matrix = (
        fed(tf, _f64(2, 3), [None, 3]),
        fed(tf, _f64(3, seed=1)),
        fed(tf, _f64(2, 3, 3) + 2 * np.eye(3)),
    )
    covariance = tf.matmul(matrix[0], matrix[0], transpose_b=True)
    first, second = D.MultivariateNormalDiag(loc, diagonal), D.MultivariateNormalTriL(loc[0], matrix)
    methods = "log_prob covariance mode " + _MOMENTS
    return [
        _facts(
            tf,
            first,
            x,
            methods,
            [loc, diagonal],
            D.MultivariateNormalDiag(loc[1], scale_identity_multiplier=np.array([2.0, 3.0])),
        ),
        _facts(tf, second, x, methods, [loc, matrix], first),
        _facts(tf, D.MultivariateNormalFullCovariance(loc, covariance), x, "log_prob stddev", [loc, matrix], second),
        run(
            tf,
            [
                second.scale.to_dense(),
                D.MultivariateNormalDiag(loc, diagonal, np.float64(2)).stddev(),
                D.MultivariateNormalDiagWithSoftplusScale(loc, diagonal).entropy(),
            ],
        ),
    ]


@tolerance(1e-7, 1e-10)
def products_and_mixtures(tf, tmp):
    (a, b), D, x = _params(tf), tf.contrib.distributions, _f64(4, 1)
    logits, vectors = tf.constant(_f64(2, 3)), D.MultivariateNormalDiag(_f64(3, 2), _f64(3, 2, seed=1))
    listed = D.Mixture(D.Categorical(logits), [D.Normal(logits[:, k], b[k]) for k in range(3)])
    return [
        _facts(
            tf, D.Independent(D.Normal(a, b), 1), _X, "log_prob mode " + _MOMENTS, [a, b], D.Independent(D.Normal(b, a))
        ),
        _facts(tf, listed, x, "log_prob cdf mean stddev entropy_lower_bound", [logits, b]),
        _facts(
            tf,
            D.MixtureSameFamily(D.Categorical(logits), D.Normal(logits, b)),
            x,
            "log_prob cdf mean variance",
            [logits, b],
        ),
        _facts(
            tf, D.MixtureSameFamily(D.Categorical(b), vectors), _f64(4, 2), "log_prob mean variance covariance", [b]
        ),
    ]


def seeded_samples(tf, tmp):
    D, a, b = tf.contrib.distributions, fed(tf, arr(2, 3), [None, 3]), fed(tf, f32([0.5, 1, 2]))
    mixture = D.Mixture(D.Categorical(arr(3, 2)), [D.Normal(0.0, b), D.Laplace(b, 1.0)], use_static_graph=True)
    family = [
        D.Normal(a, b),
        D.Uniform(a, b + 1),
        D.Laplace(a, b),
        D.Logistic(a, b),
        D.Exponential(b),
        D.Bernoulli(a),
        D.Categorical(a),
        D.Categorical(b, dtype=tf.float32),
        D.OneHotCategorical(a),
        D.RelaxedBernoulli(0.5, a),
        D.RelaxedOneHotCategorical(0.5, a),
        D.MultivariateNormalDiag(a, b),
        D.MultivariateNormalTriL(a, arr(3, 3)),
        D.Independent(D.Normal(a, b)),
        mixture,
    ]
    samples = [d.sample(2, seed=5) for d in family] + [
        family[0].sample(shape, seed=1) for shape in ((), [2, 1], fed(tf, i32(1)))
    ]
    return [[str(x.shape) for x in samples], steps(tf, samples, 2), run(tf, tf.gradients(samples[0], [a, b]))]


def samples_follow_the_graph_seed(tf, tmp):
    tf.set_random_seed(3)
    D, a = tf.distributions, fed(tf, arr(2, 3), [None, 3])
    makers = [
        lambda: D.Normal(a, a + 2),
        lambda: D.Normal(0.0, 1.0),
        lambda: D.Categorical(a),
        lambda: D.Categorical(probs=a + 1),
        lambda: D.Bernoulli(a),
        lambda: D.Bernoulli(probs=a * a),
        lambda: D.Uniform(a, 2.0),
        lambda: D.Laplace(a, 2.0),
    ]
    samples = [make().sample(shape) for make in makers for shape in (1, ())]
    return [[x.name for x in samples], run(tf, samples)]


def normal_tails(tf, tmp):
    special = submodule(tf, "python.ops.distributions.special_math")
    x, p = fed(tf, f32([-40, -11, -9, -1, 0, 2, 6, 30])), fed(tf, f32([1e-30, 1e-3, 0.3, 0.5, 0.9, 0.99999]))
    ys = [special.ndtr(x), special.log_ndtr(x), special.ndtri(p)]
    return run(
        tf,
        [
            ys,
            tf.gradients(ys[1], x),
            tf.gradients(ys[2], p)[0][1:],
            special.ndtri(f32([0, 1])),
            special.ndtri(np.array([1e-200, 1e-9, 0.4, 0.7])),
            special.erfinv(f32([-0.5, 0.9])),
        ],
    )


def helpers(tf, tmp):
    D, x, v = tf.contrib.distributions, fed(tf, arr(3, 4, 2), [None, 4, 2]), fed(tf, arr(2, 6))
    ys = [
        D.percentile(x, 30),
        D.percentile(x, 50.0, [0, -1], "lower", True),
        D.percentile(x, 50.0, 1, "higher"),
        D.percentile(x, 100, keep_dims=True),
        D.softplus_inverse([1e-8, 0.5, 100.0]),
        D.matrix_diag_transform(arr(2, 2), tf.exp),
    ]
    for upper in False, True:
        ys += [D.fill_triangular(v, upper), D.fill_triangular_inverse(D.fill_triangular(v, upper), upper)]
    return [
        run(tf, [ys, D.fill_triangular(fed(tf, arr(3), [None]))]),
        [str(y.shape) for y in ys[4:]],
        raised(tf, lambda: D.fill_triangular(arr(4))),
    ]


def subclasses_and_registered_divergences(tf, tmp):
    D = tf.distributions

    class Ramp(D.Distribution):
        def __init__(self, top, name="Ramp"):
            parameters = {"self": self, "top": top, "name": name}
            self.top = tf.convert_to_tensor(top)
            super().__init__(tf.float32, D.NOT_REPARAMETERIZED, False, True, parameters, [self.top], name)

        def _prob(self, x):
            return 2 * x / self.top**2

        def _log_cdf(self, x):
            return 2 * tf.log(x / self.top)

        def _variance(self):
            return self.top**2 / 18

        def _sample_n(self, n, seed=None):
            return self.top * tf.sqrt(tf.random_uniform([n], seed=seed))

    class Steep(Ramp):
        pass

    D.RegisterKL(Ramp, Ramp)(lambda a, b, name=None: 2 * tf.log(b.top / a.top))
    d = Ramp(2.0)
    return [
        str(d),
        d.parameters,
        d.copy(top=3.0).name,
        raised(tf, d.mean),
        raised(tf, lambda: D.RegisterKL(Ramp, Ramp)(len)),
        raised(tf, lambda: d.kl_divergence(D.Normal(0.0, 1.0))),
        {k: str(v) for k, v in D.Normal.param_static_shapes([2, 3]).items()},
        run(
            tf,
            [
                d.log_prob(1.0),
                d.cdf(1.0),
                d.log_survival_function(1.0),
                d.stddev(),
                d.sample([2, 2], 1),
                D.kl_divergence(Steep(1.0), d),
                D.Normal([0.0], 1.0).is_scalar_batch(),
                D.Normal([0.0], 1.0).is_scalar_event(),
            ],
        ),
    ]


def bad_arguments(tf, tmp):
    D, minus, half = tf.contrib.distributions, fed(tf, f32(-1)), fed(tf, f32(0.5))
    built = [
        D.Bernoulli,
        lambda: D.Categorical([0.0], [1.0]),
        lambda: D.Categorical([1, 2]),
        lambda: D.Normal(0, 1),
        lambda: D.Normal(np.float64(0), 1.0),
        D.MultivariateNormalDiag,
        D.Poisson,
        lambda: D.Independent(D.Normal(0.0, 1.0), 1),
        lambda: D.Mixture(D.Categorical([0.0, 0.0]), [D.Normal(0.0, 1.0)]),
        lambda: D.Normal(0.0, 1.0).covariance(),
        lambda: D.MixtureSameFamily(D.Categorical([0.0, 0.0]), D.Normal([0.0, 1.0, 2.0], 1.0)),
    ]
    failing = [
        D.Normal(0.0, minus, True).mean(),
        D.Uniform(half, minus, True).mean(),
        D.Gamma(1.0, 1.0, True).prob(minus),
        D.Bernoulli(probs=minus, validate_args=True).mean(),
        D.Gamma(half, 1.0, allow_nan_stats=False).mode(),
        D.Categorical(probs=[half, 1.0], validate_args=True).entropy(),
        D.Categorical([0.0, 0.0]).log_prob(2),
        D.Multinomial(3.0, [0.0, 0.0], validate_args=True).prob([half, 1.0]),
        D.kl_divergence(D.Normal(minus * nan, 1.0), D.Normal(0.0, 1.0), allow_nan_stats=False),
    ]
    return [[raised(tf, action) for action in built], [run_raises(tf, y) for y in failing]]


@tolerance(1e-5, 1e-6)
def parameters_through_softplus(tf, tmp):
    D, a, b = tf.contrib.distributions, fed(tf, arr(3)), fed(tf, 4 * arr(3, seed=1))
    made = [
        D.NormalWithSoftplusScale(a, b), D.LaplaceWithSoftplusScale(a, b), D.ExponentialWithSoftplusRate(a),
        D.GammaWithSoftplusConcentrationRate(a, b), D.BetaWithSoftplusConcentration(a, b),
        D.StudentTWithAbsDfSoftplusScale(b, a, a),
    ]  # fmt: skip
    return [run(tf, [d.log_prob(0.5) for d in made]), [d.name for d in made]]


@tolerance(1e-5, 1e-6)
def counts_with_an_axis_for_the_classes(tf, tmp):
    d = tf.distributions.DirichletMultinomial(f32([[2], [5]]), fed(tf, arr(2, 3) + 2))
    return run(tf, [d.mean(), d.variance(), d.covariance()])
