"""contrib.distributions' bijectors, and the distributions beyond those of distributions.py."""

import numpy as np
from kit import arr, f32, fed, names, raised, run, run_fixed, run_raises, steps, submodule, tolerance


def _both_ways(bijector, x, y):
    forward, inverse = bijector.forward_min_event_ndims, bijector.inverse_min_event_ndims
    results = [bijector.forward(x), bijector.inverse(y), bijector.forward_log_det_jacobian(x, forward + 1)]
    return [*results, bijector.inverse_log_det_jacobian(y, inverse)]


@tolerance(1e-4, 1e-5)
def elementwise(tf, tmp):
    b = tf.contrib.distributions.bijectors
    kinds = [
        b.Identity(), b.Exp(), b.PowerTransform(0.5), b.Sigmoid(), b.Softplus(), b.Softplus(2.0), b.Softsign(),
        b.Square(), b.AffineScalar(1.0, -2.0), b.SinhArcsinh(0.3, 1.5), b.Gumbel(0.5, 2.0), b.Kumaraswamy(2.0, 3.0),
        b.Invert(b.Exp()), b.Chain([b.Exp(), b.Softplus()]),
        b.Inline(tf.exp, tf.log, lambda y: -tf.log(y), forward_min_event_ndims=0),
    ]  # fmt: skip
    x, y = f32([0.2, 0.7]), f32([0.4, 0.9])
    return [[each.name for each in kinds], run(tf, [_both_ways(each, x, y) for each in kinds])]


@tolerance(1e-4, 1e-5)
def vectors(tf, tmp):
    b, x = tf.contrib.distributions.bijectors, f32([[0.1, 0.3, 0.6]])
    tril = np.tril(arr(3, 3) + 2)
    kinds = [
        b.Affine([1.0, 2.0, 3.0]), b.Affine(None, 2.0), b.Affine(None, 2.0, [1.0, 2.0, 3.0], tril),
        b.Affine(scale_diag=[1.0, 2.0, 3.0], scale_perturb_factor=arr(3, 2), scale_perturb_diag=[1.0, 2.0]),
        b.AffineLinearOperator(1.0, tf.linalg.LinearOperatorLowerTriangular(tril)), b.Permute([2, 0, 1]), b.Ordered(),
        b.SoftmaxCentered(),
    ]  # fmt: skip
    return [run(tf, [_both_ways(each, x, x) for each in kinds]), kinds[-1].forward_event_shape([3]).as_list()]


@tolerance(1e-4, 1e-5)
def matrices_and_shapes(tf, tmp):
    b, flat, lower = tf.contrib.distributions.bijectors, arr(2, 3), np.tril(arr(2, 2, 2) + 2)
    scale = b.ScaleTriL()
    results = [
        _both_ways(scale, flat, lower),
        _both_ways(b.CholeskyOuterProduct(), lower, lower @ lower.swapaxes(1, 2)),
        _both_ways(b.Reshape([3, 1], [3]), flat, flat[..., None]),
        scale.forward_event_shape_tensor([6]),
    ]
    shapes = [scale.forward_event_shape([5, 6]).as_list(), scale.inverse_event_shape([3, 3]).as_list()]
    return [run(tf, results), shapes, scale.inverse_min_event_ndims]


@tolerance(1e-4, 1e-5)
def flows(tf, tmp):
    d, x = tf.contrib.distributions, arr(2, 3)
    b = d.bijectors
    chain = b.Chain([
        b.MaskedAutoregressiveFlow(b.masked_autoregressive_default_template([7, 2])),
        b.RealNVP(1, b.real_nvp_default_template([2])),
    ])  # fmt: skip
    flow = d.TransformedDistribution(d.Normal(0.0, 1.0), chain, event_shape=[3])
    values = [flow.log_prob(x), flow.sample(2, seed=1)]
    masks = [v.constraint(tf.ones_like(v)) for v in tf.trainable_variables() if v.constraint]
    return [[v.name for v in tf.global_variables()], run_fixed(tf, [values, masks])]


@tolerance(1e-4, 1e-5)
def batch_normalization(tf, tmp):
    bijector = tf.contrib.distributions.bijectors.BatchNormalization()
    y = tf.constant(arr(4, 2))
    return run(tf, [bijector.inverse(y), bijector.inverse_log_det_jacobian(y, 1), bijector.forward(arr(4, 2))])


@tolerance(1e-4, 1e-5)
def transformed(tf, tmp):
    d = tf.contrib.distributions
    b, normal = d.bijectors, d.Normal([0.0, 1.0], 2.0)
    log_normal, folded = (d.TransformedDistribution(normal, each) for each in (b.Exp(), b.AbsoluteValue()))
    wide = d.TransformedDistribution(normal, b.AffineScalar(1.0, 3.0), event_shape=[3])
    tall = d.TransformedDistribution(d.Normal(0.0, 1.0), b.AffineScalar(1.0, 3.0), [2], [3])
    values = [log_normal.log_prob(0.5), log_normal.cdf(0.5), log_normal.quantile(0.3), folded.prob(0.5)]
    values += [[x.sample(1, seed=2), x.log_prob(arr(2, 3)), x.entropy()] for x in (wide, tall)]
    drawn = log_normal.sample()
    return [
        run(tf, values),
        [wide.batch_shape.as_list(), wide.event_shape.as_list(), log_normal.bijector.inverse(drawn).op.type],
        raised(tf, lambda: d.TransformedDistribution(normal, b.Exp(), [3]), "not scalar"),
        raised(tf, lambda: wide.cdf(0.0)),
    ]


@tolerance(1e-4, 1e-5)
def more_distributions(tf, tmp):
    d = tf.contrib.distributions
    asked = [
        (d.Binomial(5.0, probs=[0.2, 0.7]), 2.0, "cdf mean variance mode"),
        (d.NegativeBinomial([3.0, 0.5], probs=[0.2, 0.7]), 2.0, "mean variance mode"),
        (d.Geometric(probs=[0.2, 0.7]), 2.0, "sample cdf mean variance mode entropy"),
        (d.Cauchy([0.0, 1.0], 2.0), 0.3, "sample cdf quantile mean mode entropy"),
        (d.HalfNormal([1.0, 2.0]), 0.3, "sample cdf quantile mean variance entropy"),
        (d.Chi2WithAbsDf([-3.5, 4.0]), 0.3, "cdf mean variance entropy"),
        (d.InverseGamma([1.5, 4.0], 2.0), 0.3, "cdf mean variance mode entropy"),
        (d.Deterministic([1.0, 2.0], atol=0.5), 1.25, "sample cdf mean variance entropy"),
        (d.VectorDeterministic([[1.0, 2.0], [1.0, 3.0]]), [1.0, 2.0], "sample mean entropy"),
        (d.Kumaraswamy([2.0, 0.5], 3.0), 0.3, "sample cdf mean variance"),
        (d.SinhArcsinh([0.0, 1.0], 2.0, 0.5, 1.5), 0.3, "sample cdf"),
        (d.QuantizedDistribution(d.Normal([0.0, 3.0], 2.0), -1.0, 2.0), 2.0, "sample cdf survival_function"),
        (d.MultivariateNormalDiagPlusLowRank(arr(3), arr(3) + 2, None, arr(3, 2)), arr(3), "stddev covariance entropy"),
    ]

    def answer(each, x, method):
        if method == "sample":
            return each.sample(2, seed=3)
        takes_value = method in ("log_prob", "cdf", "quantile", "survival_function")
        return getattr(each, method)(*[x] * takes_value)

    return run(tf, [[answer(each, x, name) for name in ["log_prob", *more.split()]] for each, x, more in asked])


def helpers(tf, tmp):
    d = tf.contrib.distributions
    stream = d.SeedStream(7, "salt")
    total = d.reduce_weighted_logsumexp(arr(2, 3) * 100, [1.0, -2.0, 0.0], 1, return_sign=True)
    return [str(stream()), str(stream()), run(tf, [total, d.tridiag([1.0, 2.0], [3.0, 4.0, 5.0], [6.0, 7.0])])]


@tolerance(1e-4, 1e-5)
def wisharts_and_stretched_vectors(tf, tmp):
    d, factor = tf.contrib.distributions, np.tril(arr(2, 2, 2) + 2)
    square, values = factor @ factor.swapaxes(1, 2), []
    for each, x in (d.WishartFull(4.0, square), square[::-1]), (d.WishartCholesky(3.5, factor, True), factor):
        values.append([each.log_prob(x), each.entropy(), each.mean(), each.variance(), each.mode(), each.scale()])
        values.append([each.mean_log_det(), each.sample(1, seed=1)])
    for each in d.VectorLaplaceDiag(arr(2, 3), [1.0, -2.0, 3.0]), d.VectorExponentialDiag(arr(3), None, [2.0, 3.0]):
        values.append([each.log_prob(arr(2, 3) + 2), each.mean(), each.mode(), each.covariance(), each.entropy()])
        values.append(each.sample(seed=2))
    return [run(tf, values), raised(tf, lambda: d.WishartFull(1.0, square), "cannot be less than")]


def estimates(tf, tmp):
    d, x = tf.contrib.distributions, tf.constant([1.0, 3.0])
    arguments = d.Normal(0.0, 2.0), 1.5, x, 4
    rules = d.normal_conjugates_known_scale_posterior, d.normal_conjugates_known_scale_predictive
    beliefs = [rule(*arguments) for rule in rules]
    moving = d.moving_mean_variance(x, 0.75), d.assign_log_moving_mean_exp(tf.Variable([0.0, 0.0]), x, 0.75)
    return [run(tf, [[each.loc, each.scale] for each in beliefs]), steps(tf, moving, 2), names(tf.global_variables())]


def helpers_of_subclasses(tf, tmp):
    util, x = submodule(tf, "python.ops.distributions.util"), arr(1, 2, 3)
    return [
        (lambda a, *rest, **more: util.parent_frame_arguments())(1, 2, b=3),
        util.prefer_static_broadcast_shape([2, 1], tf.TensorShape([3])).as_list(),
        util.dimension_size(tf.constant(x), -1),
        run(tf, [
            [util.rotate_transpose(x, 1), util.rotate_transpose(fed(tf, x, None), -1)],
            [util.pad(x, 1, back=True), util.pad(fed(tf, x, None), -1, front=True, value=7, count=2)],
            [util.pick_vector(fed(tf, False), [1, 2], [3]), util.log_combinations(3.0, [1.0, 2.0])],
            [util.same_dynamic_shape(x, x), util.same_dynamic_shape(x, x[0])],
        ]),
        run_raises(tf, util.assert_integer_form(fed(tf, x)), "non-integer"),
    ]  # fmt: skip
