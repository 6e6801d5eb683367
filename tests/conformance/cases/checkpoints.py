"""Saver's arguments, the bytes of its files, partitioned variables and the checkpoint utilities."""

import hashlib
import os

import numpy as np

from kit import arr, f32, printed, raised, run, session, submodule


def _digests(folder):
    def digest(name):
        with open(os.path.join(folder, name), "rb") as f:
            return hashlib.sha256(f.read()).hexdigest()

    return {name: digest(name) for name in os.listdir(folder) if not name.endswith(".meta")}


def _text(path):
    with open(path) as f:
        return f.read()


def _three(tf):
    return (
        tf.Variable([1.0, 2.0], name="b"),
        tf.Variable(3, name="a", use_resource=True),
        tf.Variable([4.0], name="c", validate_shape=False),
    )


def _saved(tf, values, prefix="a/m"):
    with tf.Graph().as_default():
        for name, value in values.items():
            tf.Variable(value, name=name)
        with session(tf) as sess:
            return tf.train.Saver().save(sess, prefix, write_meta_graph=False)


def files_of_every_dtype_have_the_same_bytes(tf, tmp):
    values = {
        kind: (arr(3, 2) * 50 + 50).astype(kind)
        for kind in ["float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "bool"]
    }
    values.update(
        scalar=np.float32(2),
        empty=np.zeros((0, 3), np.float32),
        large=arr(300001),
        word=b"ends with zero\0",
        words=np.array([[b"", b"\xff" * 200], [b"a", b"bc"]], object),
        no_words=np.zeros(0, object),
    )
    reader = tf.train.NewCheckpointReader(_saved(tf, values))
    return [_digests("a"), reader.debug_string(), {name: reader.get_tensor(name) for name in values if name != "large"}]


def index_of_many_blocks_has_the_same_bytes(tf, tmp):
    names = [hashlib.sha256(str(i).encode()).hexdigest() * 8 for i in range(1500)] + ["n%d" % i for i in range(40)]
    run(tf, submodule(tf, "python.ops.io_ops").save_v2("a/m", names, [""] * len(names), [tf.constant(7)] * len(names)))
    return [_digests("a"), len(tf.train.list_variables("a/m"))]


def shards_follow_devices(tf, tmp):
    for i in range(5):
        with tf.device("/job:localhost" if i % 2 else ""):
            tf.Variable(arr(i + 1), name="v%d" % i)
    saver = tf.train.Saver(sharded=True)
    with session(tf) as sess:
        saver.save(sess, "./m")
        saver.save(sess, "./m")
    with tf.Session() as sess:
        saver.restore(sess, "m")
        return [_digests("."), sess.run(tf.global_variables())]


def slices_are_written_and_put_together(tf, tmp):
    io_ops, whole = submodule(tf, "python.ops.io_ops"), np.arange(600, dtype=np.float32).reshape(200, 3)
    specs, parts = (
        ["200 3 0,70:-", "200 3 70,130:0,1", "200 3 70,130:1,2", "2 -"],
        [whole[:70], whole[70:, :1], whole[70:, 1:], f32([1, 2])],
    )
    run(tf, io_ops.save_v2("a/m", ["p", "p", "p", "q"], specs, parts))
    pieces = io_ops.restore_v2("a/m", ["p", "p", "q"], ["200 3 68,4:0,2", "", "2 1,1"], [tf.float32] * 3)
    variable = tf.get_variable("p", [200, 3])
    with tf.Session() as sess:
        tf.train.Saver().restore(sess, "a/m")
        return [
            _digests("a"),
            [str(x.shape) for x in pieces],
            sess.run([pieces, variable]),
            tf.train.list_variables("a/m"),
            tf.train.load_variable("a/m", "p"),
        ]


def mistakes_with_the_raw_ops(tf, tmp):
    io_ops = submodule(tf, "python.ops.io_ops")
    save = lambda names, specs, values: run(tf, io_ops.save_v2("a/m", names, specs, values))
    restore = lambda spec, dtype=tf.float32: run(tf, io_ops.restore_v2("a/m", ["p"], [spec], [dtype]))
    return [
        raised(tf, lambda: save(["p", "p"], ["", ""], [1, 2])),
        raised(tf, lambda: save(["p"], ["", ""], [1])),
        raised(tf, lambda: save(["p"], ["4 0,2"], [arr(3)])),
        raised(tf, lambda: save(["p"], ["4 0,2"], [arr(2)])),
        raised(tf, lambda: restore("4 1,2")),
        raised(tf, lambda: restore("5 0,2")),
        raised(tf, lambda: restore("4 0,2", tf.int32)),
    ]


def ops_of_a_saver(tf, tmp):
    out = []
    for options in [
        {},
        {"sharded": True, "max_to_keep": None},
        {"reshape": True, "name": "keeper", "keep_checkpoint_every_n_hours": 2},
    ]:
        with tf.Graph().as_default() as graph:
            _three(tf)
            count, saver = graph.version, tf.train.Saver(**options)
            ops = [(op.name, op.type, [x.name for x in op.inputs], op.device) for op in graph.get_operations()[count:]]
            out += [ops, saver.as_saver_def().SerializeToString()]
    return out


def forms_of_var_list(tf, tmp):
    b, a, c = _three(tf)
    forms = [[b], (a, c), {b, a}, {"x": b, "y/z": a}, [tf.get_default_graph().get_tensor_by_name("b:0")]]
    with session(tf) as sess:
        saved = [tf.train.list_variables(tf.train.Saver(form).save(sess, "a/m")) for form in forms]
    wrong = [[], {}, b, [b, b], {"x": b, "y": b}, [b + 1], {"x": b + 1}, {1: b}, {"x": [b]}]
    return [saved, [raised(tf, lambda: tf.train.Saver(form)) for form in wrong]]


def restore_under_other_names_and_shapes(tf, tmp):
    path = _saved(tf, {"six": arr(2, 3), "word": b"hello"})
    flat, tall = tf.Variable(tf.zeros([6])), tf.Variable(tf.zeros([3, 2]), use_resource=True)
    loose, word = tf.Variable(0.0, validate_shape=False), tf.Variable("")
    with tf.Session() as sess:
        tf.train.Saver({"six": flat}, reshape=True).restore(sess, path)
        tf.train.Saver({"six": tall}, reshape=True).restore(sess, path)
        tf.train.Saver({"six": loose, "word": word}, restore_sequentially=True).restore(sess, path)
        misfit = tf.train.Saver({"six": tf.Variable(tf.zeros([5]))}, reshape=True)
        return [
            sess.run([flat, tall, loose, word]),
            raised(tf, lambda: misfit.restore(sess, path)),
            raised(tf, lambda: tf.train.Saver({"six": word}).restore(sess, path)),
        ]


def arguments_of_save(tf, tmp):
    _, a, _ = _three(tf)
    saver, padded = tf.train.Saver(), tf.train.Saver(pad_step_number=True)
    with session(tf) as sess:
        paths = [
            saver.save(sess, "a/m", a),
            saver.save(sess, "a/m", np.int64(5), meta_graph_suffix="graph"),
            saver.save(sess, "a/n", write_state=False),
            padded.save(sess, "a/m", 7, latest_filename="best", write_meta_graph=False),
        ]
        wrong = [
            lambda: saver.save(sess, "a/checkpoint"),
            lambda: saver.save(sess, "a/m", latest_filename="x/y"),
            lambda: saver.save(None, "a/m"),
            lambda: saver.save(sess, "x/y/m"),
            lambda: saver.save(sess, "a/m", 2.5),
            lambda: saver.restore(sess, "a"),
            lambda: saver.restore(sess, "a/n.index"),
            lambda: saver.restore(sess, "a/n.meta"),
            lambda: saver.restore(sess, "nowhere/m"),
        ]
        return [
            paths,
            sorted(os.listdir("a")),
            _text("a/checkpoint"),
            tf.train.latest_checkpoint("a", "best"),
            [raised(tf, x) for x in wrong],
        ]


def which_checkpoints_are_kept(tf, tmp):
    _three(tf)
    out = []
    options = [
        {"max_to_keep": None},
        {"max_to_keep": 0},
        {"max_to_keep": 2},
        {"max_to_keep": 1, "keep_checkpoint_every_n_hours": 1e-9},
    ]
    with session(tf) as sess:
        for folder, given in zip("abcd", options):
            saver = tf.train.Saver(**given)
            for step in (0, 1, 0, 2):
                saver.save(sess, folder + "/m", step)
            out += [saver.last_checkpoints, sorted(os.listdir(folder)), _text(folder + "/checkpoint")]
        heir = tf.train.Saver(max_to_keep=2)
        heir.recover_last_checkpoints(list(tf.train.get_checkpoint_state("c").all_model_checkpoint_paths))
        heir.save(sess, "c/m", 3)
        tf.train.Saver(save_relative_paths=True).save(sess, os.path.abspath("e/m"))
    return [out, heir.last_checkpoints, sorted(os.listdir("c")), _text("e/checkpoint")]


def deferred_empty_and_rebuilt_savers(tf, tmp):
    empty, deferred = tf.train.Saver(allow_empty=True), tf.train.Saver(defer_build=True)
    with tf.name_scope("outer"):
        b = _three(tf)[0]
        scoped = tf.train.Saver()
    with session(tf) as sess:
        out = [
            empty.save(sess, "./e"),
            empty.restore(sess, None),
            raised(tf, lambda: deferred.save(sess, "a/m")),
            raised(tf, lambda: tf.train.Saver([b], defer_build=True)),
        ]
        deferred.build()
        path = deferred.save(sess, "a/m")
    with tf.Session() as sess:
        tf.train.Saver.from_proto(scoped.to_proto("outer"), "outer").restore(sess, path)
        return [
            out,
            scoped.to_proto("outer").SerializeToString(),
            scoped.to_proto("other"),
            sess.run(b),
            raised(tf, lambda: tf.train.Saver(saver_def=tf.train.SaverDef())),
        ]


def state_file_by_hand(tf, tmp):
    first, second = _saved(tf, {"v": 1}, "a/one"), _saved(tf, {"v": 2}, "a/two")
    tf.train.update_checkpoint_state(
        "a", first, [second], all_model_checkpoint_timestamps=[1.5, 2.5], last_preserved_timestamp=1.0
    )
    out = [
        _text("a/checkpoint"),
        tf.train.load_variable("a", "v:0"),
        len(tf.train.get_checkpoint_mtimes([first, "a/none"])),
    ]
    tf.train.remove_checkpoint(first)
    out += [tf.train.checkpoint_exists(x) for x in (first, second, "a/t*")] + [
        tf.train.latest_checkpoint("a"),
        raised(tf, lambda: tf.train.load_checkpoint("a")),
    ]
    for text in ("", "not a state"):
        with open("a/checkpoint", "w") as f:
            f.write(text)
        out.append(raised(tf, lambda: tf.train.get_checkpoint_state("a")))
    return [
        out,
        raised(tf, lambda: tf.train.NewCheckpointReader("a/none"), "a/none"),
        raised(tf, lambda: tf.train.load_variable(second, "absent"), "absent"),
    ]


def initialisers_read_a_checkpoint(tf, tmp):
    _saved(tf, {"old/w": arr(2), "old/deep/w": arr(3), "single": arr(1), "free": arr(4)})
    with tf.variable_scope("new", initializer=tf.zeros_initializer()):
        tf.get_variable("w", [2]), tf.get_variable("deep/w", [3], use_resource=True)
    tf.get_variable("named", [1]), tf.get_variable("newer", initializer=5.0)
    free = tf.Variable(tf.zeros([4]))
    tf.train.init_from_checkpoint("a", {"old/": "new/", "single": "named", "free": free})
    tf.Variable(free.initialized_value() * 2)
    wrong = [{"absent": free}, {"single": free}, {"single": "nobody"}, {"/": "/"}]
    return [run(tf, tf.global_variables()), [raised(tf, lambda: tf.train.init_from_checkpoint("a", x)) for x in wrong]]


def every_way_of_printing(tf, tmp):
    path = _saved(tf, {"w": f32([[1, 2]]), "w/Adam": f32([[0, 0]]), "word": b"x"})
    show = submodule(tf, "python.tools.inspect_checkpoint").print_tensors_in_checkpoint_file
    return [
        printed(lambda: show(path, *x))
        for x in [("", False), ("", False, True), ("word", False), (None, False, False, "Adam")]
    ]


def iterator_over_new_checkpoints(tf, tmp):
    _saved(tf, {"v": 0}, "a/m-0")
    seen = []
    for path in tf.train.checkpoints_iterator("a", timeout=0):
        seen.append(path)
        _saved(tf, {"v": 0}, "a/m-1")
    return seen


def strings_are_joined(tf, tmp):
    words = tf.placeholder_with_default(["a", "b\0"], [None])
    joined = [
        tf.string_join([words, "x", words], "-"),
        tf.strings.join(["p", "q"]),
        tf.string_join([tf.placeholder_with_default("r", None), "s"]),
    ]
    misfit = tf.string_join([words, ["1", "2", "3"]])
    return [run(tf, joined), [str(x.shape) for x in joined], raised(tf, lambda: run(tf, misfit))]
