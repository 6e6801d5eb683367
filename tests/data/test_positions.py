"""Saved iterators: what has no seed, what fails, what cannot be saved, and an Estimator that resumes."""

import numpy as np
import pytest

import graphjit as tf
from tests.conformance.kit import outcomes

Dataset, experimental = tf.data.Dataset, tf.data.experimental


def saved(dataset):
    iterator = dataset.make_initializable_iterator()
    return iterator, iterator.get_next(), tf.train.Saver([experimental.make_saveable_from_iterator(iterator)])


def from_files(folder):
    for number in range(3):
        (folder / f"{number}.txt").write_text("".join(f"{number}{k}\n" for k in range(6)))
    names = Dataset.list_files(str(folder / "*.txt"))
    return names.interleave(lambda x: tf.data.TextLineDataset(x).shuffle(4), 2, num_parallel_calls=2).prefetch(2)


PIPELINES = {
    "shuffled": lambda folder: Dataset.range(12).shuffle(5).repeat(2),
    "thinned": lambda folder: Dataset.range(40).filter(lambda x: tf.random_uniform([]) < 0.7),
    "threads": from_files,
    "failing": lambda folder: Dataset.from_tensor_slices(list("1x2xx345x6")).map(tf.string_to_number),
    "sparse": lambda folder: Dataset.from_tensor_slices(tf.SparseTensor([[0, 0], [6, 1]], [1, 2], [7, 2])).map(
        lambda x: tf.reduce_sum(x.values)
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_a_restored_iterator_goes_on_as_the_saved_one_does(name, tmp_path):
    iterator, element, saver = saved(PIPELINES[name](tmp_path))
    with tf.Session() as session:
        session.run(iterator.initializer)
        outcomes(tf, session, element, limit=4)
        path = saver.save(session, str(tmp_path / "position"))
        rest = outcomes(tf, session, element)
    with tf.Session() as session:
        saver.restore(session, path)
        assert outcomes(tf, session, element) == rest != []


def test_an_object_checkpoint_holds_an_iterator(session, tmp_path):
    iterator = Dataset.range(5).make_one_shot_iterator()
    element, checkpoint = iterator.get_next(), tf.train.Checkpoint(input=iterator)
    session.run(element)
    path = checkpoint.save(str(tmp_path / "position"), session)
    session.run(element)
    checkpoint.restore(path).run_restore_ops(session)
    assert session.run(element) == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: Dataset.from_generator(lambda: [1], tf.int32),
        lambda: Dataset.range(2).map(lambda x: tf.py_func(abs, [x], tf.int64)),
    ],
)
def test_a_pipeline_that_calls_python_is_not_saved(session, make, tmp_path):
    iterator, _, saver = saved(make())
    session.run(iterator.initializer)
    with pytest.raises(tf.errors.InvalidArgumentError, match="stateful op.*cannot be saved"):
        saver.save(session, str(tmp_path / "position"))


def test_the_position_of_another_graph_is_refused(tmp_path):
    with tf.Graph().as_default(), tf.Session() as session:
        iterator, _, saver = saved(Dataset.range(tf.placeholder_with_default(np.int64(3), [])))
        session.run(iterator.initializer)
        path = saver.save(session, str(tmp_path / "position"))
    saver = saved(Dataset.range(3))[2]
    with tf.Session() as session, pytest.raises(tf.errors.InvalidArgumentError, match="not saved from iterator"):
        saver.restore(session, path)


def test_an_estimator_resumes_its_input(tmp_path):
    def model_fn(features, mode):
        total = tf.get_variable("total", [], tf.int64, tf.zeros_initializer())
        step = tf.group(total.assign_add(features), tf.train.get_global_step().assign_add(1))
        return tf.estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=step)

    estimator = tf.estimator.Estimator(model_fn, str(tmp_path))
    for _ in range(2):
        estimator.train(lambda: Dataset.range(10), [experimental.CheckpointInputPipelineHook(estimator)], steps=3)
    assert estimator.get_variable_value("total") == sum(range(6))
