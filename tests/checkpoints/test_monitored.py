"""Monitored training where time, threads or graphjit's own rules matter. The conformance suite has the rest."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import graphjit as tf

ROOT = Path(tf.__file__).parents[1]


def counter():
    step = tf.train.get_or_create_global_step()
    return step, tf.assign_add(step, 1)


def test_one_replica_can_accumulate_gradients_and_stops_at_once():
    w, x, step = tf.Variable(0.0), tf.placeholder(tf.float32, []), tf.train.get_or_create_global_step()
    optimizer = tf.train.SyncReplicasOptimizer(tf.train.GradientDescentOptimizer(1.0), 3, total_num_replicas=1)
    train = optimizer.minimize(w * x, step)
    with tf.train.MonitoredSession(hooks=[optimizer.make_session_run_hook(True, num_tokens=2)]) as session:
        for value in 1, 2, 6:
            session.run(train, {x: value})
        assert session.run([w, step]) == [-3, 1]


def test_an_endless_loop_saves_by_the_clock_and_resumes_after_an_interrupt(monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    step, advance = counter()
    starts = []
    for _ in range(2):
        with (
            pytest.raises(KeyboardInterrupt),
            tf.train.MonitoredTrainingSession(checkpoint_dir="timed", save_checkpoint_secs=2) as session,
        ):
            starts += session.run([step])
            while not session.should_stop():
                now[0] += 0.75
                if session.run(advance) == starts[-1] + 8:
                    raise KeyboardInterrupt
    assert starts == [0, 6]
    kept = tf.train.get_checkpoint_state("timed").all_model_checkpoint_paths
    assert kept == [os.path.join("timed", f"model.ckpt-{saved}") for saved in (0, 3, 6, 9, 12)]


def test_lost_checkpoint_files_are_an_error_and_not_a_fresh_start():
    counter()
    tf.train.MonitoredTrainingSession(checkpoint_dir=Path("run")).close()
    os.remove("run/model.ckpt-0.index")
    with pytest.raises(ValueError, match="run.model.ckpt-0"):
        tf.train.MonitoredTrainingSession(checkpoint_dir="run")


def test_hooks_add_no_run_to_an_ordinary_step():
    step, advance = counter()
    tf.summary.scalar("step", step)
    hooks = [tf.train.StopAtStepHook(last_step=1000), tf.train.NanTensorHook(advance)]
    with tf.train.MonitoredTrainingSession(checkpoint_dir="run", hooks=hooks) as session:
        for _ in range(2):
            session.run(advance)
        stats = session._tf_sess().stats
        runs, plans = stats.runs, stats.plans
        for _ in range(50):
            session.run(advance)
        assert (stats.runs, stats.plans) == (runs + 50, plans)


def test_a_worker_without_a_chief_fails_at_once():
    local = tf.Variable(3, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    with tf.train.MonitoredTrainingSession(is_chief=False) as session:
        assert session.run(local) == 3
    tf.reset_default_graph()
    counter()
    with pytest.raises(tf.errors.DeadlineExceededError, match="global_step"):
        tf.train.MonitoredTrainingSession(is_chief=False)


def test_the_options_of_hooks_are_merged_with_the_callers():
    seen = []

    class Tracing(tf.train.SessionRunHook):
        def before_run(self, run_context):
            return tf.train.SessionRunArgs(None, options=tf.RunOptions(trace_level=1, output_partition_graphs=True))

        def after_run(self, run_context, run_values):
            seen.append(run_values.options)

    with tf.train.MonitoredSession(hooks=[Tracing()]) as session:
        session.run([], options=tf.RunOptions(trace_level=3))
    assert seen == [tf.RunOptions(trace_level=3, output_partition_graphs=True)]


class Runner:
    """Stands for a queue runner."""

    def __init__(self, work):
        self.work = work

    def create_threads(self, sess, coord, daemon, start):
        self.thread = tf.train.LooperThread.loop(coord, 0.001, self.work, [sess])
        return [self.thread]


def test_runners_start_with_the_session_and_a_waiter_waits_for_them():
    step, advance = counter()
    runner = Runner(lambda sess: sess.run(advance))
    tf.add_to_collection(tf.GraphKeys.QUEUE_RUNNERS, runner)
    with tf.train.MonitoredSession(hooks=[tf.train.GlobalStepWaiterHook(5)]) as session:
        assert session.run(step) >= 5
    assert not runner.thread.is_alive()


@pytest.mark.parametrize("supervised", [False, True])
def test_the_failure_of_a_runner_reaches_the_training_loop(supervised):
    _, advance = counter()
    tf.add_to_collection(tf.GraphKeys.QUEUE_RUNNERS, Runner(lambda sess: 1 / 0))
    supervisor = tf.train.Supervisor() if supervised else None
    with (
        pytest.raises(ZeroDivisionError),
        supervisor.managed_session() if supervised else tf.train.MonitoredSession() as session,
    ):
        while not (supervisor or session).should_stop():
            session.run(advance)


def test_a_supervisor_saves_and_summarises_in_the_background():
    step, advance = counter()
    tf.summary.scalar("count", step)
    supervisor = tf.train.Supervisor(logdir=Path("run"), save_model_secs=0.01, save_summaries_secs=0.01)
    with supervisor.managed_session() as session:
        while not supervisor.should_stop() and len(supervisor.saver.last_checkpoints) < 3:
            session.run(advance)
    assert supervisor.coord.joined
    (log,) = Path("run").glob("events.*")
    tags = {value.tag for event in tf.train.summary_iterator(log) for value in event.summary.value}
    assert tags == {"count", "global_step/sec"} and Path("run/graph.pbtxt").exists()
    with supervisor.managed_session(start_standard_services=False) as session:
        assert session.run(step) == tf.train.load_variable("run", "global_step") > 0


def test_the_example_resumes():
    command = [sys.executable, "-m", "graphjit", ROOT / "examples/resume_training.py", "run"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    lines = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line.split(",")[0] for line in lines[:2]] == ["starting at step 0", "starting at step 200"]
    assert lines[-2:] == ["steps in all: 400", "the line at 2: 5.00"]


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_hook_can_begin_in_a_finalized_graph(use_resource):
    with tf.variable_scope("", use_resource=use_resource):
        advance = tf.train.create_global_step().assign_add(1)
    creator, steps = tf.train.ChiefSessionCreator(tf.train.Scaffold().finalize()), []
    with tf.train.MonitoredSession(creator, [tf.train.StopAtStepHook(last_step=3)]) as session:
        while not session.should_stop():
            steps.append(session.run(advance))
    assert steps == [1, 2, 3]
