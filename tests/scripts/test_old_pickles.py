"""What graphjit 0.1 pickled still opens, although its classes have moved."""

import operator
import pickle

import pytest

import graphjit as tf


@pytest.mark.parametrize(
    ("module", "public"),
    [
        ("graphjit.recurrent.base", "nn.rnn_cell.LSTMStateTuple"),
        ("graphjit.contrib.training.hparam", "contrib.training.HParams"),
        ("graphjit.contrib.learn.preprocessing.text", "contrib.learn.preprocessing.VocabularyProcessor"),
        ("graphjit.examples.tutorials.mnist.input_data", "examples.tutorials.mnist.input_data.DataSet"),
        ("graphjit.io.tf_record", "python_io.TFRecordOptions"),
        ("graphjit.ops.parsing.sparse", "SparseTensorValue"),
        ("graphjit.train.adaptive", "train.AdamOptimizer"),
        ("graphjit.variables.initializers", "keras.initializers.Zeros"),
    ],
)
def test_a_class_is_found_under_its_former_module(module, public):
    reference = f"c{module}\n{public.rpartition('.')[2]}\n.".encode()
    assert pickle.loads(reference) is operator.attrgetter(public)(tf)


def test_a_former_module_adds_no_name_to_a_namespace():
    assert pickle.loads(b"cgraphjit.train.cluster\nClusterSpec\n.") is tf.train.ClusterSpec
    assert not hasattr(tf.train, "cluster")


def test_a_saved_vocabulary_is_restored(tmp_path):
    processor = tf.contrib.learn.preprocessing.VocabularyProcessor(3).fit(["to be or not"])
    saved = pickle.dumps(processor, protocol=2)  # this protocol gives no lengths for its names
    assert b"graphjit.library.contrib" in saved
    (tmp_path / "vocabulary").write_bytes(saved.replace(b"graphjit.library.contrib", b"graphjit.contrib"))
    restored = type(processor).restore(tmp_path / "vocabulary")
    assert [row.tolist() for row in restored.transform(["not to sleep"])] == [[4, 1, 0]]
