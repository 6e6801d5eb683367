"""V1 checkpoints and compressed tables, where graphjit promises more than TensorFlow or TensorFlow cannot write."""

import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf
from graphjit.formats.checkpoint import table
from tests.checkpoints.tables import compressed

V1, V2 = tf.train.SaverDef.V1, tf.train.SaverDef.V2


def save(session, version, value):
    variable = tf.Variable(value)
    session.run(variable.initializer)
    return tf.train.Saver({"w": variable}, write_version=version).save(session, "./m", write_meta_graph=False)


@pytest.mark.parametrize(("version", "name"), [(V1, "m"), (V2, "m.index")])
def test_compressed_blocks_are_read(session, version, name):
    save(session, version, np.arange(300.0) % 3)
    Path(name).write_bytes(compressed(Path(name).read_bytes()))
    np.testing.assert_array_equal(tf.train.load_variable("m", "w"), np.arange(300.0) % 3)


def test_a_compressed_block_cannot_claim_any_size(session):
    save(session, V1, [1.0])
    Path("m").write_bytes(compressed(Path("m").read_bytes(), lambda block: table.varint(2**31) + block[1:]))
    with pytest.raises(tf.errors.DataLossError, match="m.*limit"):
        tf.train.list_variables("m")


def test_a_damaged_value_is_refused(session):
    save(session, V1, np.ones(200_000, np.float32))
    contents = bytearray(Path("m").read_bytes())
    contents[400_000] ^= 1
    Path("m").write_bytes(contents)
    assert tf.train.list_variables("m") == [("w", [200_000])]
    with pytest.raises(tf.errors.DataLossError, match="m.*checksum"):
        tf.train.load_variable("m", "w")


def test_the_last_save_under_a_name_is_the_one_that_is_read(session):
    for value, version in enumerate([V2, V1, V2]):
        assert tf.train.load_variable(save(session, version, value), "w") == value


def test_a_large_tensor_is_read_without_a_python_number_for_each_value(session):
    save(session, V1, np.ones(2_000_000, np.float32))
    tracemalloc.start()
    value = tf.train.load_variable("m", "w")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value.all() and peak < 2.5 * value.nbytes


def test_shards_in_a_folder_with_brackets_are_found_and_retired(session):
    session.run(tf.Variable(1.0).initializer)
    saver = tf.train.Saver(write_version=V1, sharded=True, max_to_keep=1)
    for step in range(2):
        saver.save(session, "run[1]/m", step)
    saver.restore(session, tf.train.latest_checkpoint("run[1]"))
    assert sorted(os.listdir("run[1]")) == ["checkpoint", "m-1-00000-of-00001", "m-1.meta"]
