"""tf.GradientTape in a graph."""

from kit import arr, fed, raised, run


def _or_none(tf, grads):
    return run(tf, [tf.constant("none") if g is None else tf.convert_to_tensor(g) for g in grads])


def only_what_was_recorded_counts(tf, tmp):
    x, late, unwatched = (fed(tf, arr(2, seed=k)) for k in range(3))
    before = x * x
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        early = late * late
        tape.watch(late)
        with tape.stop_recording():
            hidden = tf.sin(x)
        y = before * x + hidden + early * late + tf.exp(unwatched)
    after = y * x
    return _or_none(tf, tape.gradient(y, [x, late, unwatched, before]) + tape.gradient(after, [x]))


def variables_are_watched_when_read(tf, tmp):
    w, frozen, unused = (tf.Variable(arr(3, 2), trainable=t, use_resource=True) for t in (True, False, True))
    with tf.GradientTape() as tape:
        y = tf.gather(w, [2, 2]) * tf.square(frozen[0])
    watched = [v.name for v in tape.watched_variables()]
    grads = tape.gradient(y, {"w": w, "others": (frozen, unused)})
    with tf.GradientTape(watch_accessed_variables=False) as manual:
        z = w * w
    return [
        watched, type(grads["w"]).__name__, _or_none(tf, tf.nest.flatten(grads) + manual.gradient(z, [w])),
        raised(tf, lambda: tape.gradient(y, w), "once"),
    ]  # fmt: skip


def nested_tapes_and_options(tf, tmp):
    x, other = fed(tf, arr(3)), fed(tf, arr(2))
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            y = x**3
        slope = inner.gradient(y, x, tf.constant([1.0, 2.0, 3.0]))
    with tf.GradientTape() as again:
        again.watch(x)
        z = x * x
        again.reset()
    zeros = outer.gradient(slope, [x, other], unconnected_gradients="zero")
    return _or_none(tf, [slope, *zeros, again.gradient(z, x)])


def through_a_custom_gradient(tf, tmp):
    doubled = tf.custom_gradient(lambda x: (tf.identity(x), lambda grad: 2 * grad))
    x = fed(tf, arr(2))
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = doubled(x * x)
    return run(tf, tape.gradient(y, x))


def jacobians(tf, tmp):
    x, w = fed(tf, arr(2, 3)), fed(tf, arr(3, 2, seed=1))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch([x, w])
        y = tf.tanh(tf.matmul(x, w))
    found = tape.jacobian(y, [x, w]) + [tape.batch_jacobian(y, x)]
    return [run(tf, found), [j.shape.as_list() for j in found], tape.jacobian(y, tf.ones([1]))]
