"""Variable scopes, templates, and the initializers that get_variable takes."""

import numpy as np
from kit import arr, fed, names, raised, run


def scope_names(tf, tmp):
    seen = []

    def note(*args, **kwargs):
        with tf.variable_scope(*args, **kwargs) as scope:
            seen.append((scope.name, scope.original_name_scope, tf.constant(0).name))
        return scope

    for _ in range(2):
        with tf.variable_scope("a") as a:
            inner = [note(None, "d"), note("d_2"), note(None, "d"), note(None, "d"), note("x/y"), note(None, "x")]
    with tf.name_scope("n"):
        for target in (a, inner[0], "b", "", tf.get_variable_scope()):
            note(target)
            note(target, auxiliary_name_scope=False)
        note(None, "a", auxiliary_name_scope=False)
    for _ in range(2):
        with tf.variable_scope(a):
            note(None, "d")
            note(None, "d")
        with tf.variable_scope(tf.get_variable_scope()):
            note(None, "e")
    with tf.variable_op_scope([], None, "old"):
        note("")
    return seen


def reuse_is_inherited(tf, tmp):
    flags = []
    with tf.variable_scope("a") as a:
        v = tf.get_variable("v", [1])
        a.reuse_variables()
        with tf.variable_scope("b", reuse=False) as b:
            flags.append(b.reuse)
    with tf.variable_scope("other", reuse=tf.AUTO_REUSE), tf.variable_scope("c") as c:
        flags.append(c.reuse is tf.AUTO_REUSE)
        with tf.variable_scope(a):
            flags += [tf.get_variable("v") is v, tf.get_variable_scope().name]
    with tf.variable_scope(tf.get_variable_scope()):
        tf.get_variable_scope().reuse_variables()
    return [flags, tf.get_variable_scope().reuse]


def scope_settings(tf, tmp):
    def penalty(w):
        return tf.reduce_sum(w * w)

    with tf.variable_scope("a", initializer=tf.ones_initializer, regularizer=penalty, dtype=tf.float64, constraint=abs):
        made = [tf.get_variable("v", [2]), tf.get_variable("w", [], tf.int32, regularizer=tf.no_regularizer)]
        with tf.variable_scope("b") as b:
            b.set_initializer(tf.constant_initializer(3))
            b.set_dtype(tf.float32)
            made += [tf.get_variable("v", 2), tf.get_variable("u", initializer=np.float32([4]))]
        made.append(tf.get_variable("x", initializer=lambda: tf.constant([5.0])))
    made += [tf.get_variable("n", [2], tf.int64), tf.get_variable("f", [], tf.bool)]
    losses = tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)
    return [names(made), names(losses), [v.constraint is abs for v in made], run(tf, [made, losses])]


def custom_getters_nest(tf, tmp):
    calls = []

    def outer(getter, name, *args, **kwargs):
        calls.append(("outer", name, sorted(kwargs), kwargs["reuse"], kwargs["trainable"], kwargs["dtype"].name))
        return getter(name, *args, **kwargs) * 10

    def inner(getter, name, **kwargs):
        calls.append(("inner", name))
        return getter(name + "_raw", **kwargs) + 1

    with tf.variable_scope("a", custom_getter=outer), tf.variable_scope("b", custom_getter=inner):
        y = tf.get_variable("v", initializer=2.0)
    return [calls, y.name, names(tf.global_variables()), run(tf, y)]


def scope_mistakes(tf, tmp):
    def enter(*args, **kwargs):
        with tf.variable_scope(*args, **kwargs):
            return tf.get_variable("v", [1], tf.int32)

    tf.get_variable("v", [1])
    actions = [
        lambda: enter(None),
        lambda: enter(3),
        lambda: enter("a b"),
        lambda: enter(None, "d", reuse=True),
        lambda: enter("a", auxiliary_name_scope=None),
        lambda: enter("", reuse=True),
        lambda: enter("a", custom_getter=3),
        lambda: tf.get_variable("w", [1], initializer=[1.0]),
        lambda: tf.get_variable("w", dtype=tf.int32, initializer=[1.0]),
        lambda: tf.get_variable("w", [None]),
        lambda: tf.get_variable("w", initializer=tf.zeros_initializer()),
    ]
    return [[raised(tf, action) for action in actions], tf.get_variable_scope().name, tf.constant(0, name="c").name]


def templates_share_variables(tf, tmp):
    def scale(x, start):
        tf.get_local_variable("count", [])
        return x * tf.get_variable("w", initializer=start)

    late, other = tf.make_template("t", scale, start=2.0), tf.make_template("t", scale, start=3.0)
    now = tf.make_template("now", scale, create_scope_now_=True, start=4.0)
    fixed = tf.make_template("t", scale, unique_name_="fixed", start=5.0)
    before = [late.variables, late.variable_scope, now.variable_scope_name]
    with tf.variable_scope("first"):
        ys = [late(1.0), other(1.0), now(1.0), fixed(1.0)]
    ys += [late(2.0), now(2.0)]
    careless = tf.make_template("careless", lambda: tf.Variable(0.0))
    careless()
    owned = [names(t.variables) for t in (late, other, now, fixed)]
    return [before, names(ys), owned, names(late.trainable_variables), raised(tf, careless), run(tf, ys)]


def seeded_initializers(tf, tmp):
    i = tf.initializers
    made = [i.random_uniform(-1, 2, seed=1), i.random_normal(1, 2, seed=2), i.truncated_normal(1, 2, seed=3)]
    made += [i.uniform_unit_scaling(2.0, seed=4), i.glorot_uniform(5), i.glorot_normal(6), i.he_normal(7)]
    made += [i.he_uniform(8), i.lecun_normal(9), i.lecun_uniform(10), i.variance_scaling(3, "fan_out", "normal", 11)]
    made += [i.variance_scaling(0.5, "fan_avg", "untruncated_normal", 12)]
    extra = [made[4]([]), made[4]([3]), made[5]([0, 2]), made[1]([2], tf.float64), made[0]([4], tf.int32)]
    return run(tf, [[make([2, 3, 2]) for make in made], extra])


def graph_seeded_variables(tf, tmp):
    tf.set_random_seed(3)
    made = [tf.get_variable("a", [2, 2]), tf.Variable(tf.truncated_normal([2], stddev=0.1))]
    made += [tf.get_variable("b", dtype=tf.float32, initializer=[1.0]), tf.Variable(made[0] * 2)]
    made += [tf.get_variable("c", [2], use_resource=True), tf.get_variable("d", [2], initializer=tf.zeros_initializer)]
    made += [tf.get_variable("e", [2, 3], initializer=tf.orthogonal_initializer())]
    made += [tf.get_variable("f", [2, 3], initializer=tf.initializers.identity())]
    return run(tf, [*made, tf.get_variable("g", [3], initializer=tf.random_normal_initializer())])


def orthogonal_and_identity(tf, tmp):
    made = [tf.orthogonal_initializer(2.0, seed=1)(shape) for shape in ([3, 3], [2, 4], [2, 2, 3], [1, 1])]
    return run(tf, [*made, tf.initializers.identity(0.5)([2, 3]), tf.initializers.identity()([2, 2], tf.float64)])


def qr_factors(tf, tmp):
    results = [tf.qr(fed(tf, arr(*shape)), full) for shape in ([2, 3, 2], [2, 3]) for full in (False, True)]
    return [[str(x.shape) for pair in results for x in pair], run(tf, [list(pair) for pair in results])]


def constant_initializers(tf, tmp):
    c = tf.constant_initializer
    made = [c()([2]), c([1, 2, 3])([2, 2]), c(np.arange(4.0))([2, 2]), c(7, tf.int64)([]), c("a")([2], tf.string)]
    made += [tf.zeros_initializer(tf.int32)([2]), tf.ones_initializer()([1, 2], tf.float64)]
    mistakes = [
        lambda: c([1, 2, 3])([2]),
        lambda: c([1, 2], verify_shape=True)([1, 2]),
        lambda: c(tf.constant(1.0)),
        lambda: tf.random_normal_initializer(dtype=tf.int32),
        lambda: tf.variance_scaling_initializer(0),
        lambda: tf.variance_scaling_initializer(mode="FAN_IN"),
        lambda: tf.variance_scaling_initializer(distribution="other"),
        lambda: tf.orthogonal_initializer()([3]),
        lambda: tf.initializers.identity()([2, 2, 2]),
    ]
    return [run(tf, made), [raised(tf, action) for action in mistakes]]


def initializer_configs(tf, tmp):
    kinds = "constant glorot_normal glorot_uniform he_normal identity ones orthogonal random_normal random_uniform"
    kinds += " truncated_normal uniform_unit_scaling variance_scaling zeros"
    made = [getattr(tf.initializers, kind)() for kind in kinds.split()]
    return [(type(x).__name__, type(x).from_config(x.get_config()).get_config()) for x in made]
