"""Going on with a model from a file: partitioned variables, loops without gradients, other shapes, and frozen graphs.

To write the files again, run `python -m cases.imported_models` in TensorFlow 1.14.
"""

import hashlib

import numpy as np

from kit import arr, fixture, names, raised, session

_PARTITIONED, _LOOPS = (fixture(__file__, name) for name in ("partitioned/model", "loops.meta"))


def _write_partitioned(tf):
    tf.set_random_seed(1)

    def partitioned(name, axis, **options):
        partitioner, initializer = tf.fixed_size_partitioner(2, axis), tf.random_uniform_initializer()
        return tf.get_variable(name, [5, 3], initializer=initializer, partitioner=partitioner, **options)

    partitioned("rows", 0)
    partitioned("columns", 1, use_resource=True)
    tf.get_variable("whole", initializer=arr(2))
    with session(tf) as sess:
        tf.train.Saver().save(sess, _PARTITIONED, write_state=False)


def _write_loops(tf):
    x = tf.placeholder(tf.float32, [], "x")

    def loop(start, back_prop):
        return tf.while_loop(lambda y: y < 20, lambda y: y * x, [start], back_prop=back_prop)

    tf.add(x, loop(x, True), "with")
    tf.add(x, loop(x, False), "without")
    tf.add(x, tf.cond(x > 0, lambda: loop(x, False), lambda: x), "in_branch")
    tf.train.export_meta_graph(_LOOPS)


def _digests(prefix):
    digests = []
    for suffix in ".index", ".data-00000-of-00001":
        with open(prefix + suffix, "rb") as f:
            digests.append(hashlib.sha256(f.read()).hexdigest())
    return digests


def _parts(tf, name):
    return [v for v in tf.global_variables() if name + "/part_" in v.name]


def a_new_saver_takes_parts_for_slices(tf, tmp):
    tf.train.import_meta_graph(_PARTITIONED + ".meta")
    saver = tf.train.Saver()
    with tf.Session() as sess:
        saver.restore(sess, _PARTITIONED)
        out = [names(tf.global_variables()), sess.run(tf.global_variables()), _digests(saver.save(sess, "./again"))]
        renamed = tf.train.Saver({"other": _parts(tf, "rows"), "piece": _parts(tf, "columns")[0]})
        out.append(tf.train.list_variables(renamed.save(sess, "./renamed")))
    for wrong in tf.global_variables()[-2:], _parts(tf, "rows") + _parts(tf, "columns"):
        out.append(raised(tf, lambda: tf.train.Saver({"mixed": wrong})))
    return out


def parts_keep_their_places_through_scopes_and_exports(tf, tmp):
    tf.train.import_meta_graph(_PARTITIONED + ".meta", import_scope="outer")
    out = []
    for scope in None, "outer":
        meta = tf.train.export_meta_graph(export_scope=scope, collection_list=["variables"])
        with tf.Graph().as_default():
            tf.train.import_meta_graph(meta)
            with session(tf) as sess:
                out.append(tf.train.list_variables(tf.train.Saver().save(sess, "./m")))
    return out


def the_slots_of_parts_are_slices_too(tf, tmp):
    tf.train.import_meta_graph(_PARTITIONED + ".meta")
    tf.train.AdamOptimizer().minimize(sum(tf.reduce_sum(v) for v in tf.global_variables()))
    with session(tf) as sess:
        return tf.train.list_variables(tf.train.Saver().save(sess, "./m"))


def parts_start_from_a_checkpoint(tf, tmp):
    tf.train.import_meta_graph(_PARTITIONED + ".meta")
    tf.train.init_from_checkpoint(_PARTITIONED, {"columns": _parts(tf, "rows"), "rows": _parts(tf, "columns")})
    with session(tf) as sess:
        return sess.run(tf.global_variables())


def a_loop_keeps_back_prop_false(tf, tmp):
    out = []
    for scope in "", "inner":
        with tf.Graph().as_default() as graph, tf.Session() as sess:
            tf.train.import_meta_graph(_LOOPS, import_scope=scope or None)
            names = [(scope and scope + "/") + name + ":0" for name in ("x", "with", "without", "in_branch")]
            x, *ys = map(graph.get_tensor_by_name, names)
            out.append(sess.run([[y] + tf.gradients(y, x) for y in ys], {x: 3}))
    return out


def a_resource_variable_takes_the_saved_shape(tf, tmp):
    with tf.Graph().as_default():
        tf.Variable(arr(4, 2), name="table")
        tf.Variable(arr(3), name="bias")
        with session(tf) as sess:
            tf.train.Saver().save(sess, "./m")
    table = tf.Variable(tf.zeros([3, 2]), name="table", use_resource=True)
    bias = tf.Variable(tf.zeros([1, 1]), name="bias", use_resource=True)
    ids = tf.placeholder(tf.int32, [None])
    fetches, saver = [table, bias, tf.gather(table, ids), tf.reduce_sum(table * 2, 1), bias + 1], tf.train.Saver()
    with session(tf) as sess:
        before = sess.run(fetches, {ids: [2]})
        saver.restore(sess, "./m")
        return before, sess.run(fetches, {ids: [3]}), tf.train.list_variables(saver.save(sess, "./again"))


def frozen_and_pruned_graphs_have_no_versions(tf, tmp):
    x = tf.placeholder(tf.float32, [], "x")
    tf.multiply(x, tf.Variable(2.0), "y")
    with session(tf) as sess:
        frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])
        part = tf.graph_util.extract_sub_graph(sess.graph_def, ["y"])
    out = [part.versions.producer]
    for graph_def in frozen, tf.graph_util.remove_training_nodes(frozen):
        with tf.Graph().as_default(), tf.Session() as sess:
            tf.import_graph_def(graph_def, name="")
            value = sess.run("y:0", {"x:0": np.float32([1, 2])})
        out.append([[field.name for field, _ in graph_def.ListFields()], value])
    return out


if __name__ == "__main__":
    import tensorflow

    for write in _write_partitioned, _write_loops:
        with tensorflow.Graph().as_default():
            write(tensorflow)
