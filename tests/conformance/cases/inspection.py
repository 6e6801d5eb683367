"""Summaries, event files, printing, devices and gfile."""

import os
import struct
import zlib

import numpy as np

from kit import (
    arr,
    events,
    f32,
    fed,
    i32,
    inf,
    names,
    nan,
    raised,
    run,
    run_raises,
    session,
    steps,
    submodule,
    with_grads,
)


def _values(tf, op):
    return tf.Summary.FromString(run(tf, op)).value


def _histogram(tf, values):
    h = _values(tf, tf.summary.histogram("h", fed(tf, values)))[0].histo
    return [h.min, h.max, h.num, h.sum, h.sum_squares, [x.hex() for x in h.bucket_limit], list(h.bucket)]


def _unfilter(kind, row, above, step):
    for k in range(len(row)):
        a, b, c = row[k - step] if k >= step else 0, above[k], above[k - step] if k >= step else 0
        paeth = min((a, b, c), key=lambda x: abs(a + b - c - x))
        row[k] = (row[k] + (0, a, b, (a + b) // 2, paeth)[kind]) % 256
    return row


def _pixels(image):
    png, data, start = image.encoded_image_string, b"", 8
    while start < len(png):
        size, kind = struct.unpack_from(">I4s", png, start)
        data += png[start + 8 : start + 8 + size] if kind == b"IDAT" else b""
        start += size + 12
    rows = [[0] * image.width * image.colorspace]
    for row in np.frombuffer(zlib.decompress(data), np.uint8).reshape(image.height, -1).tolist():
        rows.append(_unfilter(row[0], row[1:], rows[-1], image.colorspace))
    return [png[:29], np.array(rows[1:], np.uint8)]


def _images(tf, batch, **options):
    values = _values(tf, tf.summary.image("im", fed(tf, batch), **options))
    return [[v.tag, v.image.height, v.image.width, v.image.colorspace, _pixels(v.image)] for v in values]


def _ops(tf):
    return [[op.name, op.type, names(op.inputs)] for op in tf.get_default_graph().get_operations()]


def scalars_of_each_dtype(tf, tmp):
    kinds = ["float16", "float32", "float64", "int8", "int32", "int64", "uint8"]
    ops = [tf.summary.scalar(kind, fed(tf, np.array(7.3).astype(kind))) for kind in kinds]
    return run(tf, ops + [tf.summary.scalar("x", fed(tf, np.float64(x))) for x in (0, nan, -inf, 1e300)])


def scalar_needs_one_value(tf, tmp):
    outcomes = [
        run_raises(tf, tf.summary.scalar("loss", fed(tf, arr(*shape), None)), "loss")
        for shape in [(2,), (1,), (1, 1), (0,)]
    ]
    return [outcomes, raised(tf, lambda: tf.summary.scalar("b", tf.constant(True)))]


def tags_families_and_collections(tf, tmp):
    x = fed(tf, f32(1), name="x")
    tf.summary.scalar("/a b:0", x)
    with tf.name_scope("outer"):
        tf.summary.scalar("a", x, family="fam ily")
        tf.summary.scalar("a", x, family="fam ily")
        tf.summary.histogram("a", x, collections=["mine"])
        tf.summary.scalar("nowhere", x, collections=[])
    merged = [
        tf.summary.merge_all(),
        tf.summary.merge_all("mine", name="all mine"),
        tf.summary.merge_all(scope="outer"),
    ]
    tf.summary.merge(merged[:2], collections=["merged"])
    tags = [[v.tag for v in _values(tf, op)] for op in merged]
    return [_ops(tf), tags, [names(tf.get_collection(key)) for key in ("summaries", "mine", "merged")], repr(merged[0])]


def names_of_the_ops(tf, tmp):
    tf.summary.scalar("s", 1.0)
    tf.summary.image("i", np.zeros([1, 1, 1, 1], np.float32))
    tf.summary.audio("a", np.zeros([1, 1], np.float32), 8000)
    tf.summary.text("t", tf.constant("x"))
    tf.summary.tensor_summary("n", tf.constant(1), family="f")
    tf.Print(1, [2, "x"])
    tf.print("a", tf.constant(1), name="p")
    tf.print(tf.constant("x"))
    return _ops(tf)


def arrays_are_taken_as_float32(tf, tmp):
    ops = [
        tf.summary.histogram("h", np.array([1.0])),
        tf.summary.histogram("h", [1]),
        tf.summary.image("i", np.zeros([1, 1, 1, 1], np.uint8)),
    ]
    return [op.op.get_attr("T").name for op in ops]


def merges_of_merges_and_of_fed_summaries(tf, tmp):
    a, b = tf.summary.scalar("a", fed(tf, f32(1))), tf.summary.scalar("b", 2)
    by_hand = [tf.Summary(value=[tf.Summary.Value(tag=tag, simple_value=3)]).SerializeToString() for tag in "cd"]
    merged = tf.summary.merge([tf.summary.merge([b, a]), fed(tf, np.array(by_hand, object)), tf.constant("")])
    return [
        run(tf, [merged, a]),
        run_raises(tf, tf.summary.merge([merged, a]), "Duplicate tag a"),
        run_raises(tf, tf.summary.merge([a, a])),
        run_raises(tf, tf.summary.merge([tf.constant("nonsense")])),
        raised(tf, lambda: tf.summary.merge([])),
    ]


def histograms(tf, tmp):
    on_limits = np.array([1e-12, 1e-12 * 1.1, -1e-12, 0.0, -0.0, 1e-13, -1e-13])
    inputs = [
        arr(40, 3),
        f32([]),
        f32(3),
        f32([0, 0]),
        f32([-1e30, 1e30]),
        f32([-3e38]),
        f32([3e38]),
        f32([9.5e19]),
        on_limits,
        i32([[1, 5], [-7, 5]]),
        np.uint8([0, 255]),
        np.float16([0.1, 60000]),
    ]
    return [_histogram(tf, values) for values in inputs]


def histogram_of_infinity_or_nan(tf, tmp):
    def merged(value):
        return tf.summary.merge([tf.summary.scalar("fine", 1), tf.summary.histogram("acts", fed(tf, f32([1, value])))])

    return [
        run_raises(tf, merged(value), word, "acts")
        for value, word in [(inf, "Infinity"), (-inf, "Infinity"), (nan, "Nan in summary histogram")]
    ]


def images_are_normalised(tf, tmp):
    inputs = [
        arr(4, 2, 3, 3),
        np.abs(arr(1, 3, 2, 1)) * 9,
        np.zeros([1, 1, 2, 4], np.float32),
        arr(1, 2, 2, 1) * 1e-8,
        np.arange(24, dtype=np.uint8).reshape(2, 1, 3, 4),
        arr(1, 4, 4, 1).astype(np.float16),
        arr(1, 2, 2, 3).astype(np.float64),
    ]
    return [
        [_images(tf, batch) for batch in inputs],
        _images(tf, arr(2, 1, 1, 1), max_outputs=1),
        _images(tf, arr(0, 1, 1, 1)),
    ]


def images_mark_pixels_that_are_not_finite(tf, tmp):
    return [
        _images(tf, f32([[[[nan, 50, -9], [1, 2, 3]]]])),
        _images(tf, f32([[[[inf], [2], [-1]]]])),
        _images(tf, f32([[[[nan] * 4]]])),
    ]


def bad_images(tf, tmp):
    return [
        [run_raises(tf, tf.summary.image("im", fed(tf, arr(*shape), None))) for shape in [(2, 2, 3), (1, 2, 2, 2)]],
        raised(tf, lambda: tf.summary.image("im", i32([[[[1]]]]))),
        raised(tf, lambda: tf.summary.image("im", arr(1, 1, 1, 1), 0)),
    ]


def audio(tf, tmp):
    sounds = [
        tf.summary.audio("mono", fed(tf, f32([[0, 1, -1, 2, 0.5 / 32768, -0.3]] * 4)), 8000),
        tf.summary.audio("stereo", fed(tf, arr(2, 3, 2)), fed(tf, f32(22050.6)), max_outputs=1),
    ]
    return [
        run(tf, sounds),
        run_raises(tf, tf.summary.audio("a", arr(3), 8000)),
        run_raises(tf, tf.summary.audio("a", arr(1, 3), 0)),
    ]


def text_and_tensors(tf, tmp):
    metadata = tf.SummaryMetadata(plugin_data=tf.SummaryMetadata.PluginData(plugin_name="mine", content=b"\x01"))
    ops = [
        tf.summary.text("note", fed(tf, np.array("\u4f60\u597d".encode(), object))),
        tf.summary.text("table", tf.constant([["a", "b"]])),
        tf.summary.tensor_summary("t", fed(tf, arr(2, 2)), "about", summary_metadata=metadata, display_name="T"),
        tf.summary.tensor_summary("u", fed(tf, i32(3))),
    ]
    return [run(tf, ops), raised(tf, lambda: tf.summary.text("n", tf.constant(1)))]


def writer_records_each_kind_of_event(tf, tmp):
    note = run(tf, tf.summary.text("note", tf.constant("x")))
    with tf.summary.FileWriter("logs", tf.get_default_graph(), filename_suffix=".mine") as writer:
        writer.add_summary(note, np.int32(1))
        writer.add_summary(note, 2.9)
        writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="h", histo=tf.HistogramProto(min=1))]))
        writer.add_session_log(tf.SessionLog(status=tf.SessionLog.START), 4)
        writer.add_run_metadata(tf.RunMetadata(), "step5", 5)
        writer.add_graph(tf.get_default_graph().as_graph_def(), 6)
        writer.add_event(tf.Event(step=7, log_message=tf.LogMessage(message="hello")))
        mistakes = [
            raised(tf, lambda: writer.add_run_metadata(tf.RunMetadata(), "step5")),
            raised(tf, lambda: writer.add_graph("graph")),
            raised(tf, lambda: writer.add_meta_graph(tf.GraphDef())),
        ]
    found = [
        [e.step, e.WhichOneof("what"), [v.HasField("metadata") for v in e.summary.value]] for e in events(tf, "logs")
    ]
    return [found, mistakes, writer.get_logdir(), [name.endswith(".mine") for name in os.listdir("logs")]]


def event_file_cut_at_each_byte(tf, tmp):
    with tf.summary.FileWriter("logs") as writer:
        writer.add_event(tf.Event(step=1))
    with open(os.path.join("logs", os.listdir("logs")[0]), "rb") as file:
        data = file.read()
    outcomes = []
    for cut in range(1, 19):
        with open("cut", "wb") as file:
            file.write(data[:-cut])
        outcomes.append(raised(tf, lambda: list(tf.train.summary_iterator("cut"))))
    return outcomes


def print_has_a_gradient(tf, tmp):
    x = fed(tf, arr(2))
    y = tf.Print(x * x, [x], first_n=0)
    return [with_grads(tf, y, [x]), y.shape.as_list(), raised(tf, lambda: tf.Print(x, x))]


def _printed(tf, *inputs, **options):
    open("out", "w").close()
    steps(tf, tf.print(*inputs, output_stream="file://" + os.path.abspath("out"), **options), 2)
    with open("out", "rb") as file:
        return file.read()


def print_shows_the_ends_of_each_axis(tf, tmp):
    shapes = [(), (6,), (7,), (8, 7), (3, 3, 6), (0,), (2, 0), (0, 2)]
    tensors = [fed(tf, np.arange(np.prod(shape), dtype=np.int32).reshape(shape)) for shape in shapes]
    return [
        _printed(tf, *tensors),
        _printed(tf, *tensors, summarize=1),
        _printed(tf, *tensors[1:4], summarize=-1),
        _printed(tf, tensors[1], summarize=0),
    ]


def print_of_each_dtype_and_structure(tf, tmp):
    x, text = fed(tf, f32([1 / 3, 1e10, nan, -inf])), tf.constant('a"\n\u00fc')
    return [
        _printed(
            tf, x, tf.constant(0.1, tf.float64), tf.constant([True]), tf.constant(65, tf.uint8), tf.Variable(2), text
        ),
        _printed(tf, text),
        _printed(tf),
        _printed(tf, "a {}", x, "{", "}", sep="|", end=""),
        _printed(tf, 1.5, None, [1, "a", text], {"z": x, "a": (tf.constant(2),)}, np.arange(3)),
        raised(tf, lambda: tf.print(x, output_stream="nowhere")),
        raised(tf, lambda: tf.print(x, colour=1)),
    ]


def _placed(tf, device, needed=True, make_session=None, **config):
    with tf.Graph().as_default():
        other = tf.constant(1)
        with tf.device(device):
            placed = tf.constant(2)
        sess = (make_session or tf.Session)(config=tf.ConfigProto(**config))
        outcome = raised(tf, lambda: sess.run(placed if needed else other))
        sess.close()
        return outcome


def devices_with_and_without_soft_placement(tf, tmp):
    devices = [
        "/cpu:0",
        "/cpu:1",
        "/gpu:0",
        "/device:CPU:*",
        "/device:GPU:*",
        "/device:TPU:0",
        "/device:XLA_CPU:0",
        "/job:localhost",
        "/job:ps",
        "/task:1",
        "/job:localhost/replica:0/task:0/gpu:0",
        "/job:worker/gpu:0",
        lambda op: "nonsense",
    ]
    return [[_placed(tf, device, allow_soft_placement=soft) for soft in (False, True)] for device in devices]


def which_ops_need_their_device(tf, tmp):
    pruned = tf.GraphOptions(place_pruned_graph=True)
    return [
        [
            _placed(tf, "/gpu:0", needed),
            _placed(tf, "/gpu:0", needed, tf.InteractiveSession),
            _placed(tf, "/gpu:0", needed, graph_options=pruned),
        ]
        for needed in (False, True)
    ]


def an_op_added_later_needs_its_device(tf, tmp):
    with session(tf) as sess:
        one = tf.constant(1)
        first = sess.run(one)
        with tf.device("/gpu:0"):
            tf.no_op(name="late")
        return [
            first,
            raised(tf, lambda: sess.run(one + 1), "late", "GPU:0"),
            raised(tf, lambda: sess.run(one + 2), "late"),
        ]


def device_count_and_lists(tf, tmp):
    with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2, "GPU": 0})) as sess:
        listed = [[d.name, d.device_type, d.memory_limit_bytes] for d in sess.list_devices() if d.device_type == "CPU"]
    local = submodule(tf, "python.client.device_lib").list_local_devices()[0]
    found = tf.config.experimental
    return [
        listed,
        [local.name, local.device_type, local.memory_limit],
        _placed(tf, "/cpu:1", device_count={"CPU": 2}),
        raised(tf, lambda: tf.Session(config=tf.ConfigProto(device_count={"CPU": 0}))),
        tf.test.is_gpu_available(),
        tf.test.gpu_device_name(),
        repr(
            [
                found.list_physical_devices("CPU"),
                found.list_physical_devices("GPU"),
                found.list_logical_devices("CPU"),
                found.get_visible_devices("CPU"),
            ]
        ),
        tf.config.experimental_list_devices()[0],
    ]


def run_options_change_no_result(tf, tmp):
    options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE, report_tensor_allocations_upon_oom=True)
    y = tf.constant(2) * 3
    with session(tf) as sess:
        return [
            sess.run(y, options=options, run_metadata=tf.RunMetadata()),
            sess.make_callable(y, accept_options=True)(options=options),
        ]


def _tree(tf):
    tf.gfile.MakeDirs("d/e")
    for name in ("d/f", "d/.h", "d/e/g[1]"):
        with tf.gfile.GFile(name, "w") as file:
            file.write("a\r\nb\n\u00fc")


def gfile_reads_and_writes(tf, tmp):
    _tree(tf)
    with tf.gfile.FastGFile("d/f", "ab") as file:
        file.write(b"!")
        file.write("?")
    with tf.gfile.Open("d/f", "rb") as file:
        moves = [
            file.read(2),
            file.tell(),
            file.seek(1, 1),
            file.readline(),
            file.seek(-2, 2),
            file.read(9),
            file.read(),
            file.size(),
            file.name,
            file.mode,
        ]
    tf.gfile.GFile("untouched", "w").close()
    return [
        moves,
        tf.gfile.GFile("d/f").read(),
        tf.gfile.GFile("d/f").readlines(),
        list(tf.io.gfile.GFile("d/f", "rb")),
        tf.gfile.Exists("untouched"),
    ]


def gfile_lists_and_moves(tf, tmp):
    _tree(tf)
    files = tf.io.gfile
    patterns = ["d/*", "./d/?", "*", "d/*/*", "d/[!e]", "d/[^e]", "d/e/g\\[1]", "d/f", "d/nothing", ["d/f", "d/e"]]
    found = [sorted(tf.gfile.Glob(pattern)) for pattern in patterns]
    walks = [
        [(top, folders, sorted(rest)) for top, folders, rest in tf.gfile.Walk("d", down)] for down in (True, False)
    ]
    files.copy("d/f", "copy")
    files.rename("copy", "d/.h", overwrite=True)
    files.remove("d/f")
    files.mkdir("d")
    files.rmtree("d/e")
    return [
        found,
        walks,
        files.listdir("d"),
        files.stat("d/.h").length,
        files.stat("d").is_directory,
        files.isdir("d/.h"),
        files.exists(""),
        list(files.walk("no")),
    ]


def gfile_errors(tf, tmp):
    _tree(tf)
    g = tf.gfile
    actions = [
        lambda: g.GFile("no").read(),
        lambda: g.GFile("d").read(),
        lambda: g.GFile("d/f", "x"),
        lambda: g.GFile("d/f").write("a"),
        lambda: g.GFile("x", "w").read(),
        lambda: g.GFile("no/x", "w").write("a"),
        lambda: g.GFile("d/f").seek(99),
        lambda: g.GFile("d/f").seek(-1),
        lambda: g.ListDirectory("d/f"),
        lambda: g.Glob("no/*"),
        lambda: g.MkDir("no/x"),
        lambda: g.Remove("d"),
        lambda: g.Remove("no"),
        lambda: g.DeleteRecursively("no"),
        lambda: g.DeleteRecursively("d/f"),
        lambda: g.Copy("d/f", "d/.h"),
        lambda: g.Copy("no", "x"),
        lambda: g.Rename("d/f", "d/.h"),
        lambda: g.Stat("no"),
        lambda: g.Exists("nowhere://x"),
        lambda: g.Exists(None),
    ]
    return [raised(tf, action) for action in actions]


def records_byte_for_byte(tf, tmp):
    feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[1, -2]))
    example = tf.train.Example(features=tf.train.Features(feature={"n": feature}))
    with tf.python_io.TFRecordWriter("r") as writer:
        writer.write(example.SerializeToString())
        writer.write(b"")
        wrong = raised(tf, lambda: writer.write("text"))
    mistakes = [
        lambda: writer.write(b"x"),
        lambda: tf.io.TFRecordWriter("no/r"),
        lambda: next(tf.io.tf_record_iterator("no")),
        lambda: tf.io.TFRecordOptions("LZ4"),
    ]
    return [
        tf.gfile.GFile("r", "rb").read(),
        list(tf.io.tf_record_iterator("r")),
        wrong,
        [raised(tf, action) for action in mistakes],
    ]
