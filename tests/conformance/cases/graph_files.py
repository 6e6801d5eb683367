"""GraphDef, MetaGraphDef, freezing and SavedModel. The working folder is `tmp`."""

import os

import numpy as np

from kit import arr, f32, names, raised, run, session, submodule


def _wire(message):
    return message.SerializeToString(deterministic=True)


def _outline(graph_def):
    return [(n.name, n.op, list(n.input), n.device) for n in graph_def.node]


def _parse(tf, text):
    from google.protobuf import text_format

    return text_format.Parse(text, tf.GraphDef())


def _small(tf):
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [None, 2], name="x")
        halves = tf.split(x, 2, 1, name="halves")
        with tf.control_dependencies([tf.no_op(name="first")]):
            tf.subtract(halves[0], halves[1], name="y")
    return graph.as_graph_def()


def _model(tf, use_resource=False):
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    w = tf.Variable(arr(2, 3), name="w", use_resource=use_resource)
    return x, w, tf.matmul(x, w, name="y")


def tensor_protos(tf, tmp):
    kinds = [
        "float16",
        "float32",
        "float64",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "bool",
        "complex64",
    ]
    made = [tf.make_tensor_proto(np.array(v).astype(k)) for k in kinds for v in (3, [[1, 0], [5, 7]])]
    made += [tf.make_tensor_proto(v) for v in (-1, 2.5, [], "text", [b"a\0", b""], [2**40])]
    made += [
        tf.make_tensor_proto(0.5, shape=[2, 2]),
        tf.make_tensor_proto([1, 2], tf.int64, [2, 2]),
        tf.make_tensor_proto([1, 2], shape=[2, 1]),
    ]
    readable = [p for p in made if p.dtype not in (tf.uint32, tf.uint64, tf.complex64)]
    return [
        [_wire(p) for p in made],
        [tf.make_ndarray(p) for p in readable],
        raised(tf, lambda: tf.make_tensor_proto(None)),
        raised(tf, lambda: tf.make_tensor_proto([1, 2, 3], shape=[2])),
        raised(tf, lambda: tf.make_tensor_proto([1, 2], shape=[3], verify_shape=True)),
    ]


def nodes_and_their_attrs(tf, tmp):
    x = tf.placeholder(tf.float32, [None, 1, 2], name="x")
    with tf.device("/cpu:0"), tf.control_dependencies([x]):
        c = tf.constant([[1.0, 2.0]], name="c")
    with tf.colocate_with(c):
        y = tf.nn.leaky_relu(tf.squeeze(x, [1]), 0.25)
    tf.unstack(tf.squeeze(y + c), 2)
    graph = tf.get_default_graph()
    return [
        [_wire(n) for n in graph.as_graph_def(add_shapes=True).node],
        _wire(y.op.node_def),
        graph.as_graph_def().versions.producer,
        _wire(x.op.get_attr("shape")),
        tf.make_ndarray(c.op.get_attr("value")),
        [a.name for a in y.op.op_def.input_arg],
        [_wire(tf.TensorShape(s).as_proto()) for s in (None, [], [None, 0, 3])],
        len(tf.Session().graph_def.node),
        str(c.op).split()[:4],
    ]


def imported_names(tf, tmp):
    for name in (None, None, "", "", "net/"):
        tf.import_graph_def(_small(tf), name=name)
    with tf.name_scope("outer"):
        tf.import_graph_def(_small(tf), name="inner")
    return [_outline(tf.get_default_graph().as_graph_def()), tf.no_op(name="y").name]


def input_map_and_return_elements(tf, tmp):
    x, first = tf.constant([[5.0, 3.0]]), tf.constant(0, name="mine")
    found = tf.import_graph_def(_small(tf), {"x": x, "^first": first}, ["y:0", "y", "x:0", "halves:1"])
    (other,) = tf.import_graph_def(_small(tf), {"x:0": [[1.0, 2.0]], "halves:1": tf.constant(10.0)}, ["y:0"])
    return [
        names(found),
        names(found[1].control_inputs),
        found[0].shape.as_list(),
        run(tf, [found[0], other]),
        names(other.op.inputs[0].op.inputs),
        tf.import_graph_def(_small(tf)),
        tf.import_graph_def(_small(tf), return_elements=[]),
    ]


def import_mistakes(tf, tmp):
    good = _small(tf)
    calls = [
        {"return_elements": ["absent"]},
        {"return_elements": ["y:3"]},
        {"return_elements": [3]},
        {"return_elements": ["y:a"]},
        {"input_map": {"absent": tf.constant(1.0)}},
        {"input_map": {"x:1": tf.constant(1.0)}},
        {"input_map": {"x": tf.constant([[1, 2]])}},
        {"input_map": {"x": [[1.0, 2.0]]}, "name": ""},
        {"input_map": [1]},
    ]
    texts = [
        "node {name: 'a' op: 'Unheard'}",
        "node {name: 'a' op: 'NoOp'} node {name: 'a' op: 'NoOp'}",
        "node {name: 'a' op: 'NoOp' input: '^b'}",
        "node {name: 'a' op: 'NoOp' input: '^b'} node {name: 'b' op: 'NoOp' input: '^a'}",
        "node {name: 'a' op: 'Placeholder'}",
        "node {name: 'a' op: 'Placeholder' attr {key: 'dtype' value {i: 1}}}",
        "node {name: 'a b' op: 'NoOp'}",
        "node {name: 'a' op: 'NoOp' attr {key: 'extra' value {i: 1}}}",
        "versions {min_consumer: 1000}",
        "node {name: 'a' op: 'Neg' attr {key: 'T' value {type: DT_FLOAT}}}",
    ]
    return [
        [raised(tf, lambda: tf.import_graph_def(good, **k)) for k in calls],
        raised(tf, lambda: tf.import_graph_def(b"bytes")),
        [raised(tf, lambda: tf.import_graph_def(_parse(tf, text))) for text in texts],
    ]


def old_graph_in_any_order(tf, tmp):
    real = "attr {key: 'T' value {type: DT_FLOAT}}"
    text = """node {name: 'sum' op: 'Sum' input: 'y' input: 'axis' %s}
              node {name: 'y' op: 'Mul' input: 'x' input: 'set' %s attr {key: '_output_shapes' value {list {shape {dim {size: 2}}}}}}
              node {name: 'set' op: 'Assign' input: 'v' input: 'x' %s}
              node {name: 'v' op: 'Variable' attr {key: 'dtype' value {type: DT_FLOAT}} attr {key: 'shape' value {shape {dim {size: 2}}}}}
              node {name: 'x' op: 'Placeholder' attr {key: 'dtype' value {type: DT_FLOAT}} attr {key: 'shape' value {shape {}}}}
              node {name: 'axis' op: 'Const' attr {key: 'dtype' value {type: DT_INT32}} attr {key: 'value' value {tensor {dtype: DT_INT32 tensor_shape {}}}}}
              versions {producer: 9}""" % (real, real, real)
    x, y, total = tf.import_graph_def(_parse(tf, text), return_elements=["x:0", "y:0", "sum:0"])
    return [x.shape.ndims, y.shape.as_list(), total.op.get_attr("keep_dims"), tf.Session().run(total, {x: [1, 2]})]


def import_obeys_devices_colocation_and_gradient_overrides(tf, tmp):
    with tf.Graph().as_default() as source:
        with tf.device("/cpu:0"):
            a = tf.constant([-1.0, 2.0], name="a")
        with tf.colocate_with(a):
            tf.nn.relu(a, name="b")
        tf.no_op(name="c")
    with tf.device("/job:localhost"), tf.get_default_graph().gradient_override_map({"Relu": "Identity"}):
        a, b, c = tf.import_graph_def(source.as_graph_def(), return_elements=["a:0", "b:0", "c"])
    return [a.device, b.device, c.device, b.op.colocation_groups(), run(tf, tf.gradients(b, a))]


def write_graph_in_both_forms(tf, tmp):
    graph_def = _small(tf)
    paths = [
        tf.train.write_graph(graph_def, "new/folder", "g.pbtxt"),
        tf.io.write_graph(graph_def, "new", "g.pb", as_text=False),
    ]
    with open(paths[0]) as text, open(paths[1], "rb") as binary:
        return [
            paths,
            _parse(tf, text.read()) == graph_def,
            tf.GraphDef.FromString(binary.read()) == graph_def,
            os.listdir("new/folder"),
        ]


def collections_of_every_kind(tf, tmp):
    x, w, y = _model(tf)
    r = tf.Variable(1.0, name="r", trainable=False, use_resource=True)
    for key, items in {
        "ints": [1, 2],
        "floats": [0.5],
        "texts": ["a", b"b"],
        "nodes": [y, y.op, w],
        "objects": [object()],
    }.items():
        for item in items:
            tf.add_to_collection(key, item)
    tf.add_to_collection(tf.GraphKeys.SAVERS, tf.train.Saver())
    meta = tf.train.export_meta_graph("m.meta", as_text=True)
    with tf.Graph().as_default():
        tf.train.import_meta_graph("m.meta", import_scope="s")
        variables = tf.global_variables()
        return [
            {k: c.WhichOneof("kind") for k, c in meta.collection_def.items()},
            _wire(w.to_proto()),
            _wire(r.to_proto()),
            [tf.get_collection(k) for k in ("ints", "floats", "texts")],
            names(tf.get_collection("nodes")),
            [repr(v) for v in variables],
            [(v.trainable, v.initializer.name, v.initial_value.name) for v in variables],
            variables[0] is tf.trainable_variables()[0],
            tf.get_collection(tf.GraphKeys.SAVERS)[0].as_saver_def().restore_op_name,
            run(tf, [variables[0] * 2, variables[1].assign_add(2.0)]),
        ]


def imported_variables_take_a_new_optimizer(tf, tmp):
    out = []
    for use_resource in (False, True):
        with tf.Graph().as_default():
            _model(tf, use_resource)
            with session(tf) as sess:
                tf.train.Saver().save(sess, "a/m")
        with tf.Graph().as_default() as graph, tf.Session() as sess:
            saver = tf.train.import_meta_graph(
                "a/m.meta", import_scope="old", input_map={"x": tf.constant(arr(4, 2))}, clear_devices=True
            )
            saver.restore(sess, "a/m")
            (w,) = tf.trainable_variables()
            copy = tf.Variable(w.initialized_value() + 1)
            sess.run(copy.initializer)
            sess.run(tf.train.GradientDescentOptimizer(0.1).minimize(tf.square(graph.get_tensor_by_name("old/y:0"))))
            saver.save(sess, "a/n")
            out.append([sess.run([w, copy]), tf.train.list_variables("a/n")])
    return out


def meta_graph_imported_into_the_graph_that_it_came_from(tf, tmp):
    x, w, y = _model(tf)
    with session(tf) as sess:
        tf.train.Saver().save(sess, "a/m")
    with tf.Session() as sess:
        tf.train.import_meta_graph("a/m.meta").restore(sess, "a/m")
        return [sess.run("y:0", {"x:0": arr(1, 2)}), names(tf.global_variables())]


def export_options(tf, tmp):
    with tf.device("/cpu:0"):
        _model(tf)
    tf.add_to_collection("kept", 1)
    tf.train.Saver(name="one")
    saver = tf.train.Saver(name="two")
    meta = tf.train.export_meta_graph(
        saver_def=saver.as_saver_def(),
        collection_list=["kept"],
        clear_devices=True,
        clear_extraneous_savers=True,
        strip_default_attrs=True,
    )
    nodes = {n.name: n for n in meta.graph_def.node}
    with tf.Graph().as_default():
        nothing = tf.train.import_meta_graph(tf.train.export_meta_graph())
    return [
        list(meta.collection_def),
        sorted({name.split("/")[0] for name in nodes}),
        sorted({n.device for n in nodes.values()}),
        sorted(nodes["y"].attr),
        meta.meta_info_def.stripped_default_attrs,
        meta.meta_info_def.tensorflow_version,
        meta.saver_def.restore_op_name,
        nothing,
        raised(tf, lambda: tf.train.import_meta_graph("absent.meta"), "absent.meta"),
    ]


def one_scope_with_unbound_inputs(tf, tmp):
    outside = tf.Variable([[1.0, 2.0]], name="outside")
    with tf.name_scope("layer"):
        tf.add_to_collection("out", tf.matmul(outside, tf.Variable(arr(2, 3), name="w"), name="y"))
    module = submodule(tf, "python.framework.meta_graph")
    meta, exported = module.export_scoped_meta_graph(export_scope="layer")
    with tf.Graph().as_default():
        refused = raised(tf, lambda: module.import_scoped_meta_graph(meta), "outside")
        imported = module.import_scoped_meta_graph(
            meta, import_scope="copy", input_map={"$unbound_inputs_outside/read": tf.constant([[3.0, 4.0]])}
        )
        return [
            _outline(meta.graph_def),
            list(exported),
            refused,
            {k: v.name for k, v in imported.items()},
            run(tf, tf.get_collection("out")),
        ]


def freezing_both_kinds_of_variable(tf, tmp):
    out = []
    for use_resource in (False, True):
        with tf.Graph().as_default() as graph:
            x, w, y = _model(tf, use_resource)
            table, left = tf.Variable(arr(4, 3), name="table", use_resource=use_resource), tf.Variable(2.0, name="left")
            tf.multiply(tf.add(y, tf.gather(table, [3]), name="sum"), left, name="z")
            with session(tf) as sess:
                freeze = lambda *a, **k: tf.graph_util.convert_variables_to_constants(
                    sess, graph.as_graph_def(), *a, **k
                )
                frozen = freeze(["sum"])
                partly = [freeze(["z"], variable_names_blacklist=["left"]), freeze(["z"], ["left"])]
        with tf.Graph().as_default():
            (total,) = tf.import_graph_def(frozen, {"x": tf.constant(arr(2, 2))}, ["sum:0"])
            out.append(
                [
                    sorted(_outline(frozen)),
                    run(tf, total),
                    [[n.name for n in g.node if n.op.startswith("Var")] for g in partly],
                ]
            )
    return out


def pruning(tf, tmp):
    x = tf.placeholder(tf.float32, name="x")
    kept = tf.identity(tf.identity(tf.identity(x, name="a"), name="b"), name="protected")
    with tf.control_dependencies([tf.check_numerics(x, "bad", name="check")]):
        y = tf.negative(kept, name="y")
    with tf.control_dependencies([y]):
        tf.square(tf.identity(x, name="waits"), name="z")
    graph_def, util = tf.get_default_graph().as_graph_def(), tf.graph_util
    return [
        _outline(util.remove_training_nodes(graph_def, ["protected"])),
        _outline(util.extract_sub_graph(graph_def, ["y"])),
        raised(tf, lambda: util.extract_sub_graph(graph_def, ["y:0"]), "y:0"),
        raised(tf, lambda: util.extract_sub_graph(graph_def, "y")),
        util.tensor_shape_from_node_def_name(tf.get_default_graph(), "y").ndims,
        [
            util.must_run_on_cpu(n, pin)
            for n in (y.op, tf.constant(1).op, tf.cast(1, tf.float32).op, tf.Variable(1.0).op.node_def)
            for pin in (False, True)
        ],
    ]


def signatures(tf, tmp):
    sm, text, score = (
        tf.saved_model,
        tf.placeholder(tf.string, [None], name="text"),
        tf.placeholder(tf.float32, name="score"),
    )
    made = [
        sm.predict_signature_def({"a": text}, {"b": score}),
        sm.regression_signature_def(text, score),
        sm.classification_signature_def(text, text, score),
        sm.signature_def_utils.build_signature_def({"a": sm.utils.build_tensor_info(score)}),
        sm.build_signature_def(),
    ]
    mistakes = [
        lambda: sm.regression_signature_def(score, score),
        lambda: sm.classification_signature_def(text, None, None),
        lambda: sm.predict_signature_def({}, {"b": score}),
    ]
    constants = {
        name: getattr(sm, name)
        for name in (
            "SERVING",
            "TRAINING",
            "ASSETS_KEY",
            "MAIN_OP_KEY",
            "PREDICT_METHOD_NAME",
            "CLASSIFY_OUTPUT_SCORES",
        )
    }
    return [
        [_wire(s) for s in made],
        [sm.is_valid_signature(s) for s in made],
        [raised(tf, m) for m in mistakes],
        constants,
        sm.get_tensor_from_tensor_info(made[0].inputs["a"]).name,
    ]


def saved_model_with_two_graphs_assets_and_a_main_op(tf, tmp):
    for folder, words in (("one", "first"), ("two", "second")):
        os.mkdir(folder)
        with open(folder + "/words.txt", "w") as f:
            f.write(words)
    builder = tf.saved_model.builder.SavedModelBuilder("export")
    early = raised(tf, lambda: builder.add_meta_graph(["early"]))
    _model(tf)
    assets = [tf.constant("one/words.txt"), tf.constant("two/words.txt")]
    where = tf.Variable("", name="where", collections=[])
    with session(tf) as sess:
        builder.add_meta_graph_and_variables(
            sess, ["train", "gpu"], assets_collection=assets, legacy_init_op=tf.group(where.assign(assets[1]))
        )
        twice = raised(tf, lambda: builder.add_meta_graph_and_variables(sess, ["again"]))
    with tf.Graph().as_default():
        tf.negative(_model(tf)[2], name="z")
        builder.add_meta_graph(["serve"], strip_default_attrs=True)
    out = [
        builder.save(as_text=True),
        early,
        twice,
        sorted(os.listdir("export/assets")),
        sorted(os.listdir("export/variables")),
    ]
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.saved_model.loader.load(sess, ["gpu", "train"], "export")
        out.append(sess.run("where:0"))
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.saved_model.load(sess, ["serve"], "export", import_scope="m")
        return out + [
            sess.run("m/z:0", {"m/x:0": f32([[1, 2]])}),
            raised(tf, lambda: tf.saved_model.load(sess, ["train"], "export")),
            raised(tf, lambda: tf.saved_model.load(sess, ["serve"], "one"), "one"),
            raised(tf, lambda: tf.saved_model.Builder("export")),
            [tf.saved_model.contains_saved_model(folder) for folder in ("export", "one")],
        ]


def saved_model_without_variables(tf, tmp):
    x = tf.placeholder(tf.float32, name="x")
    tf.saved_model.simple_save(tf.Session(), "export", {"x": x}, {"y": tf.square(x, name="y")})
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.saved_model.load(sess, ["serve"], "export")
        return [sess.run("y:0", {"x:0": 3}), sorted(os.listdir("export")), os.listdir("export/variables")]
