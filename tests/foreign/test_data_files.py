"""Small checkpoints, records and data sets cannot claim much memory or time."""

import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf
from graphjit.formats import limits, protos, records
from graphjit.formats.checkpoint import table
from graphjit.formats.checkpoint.index import Index
from graphjit.formats.checkpoint.slices import Slice, overlap
from graphjit.library.keras.datasets import idx, mnist


def entry(sizes=(1,), **fields):
    return protos.BundleEntryProto(**{"dtype": 1, "size": 4, "shape": {"dim": [{"size": n} for n in sizes]}} | fields)


BAD_ENTRIES = {
    "share byte": {b"a": entry(), b"b": entry(offset=3)},
    "33 axes": {b"a": entry([1] * 33)},
    "negative size": {b"a": entry([-1, -1])},
    "more elements": {b"a": entry([0, 2**62], size=0)},
    "more slices": {b"a": entry(slices=[{}] * (limits.MOST_SLICES + 1))},
    "dtype number 48": {b"a": entry(dtype=48)},
    "utf-8": {b"a\xff": entry()},
}


@pytest.mark.parametrize("cause", BAD_ENTRIES)
def test_a_bad_entry_of_a_checkpoint(cause):
    Index(1, BAD_ENTRIES[cause]).write("model.index")
    with pytest.raises(tf.errors.DataLossError, match=f"model.index.*{cause}"):
        tf.train.NewCheckpointReader("model")


@pytest.mark.parametrize(("keys", "listings", "cause"), [(1, 2, "overlaps"), (1000, 1, "malformed")])
def test_an_index_cannot_repeat_a_block_or_a_long_key(keys, listings, cause):
    block, index = table._Block(restart_interval=10**6), table._Block()
    for number in range(keys):
        block.add(b"k" * 1000 + b"%04d" % number, b"")
    handle, contents = block.finish(0)
    for number in range(listings):
        index.add(b"%d" % number, handle)
    index_handle, listing = index.finish(len(contents))
    footer = (handle + index_handle).ljust(40, b"\0") + table.MAGIC
    with pytest.raises(ValueError, match=cause):
        table.decode(bytes(contents + listing) + footer)


def test_thousands_of_slices_are_compared_quickly():
    rows = [Slice((4000, 2), ((row, 1), (0, -1))) for row in range(4000)]
    assert not overlap(rows) and overlap([*rows, Slice((4000, 2), ((7, 2), (1, 1)))])


def test_a_slice_with_endless_digits():
    with pytest.raises(tf.errors.InvalidArgumentError):
        Slice.parse(b"9" * 5000 + b" -")


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(limits, "_ALWAYS_INFLATED", 1000)
    monkeypatch.setattr(records, "_LARGEST_READ", 1000)


def csv_dataset(name, compression):
    return tf.data.experimental.CsvDataset(name, [""], compression)


@pytest.mark.parametrize("dataset", [tf.data.TFRecordDataset, tf.data.TextLineDataset, csv_dataset])
def test_one_record_or_line_cannot_inflate_without_end(session, small_limit, dataset):
    Path("bomb").write_bytes(gzip.compress(records.frame(bytes(10**6))))
    with pytest.raises(tf.errors.DataLossError, match="bomb.*limit|limit.*bomb"):
        session.run(dataset("bomb", "GZIP").batch(9).make_one_shot_iterator().get_next())


def test_one_string_cannot_inflate_without_end(session, small_limit):
    with pytest.raises(tf.errors.DataLossError, match="limit"):
        session.run(tf.decode_compressed(gzip.compress(bytes(10**6)), "GZIP"))


def test_a_serialized_tensor_cannot_claim_much_memory(session):
    message = protos.TensorProto(dtype=1, tensor_shape={"dim": [{"size": 2**32}]}, float_val=[1])
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot fill"):
        session.run(tf.parse_tensor(message.SerializeToString(), tf.float32))


def test_a_long_record_that_is_hardly_compressed_is_read(small_limit):
    data = np.random.default_rng(0).bytes(5000)
    Path("long").write_bytes(gzip.compress(records.frame(data)))
    assert list(tf.io.tf_record_iterator("long", "GZIP")) == [data]


def test_data_sets_cannot_inflate_without_end(small_limit):
    with pytest.raises(ValueError, match="limit"):
        idx.parse_labels(io.BytesIO(gzip.compress(bytes(10**6))))
    np.savez_compressed("bomb.npz", x_train=np.zeros(10**6))
    with pytest.raises(ValueError, match="bomb.npz.*limit"):
        mnist.load_data(Path("bomb.npz").absolute())


def test_an_array_cannot_claim_more_than_it_holds():
    with zipfile.ZipFile("claim.npz", "w") as archive, archive.open("x_train.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (2**40,)})
    with pytest.raises(ValueError, match="claim.npz.*more than it holds"):
        mnist.load_data(Path("claim.npz").absolute())
