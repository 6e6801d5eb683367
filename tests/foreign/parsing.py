"""Feeds damaged files to each reader. Checksums are mended, so that the damage reaches what lies behind them."""

import gzip
import io
import itertools
import shutil
import struct
import zipfile
import zlib
from pathlib import Path
from random import Random

import numpy as np

import graphjit as tf
from graphjit.formats import media, protos, records, wav
from graphjit.formats.checkpoint import table
from graphjit.formats.checksums import masked_crc32c
from graphjit.graph import build
from graphjit.library.contrib.learn.preprocessing.text import VocabularyProcessor
from graphjit.library.keras.datasets import idx, mnist
from graphjit.ops.parsing.messages import tensor_bytes
from tests.checkpoints.tables import compressed
from tests.foreign.mutants import FLOATS, INTEGERS, STRINGS
from tests.foreign.trials import refusals

FILES = Path(__file__).parents[1] / "conformance" / "files"


def damage_bytes(random, data):
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 5])):
        at = random.randrange(len(data) + 1)
        new = random.choice(
            [b"\0", b"\xff", b"\xff\xff\xff\x7f", b"9" * 9, random.randbytes(1), random.randbytes(1), b""]
        )
        data[at : at + (len(new) or random.choice([1, 8, len(data)]))] = new
    return bytes(data)


def _parts(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            is_map = field.message_type.GetOptions().map_entry
            items = [value[key] for key in sorted(value)] if is_map else [value] if hasattr(value, "Clear") else value
            for item in items:
                yield from _parts(item) if hasattr(item, "ListFields") else ()


def damage_fields(random, message, texts=()):
    """Changes, drops or repeats a few fields at any depth. `texts` are likely values for strings."""
    parts = list(_parts(message))
    for part in random.choices(parts, k=random.choice([1, 1, 2, 4])):
        fields = [field for field, _ in part.ListFields()] if random.random() < 0.85 else part.DESCRIPTOR.fields
        if not fields:
            continue
        field = random.choice(fields)
        old, strings = getattr(part, field.name), list(texts) if texts and random.random() < 0.8 else STRINGS
        choices = {
            field.TYPE_STRING: [text.decode(errors="replace") for text in random.sample(strings, 1)],
            field.TYPE_BYTES: [random.choice(strings), damage_bytes(random, old if isinstance(old, bytes) else b"")],
            field.TYPE_BOOL: [False, True], field.TYPE_FLOAT: FLOATS, field.TYPE_DOUBLE: FLOATS,
            field.TYPE_ENUM: [*range(25), 101, 120, 999],
        }.get(field.type, INTEGERS)  # fmt: skip
        with refusals(ValueError):  # the number does not fit the field
            if hasattr(old, "append") and len(old):
                at = random.randrange(len(old))
                if random.random() < 0.3:
                    del old[at]
                elif field.message_type is not None or random.random() < 0.2:
                    old.append(old[at])
                else:
                    old[at] = random.choice(choices)
            elif field.message_type is not None or hasattr(old, "append"):
                part.ClearField(field.name)
            else:
                setattr(part, field.name, random.choice(choices))
    return message


def _damage_message(random, message_class, data, texts=()):
    if random.random() < 0.25:
        return damage_bytes(random, data)
    return damage_fields(random, message_class.FromString(data), texts).SerializeToString(deterministic=True)


def checkpoints(random):
    with tf.Graph().as_default():
        values = {"text": [b"ab", b""], "flag": True, "empty": np.zeros((0, 2)), "parts": np.ones((4, 2))}
        session, saver = tf.Session(), tf.train.Saver({name: tf.Variable(value) for name, value in values.items()})
        *stored, parts = values.values()
        slices = ["", "", "", "4 2 0,1:-", "4 2 1,3:-"]
        session.run(build("SaveV2", "./model", [*values, "parts"], slices, [*stored, parts[:1], parts[1:]]))
        tf.train.update_checkpoint_state(".", "model")
    index, data, state = (Path(name) for name in ("model.index", "model.data-00000-of-00001", "checkpoint"))
    whole = {path: path.read_bytes() for path in (index, data, state)}

    def damage_block(contents):
        (end, _, start, size), _ = table.read_varints(contents, len(contents) - 48, 4)
        start, size = random.choice([(start, size), (0, end - 5)])
        block = damage_bytes(random, contents[start : start + size + 1]).ljust(size + 1, b"\0")[: size + 1]
        return contents[:start] + block + struct.pack("<I", masked_crc32c(block)) + contents[start + size + 5 :]

    def damage_entry(contents):
        items = table.decode(contents)
        key = random.choice(list(items))
        value = _damage_message(random, protos.BundleEntryProto if key else protos.BundleHeaderProto, items[key])
        return table.encode(items | {key if random.random() < 0.9 else damage_bytes(random, key): value})

    def trial():
        target, damage = random.choice(
            [(index, damage_block), *[(index, damage_entry)] * 4, *[(x, None) for x in whole]]
        )
        for path, contents in whole.items():
            path.write_bytes(
                contents if path != target else damage(contents) if damage else damage_bytes(random, contents)
            )
        with refusals((ValueError, tf.errors.DataLossError), "checkpoint"):
            tf.train.latest_checkpoint(".")
        with refusals(tf.errors.OpError, "model"):
            reader = tf.train.NewCheckpointReader("model")
            reader.debug_string()
            for name in reader.get_variable_to_shape_map():
                reader.get_tensor(name)
        with refusals(tf.errors.OpError):
            saver.restore(session, "model")

    return trial


def single_file_checkpoints(random):
    with tf.Graph().as_default():
        values = {"text": [b"ab", b""], "step": 7, "half": np.ones(3, np.float16), "parts": np.ones((4, 2))}
        session, saver = tf.Session(), tf.train.Saver({name: tf.Variable(value) for name, value in values.items()})
        *stored, parts = values.values()
        slices = ["", "", "", "4 2 0,1:-", "4 2 1,3:-"]
        session.run(build("SaveSlices", "./old", [*values, "parts"], slices, [*stored, parts[:1], parts[1:]]))
    whole = Path("old").read_bytes()

    def damage_entry():
        items = table.decode(whole)
        key = random.choice([b"", *items])
        return table.encode(items | {key: _damage_message(random, protos.SavedTensorSlices, items[key])})

    def damage_stream():
        return compressed(whole, lambda block: damage_bytes(random, block) if random.random() < 0.5 else block)

    def trial():
        damage = random.choice([*[damage_entry] * 3, damage_stream, lambda: damage_bytes(random, whole)])
        Path("old").write_bytes(damage())
        with refusals(tf.errors.OpError, "old"):
            reader = tf.train.NewCheckpointReader("old")
            reader.debug_string()
            for name in reader.get_variable_to_shape_map():
                reader.get_tensor(name)
        with refusals(tf.errors.OpError):
            saver.restore(session, "old")

    return trial


def examples(random):
    values = {"b": {"bytes_list": {"value": [b"x"]}}, "f": {"float_list": {"value": [1, 2]}}}
    example = protos.Example(features={"feature": values | {"i": {"int64_list": {"value": [3, 4]}}}})
    features = {"b": tf.VarLenFeature(tf.string), "f": tf.FixedLenFeature([2], tf.float32)}
    features["i"] = tf.FixedLenSequenceFeature([2], tf.int64, allow_missing=True)
    with tf.Graph().as_default():
        record, session = tf.placeholder(tf.string, []), tf.Session()
        parsed = tf.parse_single_example(record, features), tf.parse_example([record], features)

    def trial():
        with refusals(tf.errors.InvalidArgumentError, "Parse"):
            session.run(parsed, {record: _damage_message(random, protos.Example, example.SerializeToString())})

    return trial


def _fed_strings(build_results):
    """Runs a graph on one string."""
    with tf.Graph().as_default():
        text, session = tf.placeholder(tf.string, []), tf.Session()
        results = build_results(text)
    return lambda number, data: session.run(results[number], {text: data})


def sequence_examples(random):
    steps = {"feature": [{"float_list": {"value": [1, 2]}}] * 2}
    lists = {"feature_list": {"f": steps, "s": {"feature": [{"bytes_list": {"value": [b"x"]}}]}}}
    example = protos.SequenceExample(context={"feature": {"i": {"int64_list": {"value": [3]}}}}, feature_lists=lists)
    wanted = {"f": tf.FixedLenSequenceFeature([2], tf.float32), "s": tf.VarLenFeature(tf.string)}
    features = {"i": tf.FixedLenFeature([], tf.int64)}, wanted
    run = _fed_strings(
        lambda x: [tf.parse_single_sequence_example(x, *features), tf.io.parse_sequence_example([x, x], *features)]
    )

    def trial():
        with refusals(tf.errors.InvalidArgumentError, "Parse"):
            run(random.randrange(2), _damage_message(random, protos.SequenceExample, example.SerializeToString()))

    return trial


def packed_strings(random):
    indices, words, shape = np.int64([[0], [1]]), np.array([b"a", b"bc"], object), np.int64([2])
    parts = [tensor_bytes(x, packs_strings=True) for x in (indices, words, shape)]
    text = b'{"features": {"feature": {"a": {"int64List": {"value": [1]}}}}}'

    def results(x):
        sparse = [tf.deserialize_many_sparse([[*parts[:k], x, *parts[k + 1 :]]], tf.string) for k in range(3)]
        others = tf.decode_compressed(x, "GZIP"), tf.decode_json_example(x), tf.strings.unicode_decode(x, "UTF-16")
        return [*sparse, tf.parse_tensor(x, tf.int64), *others]

    run, wholes = _fed_strings(results), [*parts, parts[0], gzip.compress(text), text, "a\U0001f600".encode("utf-16")]

    def trial():
        number = random.randrange(len(wholes))
        data = wholes[number]
        with refusals((tf.errors.InvalidArgumentError, tf.errors.DataLossError)):
            run(number, _damage_message(random, protos.TensorProto, data) if number < 4 else damage_bytes(random, data))

    return trial


def csv_files(random):
    whole = b'n,s\r\n1,"a,""b""\nc"\n,x\n3.5e1,\n'
    with tf.Graph().as_default():
        kind, session = tf.placeholder(tf.string, []), tf.Session()
        rows = tf.data.experimental.CsvDataset("rows", [[0.0], [""]], kind, header=True)
        count = rows.apply(tf.data.experimental.ignore_errors()).reduce(0, lambda total, _: total + 1)

    def trial():
        data, compression = damage_bytes(random, whole), random.choice(["", "GZIP"])
        Path("rows").write_bytes(damage_bytes(random, gzip.compress(data)) if compression else data)
        session.run(count, {kind: compression})

    return trial


def iterator_positions(random):
    with tf.Graph().as_default():
        values, session = tf.placeholder(tf.int32, [None]), tf.Session()
        iterator = tf.data.Dataset.from_tensor_slices(values).shuffle(2).make_initializable_iterator()
        saveable = tf.data.experimental.make_saveable_from_iterator(iterator)
        state, element = saveable.specs[0].tensor, iterator.get_next()
        given = tf.placeholder(tf.string, [])
        restore = saveable.restore([given], None)
    session.run(iterator.initializer, {values: [1, 2, 3]})
    session.run(element)
    whole = session.run(state)

    def trial():
        with refusals((tf.errors.InvalidArgumentError, tf.errors.OutOfRangeError)):
            session.run(restore, {given: _damage_message(random, protos.IteratorPosition, whole)})
            session.run(element)

    return trial


def record_files(random):
    event = protos.Event(step=3, summary={"value": [{"tag": "loss", "simple_value": 1}]}).SerializeToString()

    def trial():
        length = struct.pack("<q", random.choice(INTEGERS))
        claim = length + struct.pack("<I", masked_crc32c(length)) + event
        data = records.frame(event) + random.choice([records.frame(damage_bytes(random, event)), claim])
        kind, pack = random.choice([("", bytes), ("GZIP", gzip.compress), ("ZLIB", zlib.compress)])
        Path("records").write_bytes(random.choice([pack(data), damage_bytes(random, pack(data))]))
        with refusals(tf.errors.DataLossError, "records"):
            list(tf.io.tf_record_iterator("records", kind))
        with refusals(tf.errors.DataLossError, "records"):
            list(tf.train.summary_iterator("records"))

    return trial


def _model():
    """A small SavedModel with a loop, a cond, both kinds of variable and an asset."""
    Path("words").write_text("a\n")
    with tf.Graph().as_default(), tf.Session() as session:
        x, v, r = tf.placeholder(tf.float32, [2], "x"), tf.Variable([1.0, 2.0]), tf.Variable(3, use_resource=True)
        y = tf.while_loop(lambda i, y: i < r, lambda i, y: (i + 1, tf.cond(i > 0, lambda: y * v, lambda: y)), [0, x])[1]
        tf.identity(y, "y")
        tf.add_to_collection(tf.GraphKeys.ASSET_FILEPATHS, tf.constant("words"))
        session.run(tf.global_variables_initializer())
        tf.saved_model.simple_save(session, "saved", {"x": x}, {"y": y}, legacy_init_op=tf.no_op())
    model = protos.SavedModel.FromString(Path("saved/saved_model.pb").read_bytes())
    return model, [
        node.name.encode() + end for node in model.meta_graphs[0].graph_def.node for end in (b"", b":0", b":1")
    ]


def _without_writers(graph_def):
    """A mutant's restore op could be its save op, and write who knows where."""
    for node in graph_def.node:
        if node.op in ("Save", "SaveSlices", "SaveV2", "MergeV2Checkpoints"):
            node.CopyFrom(tf.NodeDef(name=node.name, op="NoOp"))


def saved_models(random):
    shutil.rmtree("saved", ignore_errors=True)
    whole, names = _model()
    _without_writers(whole.meta_graphs[0].graph_def)
    config = tf.ConfigProto(operation_timeout_in_ms=20)

    def trial():
        model = protos.SavedModel()
        model.CopyFrom(whole)
        meta = model.meta_graphs[0]
        key = random.choice(["variables", "trainable_variables"])
        match random.randrange(6):
            case 0:
                items = meta.collection_def[key].bytes_list.value
                items[-1] = _damage_message(random, protos.VariableDef, items[-1], names)
            case 1:
                parts = [meta.collection_def[key] for key in sorted(meta.collection_def)]
                damage_fields(random, random.choice([meta.saver_def, *parts]), names)
            case 2 | 3:
                nodes = [node for node in meta.graph_def.node if not node.name.startswith("save")]
                for node in random.sample(nodes, random.choice([1, 2])):
                    if node.input:
                        node.input[random.randrange(len(node.input))] = random.choice(nodes).name + random.choice(
                            ["", "", ":1"]
                        )
            case 4:
                damage_fields(random, meta.graph_def, names)
            case 5:
                random.choice(meta.graph_def.node).op = random.choice(whole.meta_graphs[0].graph_def.node).op
        data = model.SerializeToString(deterministic=True)
        Path("saved/saved_model.pb").write_bytes(data if random.random() < 0.9 else damage_bytes(random, data))
        with tf.Session(graph=tf.Graph(), config=config) as session, refusals(tf.errors.OpError):
            with refusals((KeyError, RuntimeError, ValueError), "saved_model.pb", "SavedModel"):
                tf.saved_model.loader.load(session, ["serve"], "saved")
            if "y" in {op.name for op in session.graph.get_operations() if op.outputs and op.graph.is_fetchable(op)}:
                session.run("y:0", {op.outputs[0]: [1, 2] for op in session.graph.get_operations() if _takes_pair(op)})

    return trial


def _takes_pair(op):
    return (
        op.type == "Placeholder" and op.outputs[0].dtype == tf.float32 and op.outputs[0].shape.is_compatible_with([2])
    )


def graph_files(random):
    metas = [protos.MetaGraphDef(), protos.MetaGraphDef()]
    metas[0].graph_def.ParseFromString((FILES / "conv_frozen.pb").read_bytes())
    with tf.Graph().as_default() as graph:
        for dtype, count in itertools.product(["float16", "int8", "uint64", "bool", "float64"], [1, 2]):
            tf.constant(np.ones(count, dtype), shape=[2, 2])
        tf.unstack(tf.constant([b"a", b"b"]))
    metas[1].graph_def.CopyFrom(graph.as_graph_def(add_shapes=True))

    def trial():
        meta = random.choice(metas)
        as_text = meta is metas[1] and random.random() < 0.1
        data = _damage_message(random, protos.MetaGraphDef, meta.SerializeToString(deterministic=True))
        Path("graph.meta").write_bytes(damage_bytes(random, str(meta).encode()) if as_text else data)
        with tf.Graph().as_default(), refusals((tf.errors.OpError, ValueError), "graph.meta"):
            tf.train.import_meta_graph("graph.meta")

    return trial


def data_sets(random):
    images, array = struct.pack(">4I", 0x803, 2, 2, 2) + bytes(8), io.BytesIO()
    np.save(array, np.zeros((2, 3), np.uint8))

    def trial():
        packed = random.choice(
            [gzip.compress(damage_bytes(random, images)), damage_bytes(random, gzip.compress(images))]
        )
        with refusals(ValueError):
            idx.parse_images(io.BytesIO(packed))
        inside, contents = random.random() < 0.5, io.BytesIO()
        with zipfile.ZipFile(contents, "w", random.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])) as archive:
            for name in "x_train", "y_train", "x_test", "y_test":
                data = damage_bytes(random, array.getvalue()) if inside else array.getvalue()
                archive.writestr(zipfile.ZipInfo(f"{name}.npy"), data, archive.compression)
        Path("digits.npz").write_bytes(contents.getvalue() if inside else damage_bytes(random, contents.getvalue()))
        with refusals(ValueError, "digits.npz"):
            mnist.load_data(Path("digits.npz").absolute())

    return trial


def vocabularies(random):
    VocabularyProcessor(3).fit(["a b b"]).save("vocabulary")
    whole = Path("vocabulary").read_bytes()

    def trial():
        Path("vocabulary").write_bytes(damage_bytes(random, whole))
        with refusals(ValueError, "from vocabulary"):
            VocabularyProcessor.restore("vocabulary")

    return trial


def sounds(random):
    whole = media.encode_wav(np.linspace(-1, 1, 8).reshape(4, 2), 8000) + b"LIST\3\0\0\0abc\0"

    def trial():
        with refusals(ValueError):
            wav.decode_wav(damage_bytes(random, whole))

    return trial


READERS = [
    sounds, checkpoints, single_file_checkpoints, examples, record_files, saved_models, graph_files, data_sets,
    vocabularies, sequence_examples, packed_strings, csv_files, iterator_positions,
]  # fmt: skip


def fuzz(trials, seed, rounds, readers=READERS):
    """Writes in the current folder."""
    for reader in readers:
        random = Random()
        trial = reader(random)
        for number in range(rounds):
            random.seed(f"{seed} {number}")
            with trials.attempt(reader.__name__, f"seed {seed}, round {number}"):
                trial()
