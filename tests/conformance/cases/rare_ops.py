"""Op types that few models hold: generators, messages, scripts, k-means, and what the importer builds from others."""
import numpy as np
from kit import arr, fed, raised, run, run_raises, session, steps, submodule


def _add_node(tf, op_type, inputs, producer=38, library=None, **attrs):
    """Imports one node on constants, and fetches its first output. An attr is the text of its value."""
    from google.protobuf import text_format

    with tf.Graph().as_default() as source:
        names = [tf.constant(value).op.name for value in inputs]
        if library:
            library.add_to_graph(source)
    graph_def = source.as_graph_def()
    graph_def.versions.producer = producer
    node = graph_def.node.add(name="node", op=op_type, input=names)
    for key, text in attrs.items():
        text_format.Merge(text, node.attr[key])
    return tf.import_graph_def(graph_def, return_elements=["node:0"])[0]


def adjust_contrast(tf, tmp):
    images = np.arange(36, dtype=np.uint8).reshape(2, 2, 3, 3)
    bounds = (1.0, 30.0), (5.0, 2.0)
    return run(tf, [_add_node(tf, "AdjustContrast", [images, 1.5, *pair], 1, T="type: DT_UINT8") for pair in bounds])


def random_crop_gives_every_window(tf, tmp):
    image = np.arange(24, dtype=np.int32).reshape(3, 4, 2)
    crop = _add_node(tf, "RandomCrop", [image, np.int64([2, 3])], 1, T="type: DT_INT32", seed="i: 3")
    return sorted({tuple(x.ravel().tolist()) for x in steps(tf, crop, 60)})


def mapped_and_batched_functions(tf, tmp):
    defun = submodule(tf, "python.framework.function").Defun
    function = defun(tf.float32, tf.float32, func_name="scale")(lambda x, y: x * y + 1)
    floats, inputs = "list { type: DT_FLOAT }", [arr(3, 2), arr(2)]
    common = {"library": function, "f": "func { name: 'scale' }", "Tcaptured": floats}
    mapped = _add_node(tf, "MapDefun", inputs, Targuments=floats, output_types=floats,
                       output_shapes="list { shape { dim { size: 2 } } }", **common)  # fmt: skip
    batched = _add_node(tf, "BatchFunction", inputs, Tin=floats, Tout=floats, num_batch_threads="i: 1",
                        max_batch_size="i: 8", batch_timeout_micros="i: 10", **common)  # fmt: skip
    return run(tf, [mapped, batched])


def fact(tf, tmp):
    return run(tf, _add_node(tf, "Fact", []))


def first_centres(tf, tmp):
    settings = [np.int64(x) for x in ([5, 7, 0], [4, -3, 2], [6, 1, -1])]
    centres = [_add_node(tf, "KmeansPlusPlusInitialization", [arr(30, 2), *x]) for x in settings]
    chains = [_add_node(tf, "KMC2ChainInitialization", [abs(arr(9)) ** 4, np.int64(seed)]) for seed in range(6)]
    return run(tf, [centres, chains])


def generator_draws(tf, tmp):
    generator = tf.random.experimental.Generator.from_seed([5, -2, 77])
    draws = [
        generator.normal([3], 1.0, 2.0), generator.truncated_normal([5]), generator.uniform([2], dtype=tf.float64),
        generator.uniform([3], -4, 90, tf.int32), generator.uniform_full_int([3], tf.int32), generator.make_seeds(2),
    ]  # fmt: skip
    with session(tf) as sess:
        return [sess.run(x) for x in draws + draws[:1] + [generator.state, generator.key]]


def generator_states(tf, tmp):
    state = tf.Variable(np.int64([-300, 4, 9]), use_resource=True)
    fresh = tf.random.experimental.Generator.from_non_deterministic_state()
    skip = tf.raw_ops.RngSkip(resource=state.handle, algorithm=1, delta=2)
    wrong = tf.raw_ops.StatefulUniform(resource=state.handle, algorithm=7, shape=[2])
    seeds = [tf.random.experimental.create_rng_state(seed, 1) for seed in (2**64 + 2**63, [1], [1, 2, 3, 4])]
    with session(tf) as sess:
        results = [sess.run(x) for x in (skip, state)]
        return [results, seeds, len(set(sess.run(fresh.state))), raised(tf, lambda: sess.run(wrong), "algorithm")]


def generator_in_a_function(tf, tmp):
    generator = tf.random.experimental.Generator.from_key_counter(3, [1, 2], 1)

    @tf.function(autograph=False)
    def draw():
        generator.reset_from_key_counter(8, [0, 4])
        generator.skip(3)
        return generator.normal([2]), generator.normal([2])

    return steps(tf, draw(), 2)


def first_stateful_normal(tf, tmp):
    with tf.Graph().as_default() as source:
        state = tf.Variable(np.int64([1, 2, 3, 4]), use_resource=True)
        tf.raw_ops.StatefulStandardNormalV2(resource=state.handle, algorithm=1, shape=[2])
    graph_def = source.as_graph_def()
    graph_def.versions.producer, node = 28, graph_def.node[-1]
    node.op = "StatefulStandardNormal"
    del node.input[1]
    tf.import_graph_def(graph_def, name="")
    with tf.Session() as sess:
        return [sess.run(x) for x in (state.initializer.name, node.name + ":0", "Variable/Read/ReadVariableOp:0")]


def anonymous_iterators(tf, tmp):
    elements = {"output_types": [tf.int64], "output_shapes": [[]]}
    handle, deleter = tf.raw_ops.AnonymousIteratorV2(**elements)
    dataset = tf.raw_ops.RangeDataset(start=3, stop=9, step=2, **elements)
    last, values = tf.raw_ops.MakeIterator(dataset=dataset, iterator=handle), []
    for _ in range(2):
        with tf.control_dependencies([last]):
            (last,) = tf.raw_ops.IteratorGetNext(iterator=handle, **elements)
        values.append(last)
    with tf.control_dependencies([last]):
        delete = tf.raw_ops.DeleteIterator(handle=handle, deleter=deleter)
    unstarted = tf.raw_ops.IteratorGetNext(iterator=tf.raw_ops.AnonymousIterator(**elements), **elements)
    return [steps(tf, [values, delete], 2), run_raises(tf, unstarted, "initialized")]


def destroyed_variables(tf, tmp):
    v = tf.Variable([1.0, 2.0], use_resource=True)
    doubled, exists, step = v * 2, v.is_initialized(), v.assign_add([1.0, 1.0])
    destroy = tf.raw_ops.DestroyResourceOp(resource=v.handle)
    strict = tf.raw_ops.DestroyResourceOp(resource=v.handle, ignore_lookup_error=False)
    with tf.control_dependencies([destroy]):
        gone = v.is_initialized()
        with tf.control_dependencies([v.assign([7.0, 8.0], read_value=False)]):
            reborn = v.read_value()
    with session(tf) as sess:
        found = [sess.run(x) for x in (step, doubled, doubled, exists, strict, destroy, exists)]
        found += [raised(tf, lambda: sess.run(x)) for x in (doubled, strict)]
        return found + [sess.run(x) for x in (v.initializer, doubled, gone, reborn, reborn, exists, doubled)]


def destroyed_queue(tf, tmp):
    queue = tf.FIFOQueue(2, tf.int32)
    size, destroy = queue.size(), tf.raw_ops.DestroyResourceOp(resource=queue.queue_ref)
    with tf.Session() as sess:
        return [sess.run(size), sess.run(destroy), raised(tf, lambda: sess.run(size))]


def scripts(tf, tmp):
    points = [ord(x) for x in "a1 \u03b1\u0416\u4e2d\u3042\u30a2\ud55c\u0627\u0301\u0e01\U00010330"]
    return run(tf, tf.strings.unicode_script(fed(tf, np.int32([points + [-1, 0, 0xD800, 0xE000, 0x110000]]))))


def _descriptors():
    from google.protobuf import descriptor_pb2, text_format

    text = """file { name: 'a.proto' package: 'a' message_type { name: 'M'
        field { name: 'n' number: 1 type: TYPE_SINT32 label: LABEL_OPTIONAL default_value: '7' }
        field { name: 'x' number: 2 type: TYPE_FLOAT label: LABEL_REPEATED options { packed: true } }
        field { name: 's' number: 3 type: TYPE_STRING label: LABEL_OPTIONAL default_value: 'none' }
        field { name: 'm' number: 4 type: TYPE_MESSAGE label: LABEL_REPEATED type_name: '.a.M' }
        field { name: 'b' number: 200 type: TYPE_BOOL label: LABEL_REPEATED } } }"""
    with open("a.desc", "wb") as file:
        file.write(text_format.Parse(text, descriptor_pb2.FileDescriptorSet()).SerializeToString())
    return "a.desc"


def messages(tf, tmp):
    names, dtypes = ["x", "n", "s", "m", "b"], [tf.float32, tf.int64, tf.string, tf.string, tf.bool]
    source, texts = _descriptors(), [["n: -3 x: 1 x: 2.5 m { s: 'in' } b: true b: false", ""], ["s: 'q' n: 0", "m {}"]]
    sizes, values = tf.io.decode_proto(texts, "a.M", names, dtypes, source, "text")
    binary = tf.io.encode_proto(sizes, values, names, "a.M", source)
    again = tf.io.decode_proto(binary, "a.M", names, dtypes, source)
    twice = tf.io.decode_proto(b"\x08\x02\x08\x04\x15\x00\x00\x80?", "a.M", ["n", "x"], [tf.int32, tf.float64], source)
    local = tf.io.decode_proto([b"\x12\x02\x08\x05\x18\x00"], "tensorflow.TensorShapeProto", ["dim", "unknown_rank"],
                               [tf.string, tf.bool])  # fmt: skip
    return [again.values[0].shape.as_list(), run(tf, [sizes, values, binary, list(again), list(twice), list(local)])]


def message_errors(tf, tmp):
    def attempt(data, message_type, field, dtype):
        with tf.Graph().as_default():
            sizes = tf.io.decode_proto([data], message_type, [field], [dtype], _descriptors()).sizes
            return raised(tf, lambda: run(tf, sizes))

    return [attempt(b"\x1a\x09a", "a.M", "s", tf.string), attempt(b"", "a.N", "s", tf.string),
            attempt(b"", "a.M", "z", tf.string), attempt(b"", "a.M", "s", tf.int32)]  # fmt: skip


def log_messages(tf, tmp):
    entries = submodule(tf, "core.util.test_log_pb2").BenchmarkEntries()
    entry = entries.entry.add(name="a", iters=2, wall_time=0.5)
    entry.extras["rate"].double_value = 3
    entry.metrics.add(name="m", value=1).max_value.value = 2
    profile = submodule(tf, "core.profiler.tfprof_log_pb2").ProfileProto(has_trace=True, steps=[4])
    profile.nodes[1].execs[4].cpu_execs["cpu"].times.add(int64_values=[1, 2])
    profile.nodes[1].trace.traces.add(lineno=3, file_id=2)
    return [entries.SerializeToString(), profile.SerializeToString()]
