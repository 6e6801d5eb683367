"""TFRecord files and gfile."""

import gzip
import pickle
import struct
import subprocess
import zlib

import numpy as np
import pytest

import graphjit as tf
from graphjit.formats.checksums import crc32c, masked_crc32c

RECORDS = [b"first", b"", np.random.default_rng(0).bytes(40)]
COMPRESSIONS = ["", "GZIP", "ZLIB"]


def write(path, options=None, records=RECORDS):
    with tf.io.TFRecordWriter(path, options) as writer:
        for record in records:
            writer.write(record)
    return path.read_bytes()


def read(path, options=None):
    return list(tf.io.tf_record_iterator(path, options))


def test_the_checksum_is_crc32c_of_any_pieces():
    array = np.arange(6.0).reshape(2, 3)
    assert crc32c(b"123456789") == crc32c(b"6789", crc32c(b"12345")) == 0xE3069283
    assert masked_crc32c(array) == masked_crc32c(array[0], array[1].tobytes())


def test_compression_wraps_the_whole_file(tmp_path):
    path = tmp_path / "记录 1"
    plain = write(path)
    assert zlib.decompress(write(path, tf.io.TFRecordCompressionType.ZLIB)) == plain
    stored = write(path, tf.io.TFRecordOptions("GZIP", compression_level=0))
    assert gzip.decompress(stored) == plain and plain in stored
    path.write_bytes(stored * 2)
    assert read(path, "GZIP") == RECORDS * 2


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_large_records_come_back(tmp_path, compression):
    records = [np.random.default_rng(0).bytes(600_000), bytes(17_000_000), b"end"]
    write(tmp_path / "large", compression, records)
    assert read(tmp_path / "large", compression) == records


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_a_cut_or_a_flipped_bit_never_yields_a_wrong_record(tmp_path, compression):
    path = tmp_path / "damaged"
    data = write(path, compression, RECORDS[2:])
    for position in range(1, len(data)):
        path.write_bytes(data[:position])
        with pytest.raises(tf.errors.DataLossError, match="damaged"):
            read(path, compression)
        path.write_bytes(data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :])
        try:
            assert read(path, compression) == RECORDS[2:] and compression  # its wrapper has bits that mean nothing
        except tf.errors.DataLossError as error:
            assert "damaged" in error.message


def test_a_huge_length_allocates_nothing(tmp_path):
    length = struct.pack("<Q", 2**63 + 5)
    (tmp_path / "huge").write_bytes(length + struct.pack("<I", masked_crc32c(length)) + b"little")
    with pytest.raises(tf.errors.DataLossError, match="truncated"):
        read(tmp_path / "huge")


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_a_writer_that_is_dropped_completes_its_file(tmp_path, compression):
    tf.io.TFRecordWriter(tmp_path / "dropped", compression).write(b"only")
    assert read(tmp_path / "dropped", compression) == [b"only"]


def test_tensorflow_reads_our_records_and_we_read_its(tmp_path, tf1_python):
    for compression in COMPRESSIONS:
        write(tmp_path / f"ours{compression}", compression)
    program = f"""if True:
        import tensorflow as tf
        for kind in {COMPRESSIONS}:
            with tf.io.TFRecordWriter("theirs" + kind, kind) as writer:
                for record in tf.io.tf_record_iterator("ours" + kind, kind):
                    writer.write(record)
    """
    subprocess.run([tf1_python, "-c", program], cwd=tmp_path, check=True, capture_output=True)
    assert [read(tmp_path / f"theirs{kind}", kind) for kind in COMPRESSIONS] == [RECORDS] * 3


def test_pickle_and_numpy_use_a_gfile(tmp_path):
    path, array = tmp_path / "数据 1", np.arange(20)
    for save, load in (lambda file, x: pickle.dump(x, file), pickle.load), (np.save, np.load):
        with tf.gfile.GFile(path, "wb") as file:
            save(file, array)
        with tf.gfile.GFile(path, "rb") as file:
            np.testing.assert_array_equal(load(file), array)
    assert tf.gfile.Glob(tmp_path / "数据*") == [str(path)]
    assert tf.gfile.Exists(f"file://{path}")
