"""Placement, ConfigProto and RunOptions."""

import pytest

import graphjit as tf
from graphjit.runtime import devices


def test_ops_on_a_missing_gpu_run_on_the_cpu_and_say_so_once(capsys, monkeypatch):
    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", "1")
    config = tf.ConfigProto(log_device_placement=True, allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    config.gpu_options.per_process_gpu_memory_fraction = 0.5
    with tf.Session(config=config) as session, tf.device("/gpu:1"):
        left, right = tf.placeholder(tf.int32), tf.placeholder(tf.int32)
        total = tf.add(left, right, name="total")
        assert session.run(total, {left: 2, right: 5}) == 7
        assert session.run(-total, {left: 2, right: 5}) == -7
    out, err = capsys.readouterr()
    assert out.startswith("Device mapping:") and not err
    assert out.count("total: (Add): /job:localhost/replica:0/task:0/device:CPU:0\n") == 1


def test_a_missing_gpu_is_an_error_that_names_the_op_and_the_remedy(session):
    with tf.device("/gpu:0"):
        misplaced = tf.constant(1, name="misplaced")
    for _ in range(2):
        with pytest.raises(
            tf.errors.InvalidArgumentError, match="(?s)GPU:0.*allow_soft_placement.*test_devices"
        ) as caught:
            session.run(misplaced)
        assert caught.value.op is misplaced.op


def test_a_step_that_has_run_is_not_placed_again(session, monkeypatch):
    one = tf.constant(1)
    session.run(one)
    monkeypatch.delattr(devices.Placer, "place")
    assert session.run(one) == 1


def test_tf_config_sets_the_defaults_of_sessions_without_a_config():
    with tf.device("/gpu:0"):
        one = tf.constant(1)
    tf.config.set_soft_device_placement(True)
    try:
        assert tf.config.get_soft_device_placement()
        assert tf.Session().run(one) == 1
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.Session(config=tf.ConfigProto()).run(one)
    finally:
        tf.config.set_soft_device_placement(False)


def test_an_option_without_effect_gets_one_warning(session, capsys, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)
    options, metadata = tf.RunOptions(inter_op_thread_pool=1), tf.RunMetadata()
    assert [session.run(tf.constant(n), options=options, run_metadata=metadata) for n in (1, 2)] == [1, 2]
    assert capsys.readouterr().err.count("inter_op_thread_pool is ignored") == 1
    with pytest.raises(TypeError, match="RunOptions"):
        session.run([], options={"trace_level": 3})
