"""What few programs ask of a Session: a frame that is no loop, a handle's bytes, the graph that ran, a warning."""

import warnings

from kit import fed, run, submodule


def a_frame_without_a_loop_runs_once(tf, tmp):
    entered = [tf.raw_ops.Enter(data=fed(tf, x), frame_name="frame") for x in ([1, 2], 5)]
    return run(tf, tf.raw_ops.Exit(data=entered[0] * entered[1]) + 1)


def a_fetched_handle_names_its_variable(tf, tmp):
    data = run(tf, tf.Variable(1.0, name="weight", use_resource=True).handle).tobytes()
    message = submodule(tf, "core.framework.resource_handle_pb2").ResourceHandleProto.FromString(data)
    return message.name, message.container, message.device


def partition_graphs_hold_the_ops_that_ran(tf, tmp):
    x, metadata = tf.placeholder(tf.float32), tf.RunMetadata()
    wanted, _ = tf.exp(x, name="wanted"), tf.sin(x, name="other")
    with tf.Session() as sess:
        sess.run(wanted, {x: 1}, tf.RunOptions(output_partition_graphs=True), metadata)
    return [sorted({node.name for node in graph.node} & {"wanted", "other"}) for graph in metadata.partition_graphs]


def a_second_interactive_session_warns(tf, tmp):
    first = tf.InteractiveSession()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tf.InteractiveSession().close()
    first.close()
    return [str(warning.message).partition(".")[0] for warning in caught]
