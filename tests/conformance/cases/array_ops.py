"""Making, reshaping, moving and picking elements.

Most cases are tables of expressions over the fed OPERANDS. In them, `F(v)` feeds a value that is usually a constant.
"""

import functools

import numpy as np
from kit import arr, f32, fed, i32, names, nan, raised, run, run_raises, session, submodule

OPERANDS = {
    "a": f32(0.5), "v": arr(5), "m": arr(3, 4, seed=1), "n": arr(3, 4, seed=2), "q": arr(3, 3), "x": arr(2, 3, 4, seed=3),
    "col": arr(3, 1), "image": arr(1, 4, 2, 4), "none": arr(0, 3), "k": i32([2, 0, 2, 1]), "kk": i32([[1, 0], [2, 2]]),
    "mask": arr(3, 4, seed=4) > 0, "rows": np.array([True, False, True]), "s": np.array([b"b", b"a", b"b", b""], object),
}  # fmt: skip
KNOWLEDGE = {
    "static": lambda shape: shape,
    "batch": lambda shape: [None, *shape[1:]] if shape else [],
    "rank": lambda shape: [None] * len(shape),
    "nothing": lambda shape: None,
}


def _raw_op(tf, op_type, **arguments):
    """An op that has no public wrapper."""
    if hasattr(tf, "raw_ops"):
        return getattr(tf.raw_ops, op_type)(**arguments)
    graph = submodule(tf, "graph")
    inputs = [arguments.pop(declared.name) for declared in graph.registry.lookup(op_type).input_args]
    return graph.build(op_type, *inputs, **arguments)


class _Scope(dict):
    """The names that an expression may use. Operands are made when it first mentions them."""

    def __init__(self, tf, knowledge):
        super().__init__(tf=tf, np=np, nan=nan, F=lambda value, dtype=np.int32: fed(tf, np.array(value, dtype)))
        self.declare, self.floats = KNOWLEDGE[knowledge], []

    def __missing__(self, name):
        if name not in OPERANDS:
            return getattr(self["tf"], name, None) or functools.partial(_raw_op, self["tf"], name)
        value = OPERANDS[name]
        self[name] = fed(self["tf"], value, self.declare(value.shape), name=name)
        if value.dtype == np.float32:
            self.floats.append(self[name])
        return self[name]


def _gradients(tf, ys, xs):
    """The kind and the value of each gradient, for an incoming gradient that differs at every position."""
    ys = [y for y in ys if y.dtype == tf.float32]
    weights = [tf.cast(tf.reshape(tf.range(tf.size(y)) + k, tf.shape(y)), y.dtype) for k, y in enumerate(ys, 1)]
    try:
        grads = tf.gradients(ys, xs, weights) if ys and xs else []
    except LookupError:
        return ["LookupError"], []
    return [type(g).__name__ for g in grads], [tf.convert_to_tensor(g) for g in grads if g is not None]


def _outcome(tf, expression, knowledge, runs):
    with tf.Graph().as_default():
        scope, ys = _Scope(tf, knowledge), []
        error = raised(tf, lambda: ys.extend(tf.nest.flatten(eval(expression, {}, scope))))
        if error != "no error":
            return error
        static = " ".join(f"{y.dtype.name}{y.shape}" for y in ys)
        if not runs:
            return static
        error = run_raises(tf, ys)
        if error != "no error":
            return f"{static} {error}"
        kinds, grads = _gradients(tf, ys, scope.floats)
        return [" ".join([static, *kinds]), *run(tf, ys + grads)]


def _lines(table):
    return [line.strip() for line in table.strip().splitlines()]


def _survey(tf, table):
    """Static shapes for each degree of knowledge, and values and gradients where the first size is unknown."""
    return {line: {k: _outcome(tf, line, k, runs=k == "batch") for k in KNOWLEDGE} for line in _lines(table)}


def _failures(tf, table):
    """Which error comes, and whether when building or when running, with static shapes and with none."""
    return {line: [_outcome(tf, line, k, runs=True) for k in ("static", "nothing")] for line in _lines(table)}


def forwarding(tf, tmp):
    return _survey(
        tf,
        """
        identity(v)
        identity_n([v, k, a])
        stop_gradient(v) + v
        PreventGradient(input=v, message="no")
        Snapshot(input=v)
        placeholder_with_default(v, [None])
        placeholder_with_default(3, None)
        ensure_shape(m, [3, None])
    """,
    )


def measures(tf, tmp):
    return _survey(
        tf,
        """
        shape(x), size(x), rank(x)
        shape(none, out_type=int64), size(m, out_type=int64), shape(a), size(s)
        shape_n([x, a, v])
        broadcast_dynamic_shape(shape(x), shape(col))
        BroadcastGradientArgs(s0=shape(x), s1=shape(col))
        BroadcastGradientArgs(s0=[1, 3, 1], s1=[3, 1])
        BroadcastGradientArgs(s0=[1, 3], s1=[1, 3])
        BroadcastGradientArgs(s0=F([4, 2]), s1=F([]))
        ConcatOffset(concat_dim=-1, shape=[shape(m), shape(col), shape(q)])
    """,
    )


def reshaping(tf, tmp):
    return _survey(
        tf,
        """
        reshape(x, [-1, 4])
        reshape(m, [4, 3])
        reshape(x, [shape(x)[0], -1])
        reshape(x, [shape(x)[0] * 3, shape(x)[2]])
        reshape(x, concat([shape(x)[:-2], [12]], 0))
        reshape(x, concat([shape(x)[:1], [-1]], 0))
        reshape(x, concat([[-1], shape(x)[1:]], 0))
        reshape(m, F([2, -1]))
        reshape(m, np.array([6, 2], np.int64))
        reshape(m, [cast(F(2), int64), 6])
        reshape(m, identity([2, 6]))
        reshape(a, [1, 1]), reshape(v[:1], [])
        reshape(none, [-1, 6]), reshape(none, [0, -1]), reshape(none, [2, 0, 5])
        reshape(s, [2, 2])
        expand_dims(m, 1), expand_dims(v, -1), expand_dims(a, dim=0)
        expand_dims(v, F(1)), expand_dims(v, [0])
        squeeze(col)
        squeeze(col, -1), squeeze(image, squeeze_dims=[0])
        squeeze(image[:, 0, :1])
        bitcast(v, int32), bitcast(v, uint8), bitcast(k, int16)
        bitcast(kk, int64), bitcast(bitcast(v, int8), uint32)
    """,
    )


def filling(tf, tmp):
    return _survey(
        tf,
        """
        zeros([2, 1]), ones(2, int64), zeros([], bool), ones([2], bool), zeros([2], string), zeros([0, 2], float64)
        zeros([40, 50])[3, :2], ones(TensorShape([2])), ones(np.array([1, 2]), float16)
        zeros(shape(m)), ones([shape(m)[0], 2]), zeros(F(3))
        fill([2, 3], a), fill(F([1, 2]), 7), fill([2], "text"), fill(shape(none), True)
        zeros_like(m), zeros_like(k, float32), zeros_like(s), zeros_like(rows, optimize=False), zeros_like([1, 2])
        ones_like(col), ones_like(k, bool), ones_like(a, optimize=False), OnesLike(x=k)
        eye(2), eye(2, 3, dtype=int32), eye(3, 2, [2]), eye(0), eye(2, dtype=bool)
        eye(F(2)), eye(2, F(3))
        eye(2, batch_shape=shape(m)[:1])
        one_hot(k, 3), one_hot(kk, 2, axis=1), one_hot(-1, 2), one_hot(k, 0)
        one_hot(k, F(2), 5, -5, axis=0), one_hot(k, 2, a, 0.0), one_hot(k, 2, "y", "n"), one_hot(k, 2, dtype=int64)
        one_hot(k, 2, True, False), one_hot(F([44], np.uint8), 301)[0, 300], one_hot(k, 2, off_value=0.1)
        sequence_mask(k), sequence_mask(kk, 3, float32), sequence_mask(k, F(1)), sequence_mask(F(2, np.int64))
        sequence_mask(k[:0]), sequence_mask([1, 2])
        meshgrid(v, col)
        meshgrid(k, k[:2], [7], indexing="ij"), meshgrid(k), meshgrid(k[:1], k[:2], k[:3])
    """,
    )


def joining(tf, tmp):
    return _survey(
        tf,
        """
        concat([m, n], 0)
        concat([m, col, q], -1)
        concat([m, col], F(1))
        concat([none, q, [[1, 2, 3]]], 0), concat([v], 0), concat(v, 0)
        concat([s, ["z"]], 0), concat([rows, rows], np.int64(0))
        Concat(concat_dim=1, values=[col, q])
        gather(concat([m, n], 0), [4, 0, 4, 2])
        gather(concat([m, col], 1), k)
        stack([m, n]), stack([m, n, m], -1)
        stack([a, 1.0]), stack([[1, 2], [3, 4]], 1), stack([]), stack(v), stack([none, none], 1)
        convert_to_tensor([[a, 1], (2, 3)]), convert_to_tensor([k[0], 1], float32)
        parallel_stack([ensure_shape(v, [5]), zeros([5])])
        unstack(m, axis=1)
        unstack(m, 3)[1]
        unstack(none, 0), unstack(none, 3, -1), unstack(s, 4)
        split(m, 2, 1)
        split(m, 3)[2], split(m, 1, -1), split(none, 2)
        split(m, [1, -1, 0], 1), split(v, [2, 3])[1]
        split(v, F([4, -1])), split(m, 2, F(1))
        split(m, [1, shape(m)[0] - 1])
    """,
    )


def slicing(tf, tmp):
    return _survey(
        tf,
        """
        slice(x, [1, 0, 2], [1, -1, 2]), slice(v, [5], [0])
        slice(m, F([1, 1]), [2, -1])
        slice(m, [1, 1], F([-1, 2]))
        slice(m, [0, 1], [shape(m)[0], 2]), slice(s, np.int64([1]), np.int64([2]))
        x[1], x[-1, 2], x[0, 1, -4]
        v[1:], v[:-1], v[-2:], v[1:4:2], v[7:], v[-9:9], v[3:1]
        v[::-1], v[3::-2], v[:1:-1], v[9:-9:-3], v[-9::-1], v[-1:-3:-1], v[1:3:-1]
        x[..., 1], x[0, ..., ::2], m[None, :, newaxis, 1:], m[..., None], a[None], a[...]
        m[()]
        v[F(1)], v[F(-2)], m[:, F(1):F(3)]
        v[::F(-2)]
        m[shape(m)[0] - 1], m[:shape(m)[0] // 2, 1:]
        none[1:], none[::-1, 1], s[::-2], s[1], v[np.int64(1):Dimension(3)], m[[1, 2]]
        m[rows], v[np.array([True, False, False, True, True])]
        strided_slice(m, [0, 3], [2, 0], [1, -1]), strided_slice(m, [1], [3])
        strided_slice(x, [1, 9, 0], [0, 9, 2], [1, 1, 1], begin_mask=4, ellipsis_mask=2, shrink_axis_mask=1)
        strided_slice(m, [1, 1], [2, 2], [1, 1], begin_mask=2, new_axis_mask=1, shrink_axis_mask=3)
        StridedSliceGrad(shape=[4, 9], begin=[1, 8], end=[4, 0], strides=[1, -2], dy=m)
    """,
    )


def reordering(tf, tmp):
    return _survey(
        tf,
        """
        transpose(x), transpose(a), transpose(none)
        transpose(x, [1, 2, 0], conjugate=True), transpose(s)
        transpose(m, F([1, 0]))
        matrix_transpose(x)
        invert_permutation(F([2, 0, 1])), invert_permutation(np.int64([1, 0])), invert_permutation(k[:0])
        reverse(x, [0, -1]), reverse(s, [0]), reverse_v2(v, np.int32([])), reverse(m, F([1]))
        Reverse(tensor=m, dims=[False, True])
        reverse_sequence(m, [2, 0, 4], 1), reverse_sequence(x, k, seq_dim=1, batch_dim=2)
        reverse_sequence(m, k, 0, 1), reverse_sequence(none, k[:0], 1)
        roll(v, 2, 0), roll(m, [-1, 6], [0, -1]), roll(m, [1, 1], [0, 0])
        roll(v, F(-7), 0), manip.roll(s, 1, 0), roll(none, 1, 0)
    """,
    )


def repeating_and_padding(tf, tmp):
    return _survey(
        tf,
        """
        tile(col, [2, 3]), tile(v, [0]), tile(s, [2]), tile(none, [2, 2])
        tile(col, F([1, 2])), tile(v[None], [shape(m)[0], 1])
        broadcast_to(col, [2, 3, 2]), broadcast_to(a, [2])
        broadcast_to(col, shape(m)), broadcast_to(k, F([2, 4]))
        pad(m, [[1, 0], [0, 2]]), pad(none, [[1, 0], [0, 0]]), pad(s, [[1, 1]], constant_values="-")
        pad(v, [[2, 1]], constant_values=a), pad(k, [[1, 1]], "constant", constant_values=-1), pad(rows, [[1, 0]])
        pad(m, F([[0, 1], [1, 0]]))
        pad(m, [[0, F(1)], [1, 0]])
        pad(m, [[2, 1], [0, 3]], "REFLECT")
        pad(m, [[3, 0], [1, 4]], "symmetric")
        pad(v, F([[4, 4]]), "REFLECT"), pad(col, [[1, 1], [0, 0]], "REFLECT")
        MirrorPadGrad(input=v, paddings=[[1, 1]], mode="REFLECT")
    """,
    )


def matrices(tf, tmp):
    return _survey(
        tf,
        """
        diag(v), diag(kk), diag(k[:0])
        diag_part(q), diag_part(reshape(image[..., :2], [2, 2, 2, 2]))
        matrix_diag(m), matrix_diag(rows), matrix_diag(none)
        matrix_diag_part(x), matrix_diag_part(col), matrix_diag_part(none)
        matrix_set_diag(m, v[:3]), matrix_set_diag(col, [7.0])
        matrix_set_diag(x, m[:2, :3])
        matrix_band_part(m, 0, -1), matrix_band_part(x, 1, 0), matrix_band_part(mask, -1, 1)
        matrix_band_part(m, F(-1), F(2))
    """,
    )


def blocks(tf, tmp):
    return _survey(
        tf,
        """
        space_to_batch(image, [[1, 1], [0, 2]], 2)
        batch_to_space(reshape(image, [4, 2, 2, 2]), [[1, 0], [0, 1]], 2)
        space_to_batch_nd(x, [2], [[1, 0]])
        space_to_batch_nd(x, F([3, 2]), F([[0, 0], [1, 1]]))
        batch_to_space_nd(x, [1, 2], [[0, 1], [3, 0]])
        SpaceToBatch(input=image, paddings=[[0, 0], [0, 0]], block_size=2)
        BatchToSpace(input=tile(image, [4, 1, 1, 1]), crops=[[3, 3], [0, 0]], block_size=2)
        space_to_depth(image, 2)
        depth_to_space(image, 2)
        required_space_to_batch_paddings([5, 4], [3, 2], [[1, 1], [0, 0]])
        required_space_to_batch_paddings(F([5, 4]), [3, 2])
    """,
    )


def gathering(tf, tmp):
    return _survey(
        tf,
        """
        gather(m, k)
        gather(m, 1), gather(s, kk), gather(m, k[:0]), gather(shape(x), [2, 0])
        gather(x, kk, axis=1), gather(m, np.int64(3), axis=-1)
        gather(m, k, axis=F(1))
        gather(none, k, axis=1)
        Gather(params=v, indices=kk)
        gather(x, kk, batch_dims=1)
        gather(x, kk, batch_dims=1, axis=2)
        batch_gather(x, kk), batch_gather(v, k)
        gather_nd(m, kk), gather_nd(x, [[[1, 2]], [[0, 0]]]), gather_nd(s, [[1]])
        gather_nd(m, k[:, None])
        gather_nd(k, zeros([2, 0], int32)), gather_nd(m, kk[:0])
        gather_nd(x, kk, batch_dims=1)
        scatter_nd(k[:, None], v[:4], [4]), scatter_nd(kk, v[:2], F([3, 3]))
        scatter_nd(np.int64([[1], [1], [0]]), m, [2, 4]), scatter_nd(kk[:0], v[:0], [1, 2])
        tensor_scatter_update(m, kk, v[:2])
        tensor_scatter_add(m, [[1], [1], [0]], n), tensor_scatter_nd_sub(m, kk, v[:2])
        convert_to_tensor(IndexedSlices(m, k[:3], constant([4, 4])))
    """,
    )


def selecting(tf, tmp):
    return _survey(
        tf,
        """
        where(mask, m, n)
        where(rows, m, n), where(rows[0], m, n), where(k > 1, s, s[::-1])
        where(rows, q, zeros([3, 3]))
        where(mask), where(k), where(none > 0), where(x > 0.7), where([0.0, nan])
        where_v2(rows, q, a), where_v2(mask, col, 0.0), where_v2(rows)
        boolean_mask(m, rows), boolean_mask(s, k > 0)
        boolean_mask(m, mask), boolean_mask(m, k > 5, axis=1)
        boolean_mask(x, [True, False, True], axis=1)
        dynamic_partition(v[:4], k, 4), dynamic_partition(s, k, 3)
        dynamic_partition(x[:, :2], kk, 3), dynamic_partition(v, 1, 2), dynamic_partition(none, k[:0], 1)
        dynamic_stitch([[0, 3, 1], 2], [m, n[0]])
        dynamic_stitch([k, kk], [v[:4], m[:2, :2]]), dynamic_stitch([k[:0]], [none])
        dynamic_stitch([range(3), [1]], [shape(x), [1]])
    """,
    )


def searching(tf, tmp):
    return _survey(
        tf,
        """
        unique(k), unique(s), unique(k[:0]), unique(v), unique(k[:1], int64)
        unique(F([nan, -0.0, 1, 0, nan, 1, -np.inf], np.float32))
        unique_with_counts(k), unique_with_counts(s, int64)
        unique_with_counts(F([2**62 + 1, -2**63, 2**62, 2**62 + 1], np.int64))
        setdiff1d(k, [0, 5]), setdiff1d(s, ["a"], int64), setdiff1d(k, k), setdiff1d(k, k[:0])
        searchsorted([0, 1, 1, 2], k), searchsorted([0, 1, 1, 2], k, "right", int64)
        searchsorted(F([[0, 1, 5], [2, 2, 2]]), kk), searchsorted(k[1:3], k, side="right")
    """,
    )


def loose_arguments(tf, tmp):
    """Which of the forms that programs write by habit or by mistake are accepted."""
    return {
        line: _outcome(tf, line, "static", runs=True)
        for line in _lines("""
        shape(placeholder_with_default(v, 5)), zeros_like(placeholder("float", (1, Dimension(2))))
        placeholder(float32, [-1, 2])
        reshape(m, -1)
        reshape(m, [None, 2])
        reshape(m, [m.shape[1], -1]), reshape(m, m.shape), reshape(m, (shape(m)[1], m.shape[0]))
        reshape(m, [12 / 2, 2])
        reshape(m, [size(m) / 2, 2])
        fill(3, 1)
        tile(v, 2)
        zeros([2.0]), zeros(m.shape[1]), ones((m.shape[0], 1), "int32"), zeros(np.int64(2)), ones([1], np.float64)
        zeros([2.5])
        zeros(F([2], np.int64)), zeros([F(2, np.int64), 1])
        ones([1], string)
        concat(1, [m, n])
        concat([m, n], [0])
        concat((np.ones([1, 4]), m), 0), concat([[], v], 0), concat([[1], [2]], -1)
        stack(m, 1)
        stack((np.ones([5]), v)), stack([m.shape[0], k[0]])
        split(m, (1, 2)), split(m, np.array([2, 1]))
        split(m, m.shape[0])
        transpose(m, (1, 0)), transpose([[1, 2]]), transpose(m, np.array([1, 0]))
        transpose(m, [-1, 0])
        squeeze(col, [1, -1]), squeeze(col, []), squeeze([[1]])
        where(k > 0, 1, 0)
        where([True, False], [1, 2], [3, 4]), where(rows[0], 1.0, a)
        one_hot(v, 2)
        one_hot(k, 3.0)
        one_hot([[1], [0]], m.shape[0]), one_hot(k, 2, 1, dtype=int32), one_hot(k, np.int64(2), 1.0, 0.0, -1)
        one_hot(k, 2, 1, 0, dtype=float32)
        sequence_mask(v * 4, 3), sequence_mask(k, m.shape[0])
        pad(v, ((1, 0),)), pad(v, np.array([[0, 1]])), pad(a, zeros([0, 2], int32)), pad(v, [[1, 1]], constant_values=0.0)
        eye(np.int64(2)), eye(1, batch_shape=(2, 1))
        eye(2.0)
        eye(-1)
        gather([1, 2, 3], 1), gather(np.eye(2), [1]), gather([a, a], k[1]), gather(m, 0, axis=np.int64(1))
        gather(m, [])
        boolean_mask([1, 2, 3], [True, False, True]), boolean_mask(m, k[:3])
        v[True]
        v[2**40:], v[: 2**63 - 1]
        v[F([1])]
    """)
    }


def bad_shapes(tf, tmp):
    return _failures(
        tf,
        """
        placeholder_with_default(v, [2])
        ensure_shape(m, [3, 5])
        ensure_shape(m, [3])
        reshape(m, [5, -1])
        reshape(m, [5, 2])
        reshape(m, [-1, -1])
        reshape(m, F([-2, 6]))
        reshape(m, [[3, 4]])
        reshape(m, [3.0, 4.0])
        expand_dims(m, 3)
        expand_dims(m)
        squeeze(m, 0)
        squeeze(col, 2)
        squeeze(col, 1, squeeze_dims=1)
        bitcast(v, float64)
        fill([-1], 1)
        fill(F([2, -1]), 1)
        fill([2], v)
        zeros([None, 2])
        zeros([-2])
        concat([m, q], 0)
        concat([m, v], 0)
        concat([m, n], 2)
        concat([a, a], 0)
        concat([v, k], 0)
        concat([], 0)
        stack([m, q])
        stack([m, n], 3)
        stack([a, k[0]])
        unstack(m, 2)
        unstack(m, 3, axis=2)
        split(m, 2)
        split(m, [1, 1])
        split(m, [-1, -1])
        split(m, F([4, -1]))
        split(m, 2, 2)
        split(m, F(3))
        transpose(x, [1, 0])
        transpose(m, [0, 0])
        transpose(m, F([0, 2]))
        matrix_transpose(v)
        tile(m, [2])
        tile(v, F([-1]))
        broadcast_to(m, [3, 5])
        broadcast_dynamic_shape([2], [3])
        pad(m, [[1, 1]])
        pad(v, F([[-1, 0]]))
        pad(v, [[5, 0]], "REFLECT")
        pad(v, [[0, 6]], "SYMMETRIC")
        pad(v, [[0, 1]], "WRAP")
        where(rows, v, v)
        where(mask, m, q)
        where(mask, m)
        where_v2(rows, m, n)
        one_hot(k, F(-1))
        one_hot(k, 2, 1.0, 0)
        one_hot(k, 2, axis=-2)
        diag(a)
        diag_part(m)
        diag_part(x)
        matrix_diag_part(v)
        matrix_set_diag(m, v)
        matrix_band_part(m, 4, 0)
        matrix_band_part(v, 0, 0)
        space_to_depth(image, 3)
        depth_to_space(image, 3)
        space_to_batch_nd(x, [2], [[0, 0]])
        batch_to_space_nd(x, [3], [[0, 0]])
        batch_to_space_nd(x, [2], [[4, 4]])
        unique(m)
        setdiff1d(kk, k)
        dynamic_partition(v, k, 3)
        dynamic_stitch([k], [v])
        dynamic_stitch([0, 1], [v, m[0]])
        scatter_nd(kk, v, [3, 3])
        searchsorted(m, v)
    """,
    )


def bad_indices(tf, tmp):
    return _failures(
        tf,
        """
        v[5]
        v[F(-6)]
        m[0, 0, 0]
        a[0]
        v[::0]
        x[..., 0, ...]
        v[1.0]
        v[a]
        none[0]
        slice(v, [3], [3])
        slice(v, F([-1]), [1])
        slice(v, [6], [-1])
        slice(m, [0], [1])
        slice(v, [0], F([-2]))
        gather(m, [3])
        gather(v, k - 1)
        gather(none, k)
        gather(a, 0)
        gather(m, k, axis=2)
        gather(v, v)
        gather_nd(m, [[0, 4]])
        gather_nd(m, kk - 1)
        gather_nd(m, [[0, 0, 0]])
        scatter_nd(kk, v[:2], [2, 3])
        tensor_scatter_update(m, [[3, 0]], [1.0])
        dynamic_partition(k, k, 2)
        dynamic_stitch([k - 1], [k])
        invert_permutation(k)
        invert_permutation(F([0, 2]))
        reverse(m, [0, -2])
        reverse(m, [2])
        reverse_sequence(m, [5, 0, 0], 1)
        reverse_sequence(m, k, 1)
        reverse_sequence(m, [1, 1, 1], 0)
        roll(m, 1, 2)
        roll(m, [1, 1], 0)
        boolean_mask(m, rows[0])
    """,
    )


def node_names(tf, tmp):
    def made(expression):
        with tf.Graph().as_default() as graph:
            eval(expression, {}, _Scope(tf, "batch"))
            return " ".join(f"{op.name}={op.type}" for op in graph.get_operations())

    return {
        line: made(line)
        for line in _lines("""
        placeholder(float32), placeholder_with_default(1, []), identity(1), stop_gradient(a)
        shape(m), shape(a), size(m), size(a), rank(m), shape([1, 2])
        zeros([2]), zeros([1000]), ones([F(1), 2]), ones(shape(m)), fill([1], 2)
        zeros_like(m), zeros_like(a), zeros_like(m, int32), ones_like(m), ones_like(a, name="one")
        reshape(m, [shape(m)[0], -1]), expand_dims(m, 0), squeeze(col), tile(v, [2])
        transpose(m), transpose(m, [1, 0]), matrix_transpose(m)
        concat([m, [[1, 2, 3, 4]]], 0), concat([m], 0), stack([a, 1]), stack([v, v], 1), stack([1, 2])
        convert_to_tensor([[a, 1], [2, 3]]), unstack(m, axis=1), split(m, 2, 1), split(m, [1, 3], 1)
        m[0], m[1:, None], m[F(1)], slice(v, [0], [1]), strided_slice(v, [0], [1])
        pad(v, [[1, 1]]), pad(v, [[1, 1]], constant_values=1), pad(v, [[1, 1]], "REFLECT"), reverse(v, [0])
        gather(m, [0]), gather_nd(m, kk), where(rows), where(mask, m, m), boolean_mask(m, rows)
        one_hot(k, 3), one_hot(k, 3, 1, 0), sequence_mask(k, 3), sequence_mask(k), eye(2), eye(2, 3)
        unique(k), setdiff1d(k, k), dynamic_stitch([k], [k]), space_to_batch(image, [[0, 0], [0, 0]], 2)
    """)
    }


def static_values(tf, tmp):
    def known(expression):
        return tf.get_static_value(eval(expression, {}, _Scope(tf, "static")))

    return {
        line: known(line)
        for line in _lines("""
        Shape(input=m)
        Rank(input=m)
        stack([size(m), 2])
        concat([shape(m), [1]], 0)
        fill([2], 3)
        placeholder_with_default(1, [])
        identity(1)
        shape(m)[0]
        reshape([1, 2], [2, 1])
    """)
    }


def second_derivatives(tf, tmp):
    def curvature(expression):
        with tf.Graph().as_default():
            scope = _Scope(tf, "batch")
            (slope,) = tf.gradients(eval(expression, {}, scope) ** 3, scope["m"])
            return run(tf, tf.convert_to_tensor(tf.gradients(tf.square(slope), scope["m"])[0]))

    return {
        line: curvature(line)
        for line in _lines("""
        concat([m[::-2], tile(m[:1], [2, 1])], 1)
        pad(slice(m, [1, 0], [2, 3]), [[1, 0], [1, 2]], "REFLECT")
        gather(where(rows, m, 2 * m), k, axis=1)
        gather_nd(stack(unstack(m, axis=1)), kk)
        boolean_mask(m, mask)
    """)
    }


def broadcast_static_shapes(tf, tmp):
    pairs = [([2, 1], [3]), ([None, 1], [1, None]), ([None], [3]), (None, [1]), ([], [None])]
    shapes = [str(tf.broadcast_static_shape(tf.TensorShape(a), tf.TensorShape(b))) for a, b in pairs]
    return shapes, raised(tf, lambda: tf.broadcast_static_shape(tf.TensorShape([2]), tf.TensorShape([3])))


def missing_feed_names_the_placeholder(tf, tmp):
    x = tf.placeholder(tf.float32, [None, 2], name="pixels")
    return run_raises(tf, tf.shape(x), "You must feed a value for placeholder tensor 'pixels'")


def variables_as_operands(tf, tmp):
    ref, resource = tf.Variable(arr(3, 2), name="ref"), tf.Variable(arr(3, 2, seed=1), use_resource=True)
    ys = [tf.gather(ref, [2]), tf.gather(resource, [2]), tf.stack([ref, resource]), tf.concat([ref, resource], 1)]
    with session(tf) as sess:
        return names(ys[2:]), [y.op.type for y in ys[:1]], sess.run(ys + [tf.zeros_like(ref), tf.shape(resource)])
