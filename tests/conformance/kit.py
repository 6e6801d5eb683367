"""Small utilities that the cases share."""

import builtins
import contextlib
import importlib
import io
import os
import weakref

import numpy as np

nan, inf = float("nan"), float("inf")
_feeds = weakref.WeakKeyDictionary()


def tolerance(rtol, atol=0.0):
    """Replaces the per-dtype tolerance for one case; tolerance(0) asks for equal values."""

    def mark(case):
        case.tolerance = (rtol, atol)
        return case

    return mark


def f32(x):
    return np.array(x, np.float32)


def i32(x):
    return np.array(x, np.int32)


def arr(*shape, seed=0):
    """Fixed float32 values in (-1, 1), the same on every numpy version."""
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def fed(tf, value, shape="static", name=None):
    """A placeholder that run() and steps() feed with `value`, so that it cannot be folded."""
    value = np.asarray(value)
    x = tf.placeholder(tf.as_dtype(value.dtype), value.shape if shape == "static" else shape, name=name)
    _feeds.setdefault(tf.get_default_graph(), {})[x.name] = value
    return x


def session(tf):
    """A session whose global and local variables are initialised."""
    sess = tf.Session()
    if tf.global_variables():
        sess.run(tf.global_variables_initializer())
    if tf.local_variables():
        sess.run(tf.local_variables_initializer())
    return sess


def feeds(tf):
    return dict(_feeds.get(tf.get_default_graph(), {}))


def steps(tf, fetches, n):
    with session(tf) as sess:
        return [sess.run(fetches, feeds(tf)) for _ in range(n)]


def run(tf, fetches):
    return steps(tf, fetches, 1)[0]


def after(tf, op, fetches, n=1):
    """Runs `op` n times, then reads `fetches` in a run of its own."""
    with session(tf) as sess:
        for _ in range(n):
            sess.run(op, feeds(tf))
        return sess.run(fetches, feeds(tf))


def with_grads(tf, y, xs):
    """Runs y and its gradients. The incoming gradient differs at every position."""
    weights = tf.cos(tf.cast(tf.reshape(tf.range(tf.size(y)), tf.shape(y)), y.dtype))
    return run(tf, [y] + [tf.convert_to_tensor(g) for g in tf.gradients(y * weights, xs)])


def names(things):
    return [x.name for x in things]


def variables_by_name(tf):
    return {v.name: v for v in tf.global_variables()}


def fix_weights(tf, sess):
    """Gives every trainable variable fixed values that depend on its shape and on its place in name order."""
    for i, v in enumerate(sorted(tf.trainable_variables(), key=lambda v: v.name)):
        sess.run(tf.assign(v, 0.5 * arr(*v.shape.as_list(), seed=100 + i)))


def run_fixed(tf, fetches):
    with session(tf) as sess:
        fix_weights(tf, sess)
        return sess.run(fetches, feeds(tf))


def drain(tf, sess, element, limit=200):
    """Every value of `element` up to OutOfRangeError."""
    out = []
    for _ in range(limit):
        try:
            out.append(sess.run(element))
        except tf.errors.OutOfRangeError:
            return out
    raise AssertionError("the iterator did not end")


def elements(tf, dataset):
    with tf.Session() as sess:
        return drain(tf, sess, dataset.make_one_shot_iterator().get_next())


def outcomes(tf, sess, element, limit=60):
    """The values up to the end, with the class of each error in its place."""
    found = []
    for _ in range(limit):
        try:
            found.append(sess.run(element))
        except tf.errors.OutOfRangeError:
            break
        except tf.errors.OpError as error:
            found.append(type(error).__name__)
    return found


def passes(tf, dataset, count=1):
    iterator = dataset.make_initializable_iterator()
    element = iterator.get_next()
    with session(tf) as sess:
        return [(sess.run(iterator.initializer), outcomes(tf, sess, element))[1] for _ in range(count)]


def as_one_batch(tf, dataset):
    """All the elements as one batch. `take` keeps TensorFlow from fusing the batch with what is before it."""
    return elements(tf, dataset.take(10**6).batch(10**6))


def raised_at_start(tf, dataset):
    with tf.Session() as sess:
        return raised(tf, lambda: sess.run(dataset.make_initializable_iterator().initializer))


def raised(tf, action, *words):
    """Names the built-in or tf.errors class that action() raises (or its base), and the words its message lacks."""
    try:
        action()
    except Exception as error:
        kind = next(
            c.__name__
            for c in type(error).__mro__
            if c in (getattr(builtins, c.__name__, None), getattr(tf.errors, c.__name__, None))
        )
        text = str(getattr(error, "message", error)).split("Original stack trace")[0]
        return kind + "".join(" (message lacks %r)" % w for w in words if w not in text)
    return "no error"


def run_raises(tf, fetches, *words):
    """Like raised(), for a graph that must build and then fail when it runs."""
    with session(tf) as sess:
        return raised(tf, lambda: sess.run(fetches, feeds(tf)), *words)


def printed(action):
    out = io.StringIO()
    with contextlib.redirect_stdout(out):
        action()
    return out.getvalue()


def submodule(tf, name):
    return importlib.import_module(tf.__name__.split(".")[0] + "." + name)


def events(tf, folder):
    files = sorted(f for f in os.listdir(folder) if f.startswith("events.out.tfevents."))
    return [e for f in files for e in tf.train.summary_iterator(os.path.join(folder, f))]


def fixture(case_file, name):
    return os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(case_file))), "files", name)
