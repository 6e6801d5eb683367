"""graph_editor, the tools that prepare a graph for serving, and functions that are called in Python."""
import numpy as np
from kit import arr, f32, fed, names, raised, run, session, submodule, tolerance, with_grads


def _chain(tf):
    x = fed(tf, arr(3), name="x")
    with tf.name_scope("block"):
        a = tf.sin(x, "a")
        b = tf.multiply(a, x, "b")
    return submodule(tf, "contrib.graph_editor"), x, a, b, tf.add(b, a, "y")


def selections(tf, tmp):
    ge, x, a, b, y = _chain(tf)
    graph = x.graph
    view = ge.sgv_scope("block", graph)
    found = [
        ge.get_forward_walk_ops([a.op], inclusive=False), ge.get_backward_walk_ops(y, stop_at_ts=[a]),
        ge.get_walks_intersection_ops([a], [b]), ge.select_ops("block/.*", y.op, graph=graph),
        ge.filter_ts_from_regex(graph, "/[ab]:"), ge.get_within_boundary_ops(graph, [x.op], [a.op, b.op]),
    ]
    return [[sorted(names(each)) for each in found], names(view.inputs), names(view.outputs), names(view.consumers())]


def rerouting(tf, tmp):
    ge, x, a, b, y = _chain(tf)
    rounded, other = tf.round(a), tf.negative(b, "other")
    changed = ge.reroute_ts([rounded], [a], cannot_modify=[rounded.op])
    ge.swap_ts([b], [x], can_modify=[other.op])
    last = tf.square(tf.abs(y, "skipped"))
    _, detached = ge.bypass(last.op.inputs[0].op)
    ge.add_control_inputs(last.op, [other.op])
    wrong = raised(tf, lambda: ge.reroute_ts([tf.zeros([2])], [a]))
    return [changed, names(detached), names(last.op.control_inputs), wrong, run(tf, [y, other, last])]


def copies(tf, tmp):
    ge, x, a, b, y = _chain(tf)
    view, info = ge.copy_with_input_replacements(ge.sgv(a.op, b.op), {x: x * 2}, dst_scope="copy")
    looped = tf.while_loop(lambda i, h: i < 3, lambda i, h: (i + 1, tf.cos(h) * b), [0, y])[1]
    replaced = ge.graph_replace({"y": y, "looped": looped}, {a: a + 1})
    elsewhere, _ = ge.copy(ge.sgv(b.op, y.op), tf.Graph())
    made = [sorted(names(view.ops)), sorted(names(elsewhere.ops))]
    return [made, run(tf, replaced), with_grads(tf, info.transformed(b), [x])]


def gradients_from_a_recomputed_copy(tf, tmp):
    ge, x, a, b, y = _chain(tf)
    _, info = ge.copy_with_input_replacements(ge.sgv([b.op, y.op]), {})
    held = tf.stop_gradient(a)
    ge.reroute_ts([held], [a], can_modify=info._transformed_ops.values())
    by_a, by_x = tf.gradients(info._transformed_ops[y.op].outputs[0], [held, x])
    return run(tf, [by_x + tf.gradients(a, x, by_a)[0], tf.gradients(y, x)[0]])


@tolerance(1e-4, 1e-5)
def freezing_and_folding(tf, tmp):
    with tf.Graph().as_default() as graph:
        x = tf.identity(tf.placeholder(tf.float32, [1, 3, 3, 2], "raw"), "x")
        h = tf.nn.conv2d(x, tf.Variable(arr(2, 2, 2, 3), name="kernel"), [1] * 4, "SAME")
        statistics = [tf.Variable(arr(3, seed=k) + 2, use_resource=False) for k in range(4)]
        tf.nn.relu(tf.nn.fused_batch_norm(h, *statistics, is_training=False)[0], "y")
        with session(tf) as sess:
            checkpoint = tf.train.Saver().save(sess, tmp + "/model")
    path = tf.train.write_graph(graph, tmp, "graph.pbtxt")
    with tf.Graph().as_default():
        freeze = submodule(tf, "python.tools.freeze_graph").freeze_graph
        frozen = freeze(path, "", False, checkpoint, "y", "", "", tmp + "/frozen.pb", True, "")
    optimize = submodule(tf, "python.tools.optimize_for_inference_lib").optimize_for_inference
    folded = optimize(frozen, ["x"], ["y"], tf.float32.as_datatype_enum)
    results = [tf.import_graph_def(each, {"x:0": fed(tf, arr(1, 3, 3, 2))}, ["y:0"]) for each in (frozen, folded)]
    return [sorted(node.op for node in folded.node), run(tf, results)]


def py_function_has_values_and_gradients(tf, tmp):
    def compute(x, word):
        factor = len(word.numpy()) if tf.reduce_sum(x) > 0 else -1
        return tf.sin(x) * factor, [word.numpy().upper()], int(np.sum(x.numpy() > 0))

    x = fed(tf, f32([1, -0.5, 2]))
    y, word, count = tf.py_function(compute, [x, "abc"], [tf.float32, tf.string, tf.int64])
    alone = tf.py_function(lambda x: compute(x, tf.constant("ab"))[0], [x], tf.float32)
    return run(tf, [y, word, count, tf.gradients(alone * alone, x)])
