"""The command-line debugger, driven through standard input."""

import io

import pytest

import graphjit as tf
from graphjit.python import debug


@pytest.fixture
def typed(monkeypatch):
    return lambda *lines: monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))


def countdown():
    """A step whose logarithm is infinite in its third run."""
    left = tf.Variable(3.0, name="left")
    return tf.add(tf.log(tf.identity(left.assign_sub(1.0)), name="logarithm"), 1.0, name="loss")


def test_it_runs_until_a_tensor_is_not_finite_and_leaves_the_results_alone(typed, capsys):
    typed("run -f has_inf_or_nan", "pt logarithm", "ni loss", "lt -n log")
    with tf.Graph().as_default(), debug.LocalCLIDebugWrapperSession(tf.Session()) as sess:
        loss = countdown()
        tf.global_variables_initializer().run()
        assert [loss.eval(), sess.run(loss)] == pytest.approx([1.693147, 1])
        assert sess.run({"a": loss}) == {"a": -float("inf")}
    shown = capsys.readouterr().out
    assert "Run 4 has 2 tensors that pass has_inf_or_nan:\n  logarithm:0  Log  float32[]\n  loss:0" in shown
    assert "\n-inf\n" in shown and "loss = Add(logarithm:0, loss/y:0)" in shown and __file__ in shown


def test_the_hook_takes_filters_and_a_bad_command_only_prompts_again(typed, capsys):
    typed("run -f unknown", "run -t x", "pt nothing", "run -t 2", "lt -f is_loss", "exit")
    hook = debug.LocalCLIDebugHook()
    hook.add_tensor_filter("is_loss", lambda datum, value: datum.node_name == "loss")
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [])
        loss = tf.cond(x > 0, lambda: x * 2, lambda: x) + countdown()
        sess = tf.train.MonitoredSession(hooks=[hook])
        sess.run(loss, {x: 1})
        with pytest.raises(SystemExit):
            sess.run(loss, {x: 1})
    shown = capsys.readouterr().out
    assert shown.count("Error:") == 3 and "Run 1" not in shown and "tfdbg>   loss:0  Add" in shown
