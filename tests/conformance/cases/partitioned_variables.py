"""Partitioned variables: their names, first values, sharing, slots and checkpoints."""

import hashlib

import numpy as np

from kit import after, arr, fed, names, raised, run, session, submodule, with_grads


def _table(tf, name="table", count=3, axis=0, **options):
    options.setdefault("initializer", tf.constant(arr(7, 4)))
    return tf.get_variable(name, [7, 4], partitioner=tf.fixed_size_partitioner(count, axis), **options)


def _places(parts):
    return [(v.name, v._save_slice_info.full_name, v._save_slice_info.spec) for v in parts]


def partitioners_count_parts(tf, tmp):
    partitioners = [
        tf.fixed_size_partitioner(5),
        tf.fixed_size_partitioner(100, axis=1),
        tf.variable_axis_size_partitioner(1000),
        tf.variable_axis_size_partitioner(1, axis=1, max_shards=4),
        tf.variable_axis_size_partitioner(999, bytes_per_string_element=3),
        tf.min_max_variable_partitioner(100, min_slice_size=700),
        tf.min_max_variable_partitioner(3, axis=1, min_slice_size=1),
        tf.min_max_variable_partitioner(),
    ]
    cases = [(tf.TensorShape(s), t) for s in ([37, 11], [2, 300, 3]) for t in (tf.float32, tf.int8, tf.string)]
    return [[partitioner(shape=shape, dtype=dtype) for shape, dtype in cases] for partitioner in partitioners]


def parts_have_names_places_and_seeded_values(tf, tmp):
    tf.set_random_seed(1)
    with tf.variable_scope("s", partitioner=tf.fixed_size_partitioner(3), regularizer=tf.nn.l2_loss):
        made = [
            tf.get_variable("glorot", [7, 4]),
            tf.get_variable("unit", [4, 2], initializer=tf.uniform_unit_scaling_initializer(seed=2)),
            tf.get_variable("eye", [4, 5], initializer=tf.initializers.identity(), use_resource=True),
            tf.get_variable("array", [5], initializer=arr(5)),
            tf.get_variable("counts", [2], tf.int32, regularizer=tf.no_regularizer),
        ]
        scalar = tf.get_variable("scalar", [])
    wholes = [tf.convert_to_tensor(v) for v in made]
    losses = tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)
    return [[_places(v) for v in made], names(wholes), scalar.name, len(losses), run(tf, wholes[1:]), made[0].name]


def default_initializer_scales_by_the_whole(tf, tmp):
    return run(tf, _table(tf, initializer=tf.glorot_uniform_initializer(seed=3)).as_tensor())


def sharing(tf, tmp):
    table, _ = _table(tf), tf.get_variable("plain", [7, 4])
    found = [raised(tf, lambda: _table(tf), "table"), raised(tf, lambda: tf.get_variable("table", [7, 4]), "table")]
    with tf.variable_scope("", reuse=True):
        found += [_table(tf) is table, tf.get_variable("table") is table]
        for wrong in {"count": 2}, {"name": "plain"}, {"name": "absent"}:
            found.append(raised(tf, lambda wrong=wrong: _table(tf, **wrong)))
    for counts in [2, 2], [2], [0, 1]:
        found.append(raised(tf, lambda counts=counts: tf.get_variable("w", [4, 4], partitioner=lambda **_: counts)))
    return found


def created_as_a_list(tf, tmp):
    first = tf.create_partitioned_variables([7, 4], [1, 3], tf.constant(arr(7, 4)))
    second = tf.create_partitioned_variables([5], [2], tf.ones_initializer(), name="named")
    return [_places(first + second), run(tf, first + second)]


def assignment_splits_the_value(tf, tmp):
    table = _table(tf, axis=1)
    return after(tf, table.assign_add(tf.constant(arr(7, 4, seed=1))), table.as_tensor())


def lookup_and_product_have_gradients(tf, tmp):
    table = _table(tf)
    rows = [tf.nn.embedding_lookup(table, fed(tf, [6, 0, 3, 3]), strategy) for strategy in ("mod", "div")]
    return with_grads(tf, tf.matmul(tf.concat(rows, 0), table, transpose_b=True), list(table))


def slots_are_saved_as_wholes(tf, tmp):
    inner = _table(tf, "inner_table", 1)
    tf.train.AdamOptimizer().minimize(tf.reduce_sum(_table(tf)) + tf.reduce_sum(_table(tf, "r", use_resource=True)))
    with tf.variable_scope("dnn"):
        tf.train.AdagradOptimizer(0.1).minimize(tf.reduce_sum(inner))
    with session(tf) as sess:
        tf.train.Saver().save(sess, "./m")
    digests = []
    for name in "m.index", "m.data-00000-of-00001":
        with open(name, "rb") as file:
            digests.append(hashlib.sha256(file.read()).hexdigest())
    return [tf.train.list_variables("./m"), digests]


def restored_into_other_parts(tf, tmp):
    with tf.variable_scope("old"):
        saver = tf.train.Saver([_table(tf)])
    with session(tf) as sess:
        saver.save(sess, "./m")
    with tf.Graph().as_default():
        with tf.variable_scope("new"):
            scoped = _table(tf, count=2, initializer=None)
        named, restored, assigned = (_table(tf, name, 3, 1, initializer=None) for name in "abc")
        tf.train.init_from_checkpoint("./m", {"old/": "new/", "old/table": "a"})
        with session(tf) as sess:
            tf.train.Saver({"old/table": restored}).restore(sess, "./m")
            sess.run(*tf.contrib.framework.assign_from_checkpoint("./m", {"old/table": list(assigned)}))
            return sess.run([v.as_tensor() for v in (scoped, named, restored, assigned)])


def saveable_objects_and_builders(tf, tmp):
    base = submodule(tf, "python.training.saver").BaseSaverBuilder
    io_ops = submodule(tf, "python.ops.io_ops")

    class Doubled(base.SaveableObject):
        def __init__(self, variable):
            super().__init__(variable, [base.SaveSpec(variable * 2, "", "doubled")], "doubled")

        def restore(self, tensors, shapes):
            return self.op.assign(tensors[0] + 1)

    class Narrowing(base):
        def restore_op(self, filename, saveable, preferred_shard):
            (spec,) = saveable.specs
            return [tf.cast(io_ops.restore_v2(filename, [spec.name], [""], [tf.float32])[0], spec.dtype.base_dtype)]

    hidden, half = tf.Variable([1.0, 2.0], collections=["local_variables"]), tf.Variable(np.zeros(2, np.float16))
    tf.add_to_collection(tf.GraphKeys.SAVEABLE_OBJECTS, Doubled(hidden))
    with session(tf) as sess:
        saver = tf.train.Saver()
        saver.restore(sess, saver.save(sess, "./m", write_meta_graph=False))
        tf.train.Saver({"doubled": half}, builder=Narrowing()).restore(sess, "./m")
        return [tf.train.list_variables("./m"), sess.run([hidden, half])]
