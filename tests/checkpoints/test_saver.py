"""Restoring from files that are damaged, moved or edited; paths; memory; and the everyday ways to use a Saver."""

import array
import codecs
import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf
from graphjit.bench import checkpoint as benchmark
from graphjit.formats import checksums
from graphjit.formats.checkpoint.index import Index
from graphjit.python import pywrap_tensorflow
from graphjit.python.tools import inspect_checkpoint

DATA = "m.data-00000-of-00001"


@pytest.fixture
def saver(session):
    tf.Variable([1.0, 2.0], name="first")
    tf.Variable([b"one", b"two"], name="text")
    tf.Variable([3, 4, 5], name="last", use_resource=True)
    saver = tf.train.Saver()
    session.run(tf.global_variables_initializer())
    saver.save(session, "m")
    return saver


def test_a_line_is_saved_every_epoch_and_predicts_from_the_latest(capsys):
    x, y = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    slope, offset = tf.Variable([0.0], name="slope"), tf.Variable([0.0], name="offset")
    prediction = x * slope + offset
    update = tf.train.GradientDescentOptimizer(0.5).minimize(tf.reduce_mean(tf.square(y - prediction)))
    inputs = np.linspace(-1, 1, 20)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        saver = tf.train.Saver(max_to_keep=2)
        for epoch in range(40):
            session.run(update, {x: inputs, y: 2 * inputs + 1})
            saver.save(session, "lines/fit", global_step=epoch)
        saver.save(session, "lines/fit")
    assert sorted(path.stem for path in Path("lines").glob("*.index")) == ["fit", "fit-39"]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        tf.train.Saver(max_to_keep=2).restore(session, tf.train.latest_checkpoint("lines"))
        assert session.run(prediction, {x: 0.2}) == pytest.approx([1.4], abs=1e-5)
    with np.printoptions(precision=3):
        inspect_checkpoint.print_tensors_in_checkpoint_file("lines/fit", None, True)
    assert capsys.readouterr().out.startswith("tensor_name:  offset\n[1.]\ntensor_name:  slope\n[2.]\n")


@pytest.mark.parametrize("name", ["m.index", DATA])
def test_no_cut_or_flipped_byte_gives_a_wrong_value(session, saver, name):
    good, expected = Path(name).read_bytes(), repr(session.run(tf.global_variables()))
    cuts = [good[:length] for length in range(len(good))]
    flips = [good[:at] + bytes([good[at] ^ bit]) + good[at + 1 :] for at in range(len(good)) for bit in (1, 0x80)]
    for damaged in cuts + flips:
        Path(name).write_bytes(damaged)
        try:
            saver.restore(session, "m")
        except tf.errors.DataLossError as error:
            assert name in error.message
        else:
            assert name == "m.index" and len(damaged) == len(good)  # padding, and a block that nothing reads
        assert repr(session.run(tf.global_variables())) == expected


@pytest.mark.parametrize(
    ("key", "sizes", "length"),
    [(b"first", [2**40], 2**42), (b"first", [2**40], 8), (b"first", [-1, -2], 8), (b"first", [0, 2**62, 4], 0),
     (b"text", [2**40], 12), (b"text", [3], 12)],
)  # fmt: skip
def test_a_false_size_in_a_well_formed_index_allocates_nothing(saver, key, sizes, length):
    index = Index.read("m")
    entry = index.entries[key]
    entry.size = length
    entry.shape.CopyFrom(type(entry.shape)(dim=[{"size": size} for size in sizes]))
    index.write("m.index")
    with pytest.raises(tf.errors.DataLossError, match=r"m\.(index|data)"):
        tf.train.load_variable("m", key.decode())


def test_rare_dtypes_are_read_and_variants_are_refused(saver):
    index = Index.read("m")
    index.entries[b"first"].dtype, index.entries[b"last"].dtype = 8, 14
    index.entries[b"first"].shape.dim[0].size, index.entries[b"last"].shape.dim[0].size = 1, 6
    index.entries[b"text"].dtype = tf.variant.as_datatype_enum
    index.write("m.index")
    reader = pywrap_tensorflow.NewCheckpointReader("m")
    assert reader.get_tensor("first").tolist() == [1 + 2j]
    assert reader.get_tensor("last").view(np.uint16).tolist() == [3, 0, 4, 0, 5, 0]
    with pytest.raises(tf.errors.UnimplementedError, match="text"):
        reader.get_tensor("text")


@pytest.mark.parametrize(
    ("key", "value", "error", "use_resource"),
    [*[("missing", [0, 0, 0], tf.errors.NotFoundError, kind) for kind in (False, True)],
     *[("last", [0.0] * size, tf.errors.InvalidArgumentError, kind) for kind in (False, True) for size in (2, 3)],
     ("last", [0, 0], tf.errors.InvalidArgumentError, False)],
)  # fmt: skip
def test_a_restore_that_does_not_fit_names_the_variable_and_changes_none(
    session, saver, key, value, error, use_resource
):
    fitting, misfit = tf.Variable([7.0, 7.0]), tf.Variable(value, name=f"own/{key}", use_resource=use_resource)
    session.run(tf.global_variables_initializer())
    with pytest.raises(error, match=key):
        tf.train.Saver({"first": fitting, key: misfit}).restore(session, "m")
    assert [x.tolist() for x in session.run([fitting, misfit])] == [[7, 7], value]


def test_a_resource_variable_that_takes_another_shape_is_named(session, saver, caplog):
    fitting, other = tf.Variable([7.0, 7.0], use_resource=True), tf.Variable([0], name="short", use_resource=True)
    tf.train.Saver({"first": fitting, "last": other}).restore(session, "m")
    assert [x.tolist() for x in session.run([fitting, other])] == [[1, 2], [3, 4, 5]]
    (warning,) = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert "variable short the shape [3]" in warning


def test_a_missing_data_file_is_named(session, saver):
    os.remove(DATA)
    with pytest.raises(tf.errors.NotFoundError, match=DATA):
        saver.restore(session, "m")


ODD_NAMES = ["runs[1]/m", "it's/m"] if os.name == "nt" else ["runs[1]/m*", 'it\'s/"quoted"']  # Windows forbids * and "


@pytest.mark.parametrize("name", ["训练 结果/模型 1", *ODD_NAMES, "folder/", "./m"])
@pytest.mark.parametrize("kind", [str, Path, os.fsencode, os.path.abspath])
def test_paths_of_any_kind_work(session, saver, name, kind):
    prefix = saver.save(session, kind(name))
    latest = tf.train.latest_checkpoint(kind(os.path.dirname(prefix) or "."))
    assert os.path.samefile(f"{latest}.index", f"{prefix}.index")
    saver.restore(session, kind(name))
    assert tf.train.load_variable(kind(name), "last").tolist() == [3, 4, 5]


def test_a_checkpoint_saved_again_under_another_spelling_is_not_removed_as_old(session, saver):
    keeper = tf.train.Saver(max_to_keep=1)
    for spelling in ("a/m", "./a/m", os.path.abspath("a/m")):
        keeper.save(session, spelling)
        assert tf.train.load_variable("a", "first").tolist() == [1, 2]


STATE = 'model_checkpoint_path: "{0}"\nall_model_checkpoint_paths: "{0}"\n'
PLAIN = STATE.format("模型")


@pytest.mark.parametrize(
    "contents",
    [
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.replace("\n", "\r").encode(),
        codecs.BOM_UTF8 + PLAIN.encode(),
        f"\n# the best so far\n\n{PLAIN}\n \n".replace('"', "'").encode(),
        STATE.format("/a/folder/that/is/gone/模型").encode(),
        STATE.format(r"D:\\old\\run\\\346\250\241\345\236\213").encode(),
        STATE.format(r"D:\work\new\2019\模型").encode(),
        STATE.format(r".\\模型").encode(),
    ],
    ids=["CRLF", "CR", "BOM", "edited", "moved", "from Windows", "typed on Windows", "relative on Windows"],
)
def test_the_state_file_is_read_as_people_leave_it(session, saver, contents):
    prefix = saver.save(session, os.path.join("run", "模型"))
    Path("run/checkpoint").write_bytes(contents)
    assert os.path.normpath(tf.train.latest_checkpoint("run")) == prefix
    assert list(map(os.path.normpath, tf.train.get_checkpoint_state("run").all_model_checkpoint_paths)) == [prefix]


def test_an_absolute_path_is_followed_as_long_as_it_exists(session, saver):
    original = saver.save(session, os.path.abspath("run/m"))
    shutil.copytree("run", "copy")
    assert tf.train.latest_checkpoint("copy") == original
    shutil.rmtree("run")
    assert tf.train.latest_checkpoint("copy") == os.path.join("copy", "m")


def test_what_is_not_supported_raises(session, saver):
    with pytest.raises(tf.errors.UnimplementedError, match="gs"):
        saver.save(session, "gs://bucket/m")


def old_pure_python_crc32c(crc, chunk):
    """Like google-crc32c's fallback before 1.9.1, it takes each item of the chunk for one byte."""
    crc ^= 0xFFFFFFFF
    for byte in array.array("B", chunk):
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def test_files_do_not_depend_on_the_form_of_the_checksum_library(session, saver, monkeypatch):
    tf.Variable([b"", b"x" * 300], name="long")
    session.run(tf.global_variables_initializer())
    saver = tf.train.Saver()
    saver.save(session, "native")
    monkeypatch.setattr(checksums, "_extender", lambda: old_pure_python_crc32c)
    saver.save(session, "m")
    assert Path("m.index").read_bytes() == Path("native.index").read_bytes()
    assert Path(DATA).read_bytes() == Path(DATA.replace("m", "native")).read_bytes()
    assert tf.train.load_variable("native", "long").tolist() == [b"", b"x" * 300]


@pytest.mark.parametrize("options", [{}, {"sharded": True}, {"reshape": True}], ids=str)
def test_saving_copies_nothing_and_restoring_copies_once(session, options):
    rows, slack = 2500, 4_000_000
    variables = [tf.Variable(tf.zeros([rows, 2000]), use_resource=kind) for kind in (False, True)]
    values = np.arange(2 * rows * 2000, dtype=np.int32).view(np.float32).reshape(2, rows, 2000)
    saver = tf.train.Saver(**options)
    for variable, value in zip(variables, values):
        variable.load(value)
    tracemalloc.start()
    try:
        saver.save(session, "m")
        assert tracemalloc.get_traced_memory()[1] < slack
        with tf.Session() as fresh:
            saver.restore(fresh, "m")
            kept, peak = tracemalloc.get_traced_memory()
            assert kept < values.nbytes + slack and peak < 2 * values.nbytes + slack
            assert np.array_equal(fresh.run(variables), values)
            assert fresh.stats.distinct_kernels == session.stats.distinct_kernels == 0
    finally:
        tracemalloc.stop()


def test_the_benchmark_reports_every_task(capsys):
    benchmark.main(["--megabytes", "1", "--rounds", "1", "--folder", "."])
    rows = capsys.readouterr().out.splitlines()[2:]
    assert [row.split()[0] for row in rows] == ["save", "save", "restore", "restore"]
    assert all(row.endswith(" MB") for row in rows) and not os.listdir()


def test_inspect_checkpoint_is_a_command(saver, capsys):
    command = [sys.executable, "-m", inspect_checkpoint.__name__, "--file_name=m", "--tensor_name", "last"]
    environment = {**os.environ, "PYTHONPATH": str(Path(tf.__file__).parents[1])}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("tensor_name:  last\n[3 4 5]\n# Total number of params: 7\n", "")
    assert inspect_checkpoint.main(["--file_name=m", "--all_tensors=True", "--printoptions", "sign=+"]) == 0
    assert "[+1. +2.]" in capsys.readouterr().out
    assert inspect_checkpoint.main(["--file_name", DATA]) == 1
    assert "prefix of its files, m" in capsys.readouterr().err


def test_tensorflow_and_graphjit_take_turns_with_one_sharded_saver(tf1_python):
    program = """
import os, tensorflow as tf
with tf.Session() as session:
    if os.path.exists("checkpoint"):
        saver = tf.train.import_meta_graph("m.meta")
        saver.restore(session, "./m")
    else:
        table = tf.get_variable("table", [5, 2], initializer=tf.ones_initializer(), partitioner=tf.fixed_size_partitioner(2))
        tf.group([part.assign(part * 2) for part in table], name="double")
        saver = tf.train.Saver(sharded=True)
        session.run(tf.global_variables_initializer())
    session.run("double")
    saver.save(session, "./m", write_meta_graph=not os.path.exists("m.meta"))
"""  # noqa: E501
    subprocess.run([tf1_python, "-c", program], check=True, capture_output=True)
    with tf.Session() as session:
        saver = tf.train.import_meta_graph("m.meta")
        saver.restore(session, "m")
        session.run("double")
        saver.save(session, "m", write_meta_graph=False)
    subprocess.run([tf1_python, "-c", program], check=True, capture_output=True)
    assert tf.train.load_variable(".", "table").tolist() == [[8, 8]] * 5


def test_a_quantized_variable_keeps_its_type(session, tmp_path):
    levels = tf.Variable(tf.constant([1, -2], tf.qint8))
    saver = tf.train.Saver()
    session.run(levels.initializer)
    path = saver.save(session, str(tmp_path / "model"))
    assert list(tf.train.load_checkpoint(path).get_variable_to_dtype_map().values()) == [tf.qint8]
    session.run(levels.assign(tf.constant([0, 0], tf.qint8)))
    saver.restore(session, path)
    assert session.run(tf.bitcast(levels, tf.uint8)).tolist() == [1, 254]
