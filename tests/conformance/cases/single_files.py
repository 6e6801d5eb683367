"""V1 checkpoints: the bytes of their files, their shards, their ops, and each way to read them."""

import hashlib
import os

import numpy as np

from kit import arr, raised, run, run_raises, session, submodule


def _digest(path):
    with open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()


def _saver(tf, **options):
    return tf.train.Saver(write_version=tf.train.SaverDef.V1, **options)


def _table(tf, count, axis=0, initializer=None):
    return tf.get_variable("table", [7, 4], initializer=initializer, partitioner=tf.fixed_size_partitioner(count, axis))


def every_dtype_has_the_same_bytes(tf, tmp):
    kinds = ["float16", "float32", "float64", "int8", "int16", "int32", "int64", "bool"]
    values = {kind: (arr(3, 2) * 50).astype(kind) for kind in kinds}
    values.update(uint8=np.uint8([0, 255]), scalar=np.float32(2), empty=np.zeros((0, 3), np.float32))
    values.update(words=np.array([[b"", b"\xff" * 200], [b"a\0", b"bc"]], object))
    large = {"large%d" % size: arr(size) for size in (40000, 50000, 70000, 300001)}
    for name, value in dict(values, **large).items():
        tf.Variable(value, name=name)
    with session(tf) as sess:
        saver = _saver(tf)
        saver.restore(sess, saver.save(sess, "./m"))
        restored = sess.run({v.op.name: v for v in tf.global_variables() if v.op.name in values})
    reader = tf.train.NewCheckpointReader("./m")
    same = [np.array_equal(reader.get_tensor(name), large[name]) for name in sorted(large)]
    return [_digest("m"), sorted(os.listdir(".")), restored, same, tf.train.list_variables(".")]


def complex_numbers_have_the_same_bytes(tf, tmp):
    variables = [tf.Variable((arr(3) + 1j * arr(3, seed=1)).astype(kind)) for kind in ("complex64", "complex128")]
    with session(tf) as sess:
        _saver(tf).restore(sess, _saver(tf).save(sess, "./m"))
        return [_digest("m"), [[x.real, x.imag] for x in sess.run(variables)]]


def shards_are_known_by_a_pattern(tf, tmp):
    for i in range(3):
        with tf.device("/job:localhost" if i % 2 else ""):
            tf.Variable(arr(i + 1), name="v%d" % i)
    saver = _saver(tf, sharded=True, max_to_keep=2)
    with session(tf) as sess:
        paths = [saver.save(sess, "./m", global_step=step) for step in range(3)]
    with tf.Session() as sess:
        tf.train.import_meta_graph("m-2.meta", import_scope="again").restore(sess, tf.train.latest_checkpoint("."))
        values = sess.run(["again/v%d:0" % i for i in range(3)])
    return [paths, sorted(os.listdir(".")), values, tf.train.list_variables("./m-1-*"), _digest("m-2-00001-of-00002")]


def parts_are_restored_into_other_parts(tf, tmp):
    _table(tf, 3, initializer=tf.constant(arr(7, 4)))
    with session(tf) as sess:
        _saver(tf).save(sess, "./m")
    with tf.Graph().as_default():
        table, whole = _table(tf, 2, 1), tf.Variable(arr(7, 4, seed=1))
        resource = tf.Variable(arr(7, 4, seed=2), use_resource=True)
        with tf.Session() as sess:
            for target in table, whole, resource:
                tf.train.Saver({"table": target}).restore(sess, "./m")
            return [_digest("m"), sess.run([table.as_tensor(), whole, resource])]


def initializers_and_slim_read_one(tf, tmp):
    tf.Variable(arr(2, 3), name="net/w")
    with session(tf) as sess:
        _saver(tf).save(sess, "./net.ckpt")
    started, assigned = tf.get_variable("mine/w", [2, 3]), tf.get_variable("other", [2, 3])
    tf.train.init_from_checkpoint("./net.ckpt", {"net/": "mine/"})
    with session(tf) as sess:
        sess.run(*tf.contrib.slim.assign_from_checkpoint("./net.ckpt", {"net/w": assigned}))
        return sess.run([started, assigned])


def ops(tf, tmp):
    io = submodule(tf, "python.ops.gen_io_ops")
    run(tf, io.save("./a", ["x", "n"], [tf.constant(arr(4, 3)), tf.constant(5)]))
    run(tf, io.save_slices("./b", ["x"], ["4 3 1,2:-"], [tf.constant(arr(2, 3))]))
    reads = [
        io.restore("./a", "n", tf.int32),
        io.restore_slice("./a", "x", "4 3 1,2:0,1", tf.float32),
        io.restore_slice("./b", "x", "4 3 2,1:-", tf.float32),
    ]
    failures = [
        run_raises(tf, io.restore("./a", "absent", tf.int32), "absent"),
        run_raises(tf, io.restore("./a", "x", tf.int32)),
        run_raises(tf, io.restore("./nothing", "x", tf.int32), "nothing"),
        run_raises(tf, io.restore_slice("./a", "x", "5 3 1,2:-", tf.float32)),
    ]
    return [_digest("a"), _digest("b"), run(tf, reads), str(reads[1].shape), failures]


def another_kind_of_file_is_refused(tf, tmp):
    with open("weights.tar", "wb") as file:
        file.write(b"not a table" * 10)
    return raised(tf, lambda: tf.train.NewCheckpointReader("./weights.tar"), "weights.tar")
