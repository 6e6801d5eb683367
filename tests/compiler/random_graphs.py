"""Builds random graphs, and compares compiled runs of them with the interpreter's.

Values are small multiples of a half, so sums and products are mostly exact, and comparisons rarely sit on a rounding.
"""

import contextlib
import os
import random
from unittest import mock

import numpy as np

import graphjit as tf
from tests.compiler import guard_zones
from tests.compiler.guard_zones import fenced

SIZES = [0, 1, 1, 2, 2, 3, 3, 3, 4, 5, 5, 7, 8, 9, 16, 17, 33, 70]
MOST_ELEMENTS = 30_000
DTYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64"]


class RandomGraph:
    def __init__(self, seed, dtype=None):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.drawn_dtype = self.random.choice([np.float32, np.float32, np.float64])
        self.dtype = dtype or self.drawn_dtype
        sizes = self.random.choice([SIZES, SIZES, SIZES[-8:]])
        self.sizes = [self.random.choice(sizes) for _ in range(3)]  # few, so that shapes often fit one another
        self.looseness = self.random.choice([0, 0.3, 0.3, 1])
        self.feeds, self.sources, self.variables = {}, [], []
        self.others = []  # tensors of other dtypes, to fetch
        self.pool = []  # (tensor, its actual shape)
        self.source(self.shape())
        makers = [self.unary] * 3 + [self.binary] * 5 + [self.reduce] * 3 + [self.matmul] * 2
        makers += [self.transpose, self.reshape, self.slice, self.concat, self.pad, self.tile, self.gather]
        makers += [self.softmax, self.cumsum, self.where, self.segment_sum, self.top_k, self.mask, self.integers]
        self.makers, self.depth = [*makers, self.convolve, self.max_pool, self.cond, self.while_loop, self.scan], 0
        self.makers += [self.outer, self.split, self.retyped, self.retyped, self.logic, self.strings, self.noise]
        if self.random.random() < 0.5:  # a few kinds of op meet one another far more often than all do
            self.makers = [self.binary, self.matmul, *self.random.sample(self.makers, 4)]
            self.source(tuple(self.random.choices(self.sizes, k=2)))
        self.grow(self.random.randint(3, 14))
        self.fetches = [self.pool[-1][0]] + [self.pick()[0] for _ in range(self.random.randint(0, 2))]
        if self.random.random() < 0.6:
            gradients = tf.gradients(tf.reduce_sum(tf.sin(self.pool[-1][0])), self.sources)
            self.fetches += [tf.convert_to_tensor(g) for g in gradients if g is not None]
        self.fetches += self.others[-2:]
        self.initializer = tf.global_variables_initializer()
        self.updates = [self.update(variable) for variable in self.variables]

    def grow(self, count):
        for _ in range(count):
            x, shape = self.pick()
            result = self.random.choice(self.makers)(x, shape)
            if result is not None and np.prod(result[1]) <= MOST_ELEMENTS:
                self.pool.append((result[0], tuple(result[1])))

    def nested(self, x, shape):
        """A few more ops for a branch or a loop's body, which end in a tensor like x. Nothing else may use them."""
        outside = list(self.pool)
        self.pool.append((tf.identity(x), shape))
        self.depth += 1
        self.grow(self.random.randint(0, 3))
        self.depth -= 1
        last, last_shape = self.pool[-1]
        self.pool = outside
        return tf.tanh(x + (last if last_shape == shape else tf.reduce_sum(tf.sin(last)) * 0.125))

    def cond(self, x, shape):
        if self.depth > 1:
            return None
        predicate = self.feed(self.values(())) > 0
        return tf.cond(predicate, lambda: self.nested(x, shape), lambda: self.nested(-x, shape)), shape

    def while_loop(self, x, shape):
        if self.depth > 1:
            return None
        trips, loose = self.feed(np.int32(self.random.randint(0, 3))), tf.TensorShape([None] * len(shape))
        _, y = tf.while_loop(
            lambda i, y: i < trips, lambda i, y: (i + 1, self.nested(y, shape)), (0, x), (tf.TensorShape([]), loose)
        )
        return y, shape

    def scan(self, x, shape):
        if self.depth or not shape or not 0 < shape[0] < 10:
            return None
        return tf.scan(
            lambda total, row: tf.reshape(self.nested(total + row, shape[1:]), tf.shape(row)), x, x[0]
        ), shape

    def image(self, x, shape):
        """x as a batch of images, and a window's size, stride and padding."""
        size, stride = self.random.randint(1, 3), self.random.randint(1, 2)
        padding = "SAME" if min(shape[:2]) < size or self.random.random() < 0.6 else "VALID"
        sides = [-(-(side - (size - 1) * (padding == "VALID")) // stride) for side in shape[:2]]
        return tf.reshape(x, [1, *shape]), size, [1, stride, stride, 1], padding, sides

    def convolve(self, x, shape):
        if len(shape) != 3 or 0 in shape:
            return None
        (images, size, strides, padding, sides), channels = self.image(x, shape), self.random.choice([1, 3, 9, 20])
        kernel = tf.reshape(self.source((size, size, shape[2], channels)), [size, size, shape[2], channels])
        return tf.nn.conv2d(images, kernel, strides, padding)[0] * 0.125, (*sides, channels)

    def max_pool(self, x, shape):
        if len(shape) != 3 or 0 in shape:
            return None
        images, size, strides, padding, sides = self.image(self.source(shape), shape)
        return tf.nn.max_pool(images, [1, size, size, 1], strides, padding)[0], (*sides, shape[2])

    def shape(self):
        return tuple(self.random.choice([*self.sizes, *self.sizes, 1]) for _ in range(self.random.randint(0, 3)))

    def values(self, shape):
        return (self.numbers.integers(-4, 5, shape) / 2).astype(self.dtype)

    def feed(self, value):
        value = np.asarray(value)
        with tf.init_scope():
            x = tf.placeholder(
                value.dtype, [None if self.random.random() < self.looseness else size for size in value.shape]
            )
        self.feeds[x] = fenced(value, at_end=self.random.random() < 0.7)
        return x

    def source(self, shape):
        if self.random.random() < 0.35:
            with tf.init_scope():
                x = tf.Variable(self.values(shape), use_resource=self.random.random() < 0.3)
            self.variables.append(x)
        else:
            x = self.feed(self.values(shape))
        self.sources.append(x)
        self.pool.append((tf.convert_to_tensor(x), tuple(shape)))
        return self.pool[-1][0]

    def pick(self):
        return self.pool[-1] if self.random.random() < 0.5 else self.random.choice(self.pool)

    def of_shape(self, shape):
        found = [x for x, other in self.pool if other == tuple(shape)]
        return self.random.choice(found) if found and self.random.random() < 0.75 else self.source(shape)

    def unary(self, x, shape):
        functions = [tf.tanh, tf.sigmoid, tf.negative, tf.cos, tf.nn.softplus, lambda x: x * 0.5 + 1, tf.nn.softsign]
        return self.random.choice(functions)(x), shape

    def binary(self, x, shape):
        fitting = [(y, other) for y, other in self.pool if _broadcasts(shape, other)]
        y, other = self.random.choice(fitting)
        if self.random.random() < 0.3:
            other = tuple(self.random.choice([size, 1]) for size in shape[self.random.randint(0, len(shape)) :])
            y = self.source(other)
        function = self.random.choice([tf.add, tf.subtract, lambda a, b: tf.tanh(a) * b, lambda a, b: a / (b * b + 1)])
        return function(x, y), np.broadcast_shapes(shape, other)

    def outer(self, x, shape):
        if len(shape) > 3:
            return None
        axis, size = self.random.randint(0, len(shape)), self.random.choice([2, *self.sizes])
        y = self.of_shape((size,) + (1,) * (len(shape) - axis))
        return tf.expand_dims(x, axis) * y, (*shape[:axis], size, *shape[axis:])

    def split(self, x, shape):
        """Two halves that meet again, as the gates of an LSTM do."""
        if not shape:
            return None
        axis = self.random.randrange(len(shape))
        half, before = shape[axis] // 2, (slice(None),) * axis
        a, b = x[(*before, slice(half))], x[(*before, slice(half, 2 * half))]
        return tf.sigmoid(a) * b, (*shape[:axis], half, *shape[axis + 1 :])

    def reduce(self, x, shape):
        axes = tuple(k for k in range(len(shape)) if self.random.random() < 0.5)
        keep = self.random.random() < 0.6
        function = self.random.choice([tf.reduce_sum] + [tf.reduce_mean, tf.reduce_logsumexp] * (0 not in shape))
        return function(x, axes, keepdims=keep), np.zeros(shape).sum(axes, keepdims=keep).shape

    def matmul(self, x, shape):
        if len(shape) < 2:
            return None
        flip_a, flip_b = self.random.random() < 0.4, self.random.random() < 0.4
        m, k = shape[-2:][:: -1 if flip_a else 1]
        n = self.random.choice(self.sizes + SIZES[-4:])
        y = self.of_shape((*shape[:-2] * self.random.randint(0, 1), *((n, k) if flip_b else (k, n))))
        return tf.matmul(x, y, flip_a, flip_b) * 0.125, (*shape[:-2], m, n)

    def transpose(self, x, shape):
        order = self.random.sample(range(len(shape)), len(shape))
        return (tf.transpose(x, order), [shape[k] for k in order]) if shape else None

    def reshape(self, x, shape):
        new = self.random.sample(shape, len(shape))
        if len(new) > 1 and self.random.random() < 0.6:
            new[:2] = [new[0] * new[1]]
        elif len(new) < 4:
            new.insert(self.random.randint(0, len(new)), 1)
        return tf.reshape(x, np.array(new, np.int32)), new

    def slice(self, x, shape):
        def cut(size):
            if size and self.random.random() < 0.15:
                return self.random.randrange(-size, size)
            ends = [self.random.choice([None, None, self.random.randint(-size - 1, size + 1)]) for _ in range(2)]
            return slice(*ends, self.random.choice([1, 1, 1, 2, -1, -3]))

        index = tuple(cut(size) for size in shape)
        return (x[index], np.zeros(shape)[index].shape) if shape else None

    def concat(self, x, shape):
        if not shape:
            return tf.stack([x, self.of_shape(())]), (2,)
        axis = self.random.randrange(len(shape))
        shapes = [(*shape[:axis], self.random.choice([shape[axis], 2]), *shape[axis + 1 :]) for _ in range(5)]
        shapes = shapes[: self.random.choice([1, 1, 2, 5])]
        joined = tf.concat([x, *map(self.of_shape, shapes)], axis)
        return joined, np.concatenate([np.zeros(other) for other in (shape, *shapes)], axis).shape

    def pad(self, x, shape):
        widths = [[self.random.choice([0, 0, 1, 2]) for _ in range(2)] for _ in shape]
        mode = "REFLECT" if min(shape, default=0) > 2 and self.random.random() < 0.3 else "CONSTANT"
        return (tf.pad(x, widths, mode), [size + sum(pair) for size, pair in zip(shape, widths)]) if shape else None

    def tile(self, x, shape):
        times = [self.random.choice([1, 1, 2]) for _ in shape]
        return (tf.tile(x, times), np.multiply(shape, times).tolist()) if shape else None

    def gather(self, x, shape):
        axis = self.random.randrange(len(shape)) if shape else 0
        if not shape or 0 in shape:
            return None
        indices = self.numbers.integers(0, shape[axis], self.shape()[:1])
        return tf.gather(x, self.feed(indices), axis=axis), (*shape[:axis], *indices.shape, *shape[axis + 1 :])

    def softmax(self, x, shape):
        return (tf.nn.softmax(x, self.random.randrange(len(shape))), shape) if shape else None

    def cumsum(self, x, shape):
        flags = self.random.random() < 0.5, self.random.random() < 0.5
        return (tf.cumsum(x, self.random.randrange(len(shape)), *flags) * 0.25, shape) if shape else None

    def where(self, x, shape):
        return tf.where(self.feed(self.values(shape)) > 0, x, self.of_shape(shape)), shape

    def segment_sum(self, x, shape):
        ids = self.numbers.integers(-1, 3, shape[:1])
        return (tf.unsorted_segment_sum(x, self.feed(ids), 3), (3, *shape[1:])) if shape else None

    def top_k(self, x, shape):
        if not shape:
            return None
        k = self.random.randint(0, shape[-1])
        return tf.nn.top_k(self.source(shape), k)[0], (*shape[:-1], k)

    def mask(self, x, shape):
        keep = self.numbers.random(shape[:1]) < 0.6
        return (tf.boolean_mask(x, self.feed(keep)), (int(keep.sum()), *shape[1:])) if shape else None

    def integers(self, x, shape):
        """Wild integers are brought into range, where the sine of a float32 still means something."""
        dtype = self.random.choice([np.int32, np.int64])
        a, b = (self.feed(self.numbers.integers(low, 9, shape).astype(dtype)) for low in (-9, 1))
        result = self.random.choice([a // b, a % b, tf.maximum(a, b), a * b - tf.reduce_max(a)])
        return x + tf.cast(result % 64, x.dtype), shape

    def rearranged(self, a, b, shape):
        """A tensor of their shape and dtype, made by moving their elements."""
        choices = [lambda: a, lambda: tf.where(self.feed(self.values(shape)) > 0, a, b)]
        if shape:
            axis, last = self.random.randrange(len(shape)), shape[-1]
            choices += [
                lambda: tf.reverse(a, [axis]),
                lambda: tf.reshape(tf.transpose(a), shape),
                lambda: tf.concat([a, b], -1)[..., last // 2 : last // 2 + last],
                lambda: tf.gather(a, self.feed(self.numbers.permutation(shape[axis])), axis=axis),
            ]
        return self.random.choice(choices)()

    def retyped(self, x, shape):
        dtype = np.dtype(self.random.choice(DTYPES))
        low, high = (-100 * (dtype.kind == "i"), 100) if dtype.kind in "iu" else (-3, 4)  # narrow integers overflow
        a, b = (self.numbers.integers(low, high, shape).astype(dtype) for _ in range(2))
        a, b = self.feed(a), self.feed(b) if self.depth or self.random.random() < 0.7 else self.counter(b)
        axis = [self.random.randrange(len(shape))] if shape else []
        choices = [lambda: a + b, lambda: a * b, lambda: a - b, lambda: tf.maximum(a, b), lambda: tf.square(a)]
        choices += [lambda: a + tf.reduce_sum(b, axis, keepdims=True), lambda: self.rearranged(a, b, shape)]
        choices += [lambda: tf.cumsum(a, *axis), lambda: tf.minimum(a, tf.reduce_max(b, axis, True))] * len(axis)
        if dtype.kind != "f":
            choices += [lambda: tf.bitwise.bitwise_xor(a, b), lambda: tf.bitwise.right_shift(a, b)]
            choices += [lambda: tf.cast(a, self.random.choice(DTYPES[:8]))]
        result = a
        with contextlib.suppress(TypeError):  # TensorFlow has no such op for this dtype
            result = self.random.choice(choices)()
        self.others += [result] * (not self.depth)
        return x + tf.stop_gradient(tf.nn.softsign(tf.cast(result, x.dtype))), shape

    def counter(self, value):
        variable = tf.Variable(value, trainable=False)
        with contextlib.suppress(TypeError):
            return tf.identity(variable.assign_add(np.ones_like(value)))
        return variable.value()

    def logic(self, x, shape):
        a, b = (self.feed(self.numbers.random(shape) < 0.5) for _ in range(2))
        axis = [self.random.randrange(len(shape))] if shape else []
        some, moved = tf.reduce_any(b, axis, keepdims=True), self.rearranged(a, b, shape)
        result = self.random.choice([a & ~b, a ^ some, moved, moved | tf.reduce_all(b), tf.equal(a, b)])
        self.others += [result] * (not self.depth)
        return x * tf.cast(result, x.dtype), shape

    def strings(self, x, shape):
        if np.prod(shape) > 500:
            return None
        a, b = (tf.as_string(self.feed(self.numbers.integers(-3, 4, shape))) for _ in range(2))
        return x + tf.cast(tf.string_to_number(self.rearranged(a, b, shape), tf.int32) % 8, x.dtype), shape

    def noise(self, x, shape):
        draw = self.random.choice([tf.random_uniform, tf.random_normal])
        return x + tf.cast(draw(tf.shape(x), dtype=self.drawn_dtype, seed=self.random.randint(1, 99)), x.dtype), shape

    def other_feeds(self):
        """Other sizes wherever the placeholders allow them, often such that they no longer fit, and wild indices."""
        sizes = {size: self.random.choice([size, size, size + 1, 1, 0]) for size in SIZES}
        feeds = {}
        for x, value in self.feeds.items():
            free = [sizes.get(size, size) if self.random.random() < 0.9 else 1 for size in value.shape]
            shape = [new if static is None else static for new, static in zip(free, x.shape.as_list())]
            new = np.resize(value, shape)
            if value.dtype.kind == "i" and value.ndim and self.random.random() < 0.2:
                new = new + np.array(self.random.choice([-1, 1, 10**6])).astype(new.dtype)
            feeds[x] = fenced(new, at_end=self.random.random() < 0.7)
        return feeds

    def update(self, variable):
        shape = tuple(variable.shape.as_list())
        value = self.random.choice([x for x, other in self.pool if other == shape] or [variable * 2])
        choice = self.random.random()
        if choice > 0.85:
            return tf.cond(self.feed(self.values(())) > 0, lambda: variable.assign_add(value) * 1, lambda: value * 2)
        with tf.control_dependencies([x.op for x, _ in self.pool if choice < 0.1]):
            if choice < 0.3 and shape and shape[0]:
                rows = self.numbers.integers(0, shape[0], shape[0])
                return tf.scatter_add(variable, self.feed(rows), value * 0.5)
            return variable.assign(value) if choice < 0.7 else variable.assign_sub(value * 0.5)


def _broadcasts(a, b):
    return all(m == n or 1 in (m, n) for m, n in zip(a[::-1], b[::-1]))


def _run(graph, all_feeds, environment):
    """For each feed_dict in turn: the results, or the class of the error; then the variables."""
    outcomes = []
    with mock.patch.dict(os.environ, environment), tf.Session() as session:
        for feeds in all_feeds:
            session.run(graph.initializer)
            for key, slot in session._environment.state.slots.items():
                if str(key).endswith(":counter"):  # random streams start again too
                    slot.assign(np.zeros((), np.uint64))
            try:
                outcomes.append([session.run([graph.fetches, graph.updates], feeds), session.run(graph.variables)])
            except tf.errors.OpError as error:
                assert feeds is not graph.feeds, error
                outcomes.append(type(error))
    return outcomes


def results(seed, dtype=None, threads=2):
    """The graph's dtype, what it gives when compiled, and what it gives when interpreted."""
    with tf.Graph().as_default(), mock.patch.dict(os.environ, GRAPHJIT_VERIFY="structure"):
        graph = RandomGraph(seed, dtype)
        all_feeds = [graph.feeds, graph.other_feeds(), graph.other_feeds(), graph.feeds]
        # The oracle gets a new Session each time, so it owes nothing to the guards of an earlier plan.
        expected = [_run(graph, [feeds], {"GRAPHJIT_INTERPRET": "1"})[0] for feeds in all_feeds[:-1]]
        expected.append(expected[0])
        with guard_zones.everywhere(graph.random):
            actual = _run(graph, all_feeds, {"GRAPHJIT_INTERPRET": "0", "GRAPHJIT_THREADS": str(threads)})
    return graph.dtype, actual, expected


def check(seed):
    compare(seed, *results(seed))


def compare(seed, dtype, actual, expected):
    tolerance = 2e-4 if dtype is np.float32 else 1e-11
    assert [x for x in actual if isinstance(x, type)] == [x for x in expected if isinstance(x, type)], f"seed {seed}"
    for got, want in zip(tf.nest.flatten(actual), tf.nest.flatten(expected), strict=True):
        if not isinstance(want, type):
            assert (type(got), got.dtype, got.shape) == (type(want), want.dtype, want.shape), f"seed {seed}"
            if want.dtype.kind != "f":
                np.testing.assert_array_equal(got, want, err_msg=f"seed {seed}")
                continue
            scale = np.abs(want[np.isfinite(want)]).max(initial=1)
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale, err_msg=f"seed {seed}")
