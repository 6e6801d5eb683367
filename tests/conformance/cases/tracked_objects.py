"""`tf.train.Checkpoint` and its manager.

To write the files again, run `python -m cases.tracked_objects` in TensorFlow 1.14.
"""

import os
from pathlib import Path

import numpy as np

from kit import arr, fixture, raised, session

_SAVED = fixture(__file__, "objects/ckpt")


def _keys(tf, path):
    return [name for name, _ in tf.train.list_variables(path)]


def _model(tf, start=0.0):
    """A Checkpoint of each kind of object, and the op that trains them."""
    layers, fill = tf.keras.layers, tf.constant_initializer(start)

    class Net(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.blocks = [layers.Dense(2, kernel_initializer=fill), {"norm": layers.BatchNormalization()}]
            self.sizes, self.ignored = [[1, 2]], (tf.Variable(1.0, trainable=False),)
            self.gain = self.add_weight("scale/all", [], initializer=fill)

        def call(self, x):
            return self.blocks[1]["norm"](self.blocks[0](x)) * self.gain

    def inner():
        return tf.get_variable("deep/w", [], initializer=fill)

    def outer():
        return tf.make_template("inner", inner)() + tf.get_variable("v", [], initializer=fill)

    x, sequence = tf.constant(arr(2, 3)), tf.constant(arr(2, 4, 3))
    source = layers.Input([3])
    cells = tf.nn.rnn_cell
    made = {
        "net": Net(),
        "stack": tf.keras.Sequential([layers.Dense(2, input_shape=[3]), layers.Dropout(0.1), layers.Dense(1)]),
        "late": tf.keras.Sequential([layers.Activation("relu"), layers.Dense(1)]),
        "graph": tf.keras.Model(source, layers.Add()([layers.Dense(1)(source), layers.Dense(1)(source)])),
        "old": tf.layers.Dense(2, kernel_initializer=fill),
    }
    outputs = [layer(x) for layer in made.values()]
    made.update(rnn=layers.Bidirectional(layers.GRU(1)), template=tf.make_template("outer", outer))
    made["cell"] = cells.MultiRNNCell([cells.DropoutWrapper(cells.GRUCell(2)), cells.LSTMCell(1)])
    made["rnn"].build(sequence.shape)
    outputs += [made["template"](), made["cell"](x, made["cell"].zero_state(2, tf.float32))[0]]
    optimizer, step = tf.train.AdamOptimizer(), tf.train.get_or_create_global_step()
    trained = made["net"].trainable_weights + made["template"].trainable_variables
    train = optimizer.minimize(tf.add_n([tf.reduce_sum(y) for y in outputs]), step, trained)
    return tf.train.Checkpoint(optimizer=optimizer, step=step, **made), train


def _held(tf, checkpoint):
    return {v.op.name: v for v in tf.contrib.checkpoint.list_objects(checkpoint) if isinstance(v, tf.Variable)}


def keys_and_links_of_each_kind_of_object(tf, tmp):
    checkpoint, _ = _model(tf)
    with session(tf):
        path = checkpoint.save("deep/er/ckpt")
    nodes = tf.contrib.checkpoint.object_metadata(path).nodes
    names = sorted((x.checkpoint_key, x.name, x.full_name) for node in nodes for x in node.attributes)
    return [path, _keys(tf, path), names, Path("deep/er/checkpoint").read_text()]


def tensorflows_file_is_restored(tf, tmp):
    checkpoint, _ = _model(tf)
    status = checkpoint.restore(_SAVED + "-1").assert_consumed()
    with tf.Session() as sess:
        status.run_restore_ops(sess)
        return sess.run(_held(tf, checkpoint))


def a_saver_reads_one_by_names(tf, tmp):
    checkpoint, _ = _model(tf)
    held = _held(tf, checkpoint)
    with tf.Session() as sess:
        tf.train.Saver(list(held.values())).restore(sess, _SAVED + "-1")
        stranger = tf.train.Saver([tf.Variable(1.0, name="stranger")])
        return [sess.run(held), raised(tf, lambda: stranger.restore(sess, _SAVED + "-1"), "stranger")]


def _pair(tf, value):
    with tf.Graph().as_default():
        a, optimizer = tf.Variable(value), tf.train.MomentumOptimizer(0.5, 0.5)
        train = optimizer.minimize(a * a)
        inner = tf.train.Checkpoint(b=tf.Variable([value, 2.0], use_resource=True))
        with session(tf) as sess:
            sess.run(train)
            return tf.train.Checkpoint(a=a, inner=inner, optimizer=optimizer).save("./v%d" % value, sess)


def objects_made_later_are_restored(tf, tmp):
    root = tf.train.Checkpoint()
    status = root.restore(_pair(tf, 3.0))
    found = [raised(tf, status.assert_consumed), raised(tf, status.assert_existing_objects_matched)]
    root.inner, root.optimizer, root.a = tf.train.Checkpoint(), tf.train.MomentumOptimizer(1.0, 1.0), tf.Variable(0.0)
    root.inner.b = tf.Variable([0.0, 0.0])
    found.append(raised(tf, status.assert_consumed))
    root.optimizer.minimize(root.a)
    found.append(raised(tf, status.assert_consumed))
    root.extra = tf.Variable(9.0)
    found += [raised(tf, status.assert_existing_objects_matched), raised(tf, status.assert_nontrivial_match)]
    tf.get_default_graph().finalize()
    with tf.Session() as sess:
        status.initialize_or_restore(sess)
        slot = root.optimizer.get_slot(root.a, "momentum")
        return [found, sess.run([root.a, root.inner.b, slot, root.extra, root.save_counter])]


def the_latest_restore_has_a_late_object(tf, tmp):
    root = tf.train.Checkpoint(inner=tf.train.Checkpoint())
    statuses = [root.restore(_pair(tf, value)) for value in (3.0, 4.0)]
    root.inner.b = tf.Variable([0.0, 0.0])
    with tf.Session() as sess:
        for status in reversed(statuses):
            status.run_restore_ops(sess)
        return sess.run(root.inner.b)


def no_checkpoint_and_a_savers(tf, tmp):
    root = tf.train.Checkpoint(v=tf.Variable(1.0, name="named"))
    status = root.restore(None)
    with tf.Session() as sess:
        status.initialize_or_restore()
        path = tf.train.Saver().save(sess, "./m")
        sess.run(root.v.assign(5.0))
        root.restore(path).run_restore_ops()
        failures = [status.assert_consumed, status.run_restore_ops, lambda: tf.train.Checkpoint(x=3)]
        failures += [lambda: root.restore("./absent"), lambda: tf.contrib.checkpoint.object_metadata(path)]
        return [sess.run(root.v), [raised(tf, action) for action in failures]]


def saving_and_restoring_again_adds_no_ops(tf, tmp):
    root = tf.train.Checkpoint(v=tf.Variable(1.0))
    with session(tf) as sess:
        root.restore(root.save("./m", sess)).run_restore_ops(sess)
        tf.get_default_graph().finalize()
        count = len(sess.graph.get_operations())
        root.restore(root.save("./m", sess)).run_restore_ops(sess)
        return [len(sess.graph.get_operations()) - count, root.write("./plain", sess), sess.run(root.save_counter)]


def containers_tables_and_python_state(tf, tmp):
    contrib = tf.contrib.checkpoint

    def build(start):
        root = contrib.Checkpointable()
        root.list, root.map = contrib.List([tf.Variable(start)]), contrib.Mapping(k=tf.Variable(start + 1))
        root.names, root.hidden = contrib.UniqueNameTracker(), contrib.NoDependency(tf.Variable(start))
        for _ in range(2):
            root.names.track(tf.Variable(start), "x.y")
        root.table, root.arrays = tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1), contrib.NumpyState()
        return root

    first, second = build(1.0), build(7.0)
    first.arrays.counts = np.arange(3)
    with session(tf) as sess:
        sess.run(first.table.insert(tf.constant(["a"]), tf.constant([4], tf.int64)))
        path = tf.train.Checkpoint(root=first).save("./m")
        arrays, second.arrays = second.arrays, None
        del second.arrays
        later = tf.train.Checkpoint(root=second)
        status = later.restore(path)
        second.arrays = arrays
        counts = arrays.counts
        status.assert_consumed().run_restore_ops()
        values = [second.list[0], second.map["k"], second.hidden, second.table.lookup(tf.constant(["a", "b"]))]
        return [_keys(tf, path), counts, sess.run(values)]


def manager_keeps_the_newest(tf, tmp):
    root = tf.train.Checkpoint(v=tf.Variable(1.0))
    with session(tf):
        manager = tf.train.CheckpointManager(root, "run", max_to_keep=2, checkpoint_name="net")
        found = [manager.latest_checkpoint, manager.save(), manager.save(tf.constant(10)), manager.save()]
        manager = tf.train.CheckpointManager(root, "run", max_to_keep=2)
        found += [manager.latest_checkpoint, manager.checkpoints, manager.save(7), manager.checkpoints]
    listed = [line for line in Path("run/checkpoint").read_text().splitlines() if "timestamp" not in line]
    indexes = sorted(name for name in os.listdir("run") if name.endswith(".index"))
    return [found, listed, indexes, raised(tf, lambda: tf.train.CheckpointManager(root, "run", 0))]


if __name__ == "__main__":
    import tensorflow

    written, update = _model(tensorflow, 0.5)
    with session(tensorflow) as running:
        running.run(update)
        written.save(_SAVED)
    os.remove(os.path.join(os.path.dirname(_SAVED), "checkpoint"))
