"""A save that stops at any moment costs no checkpoint, and the next one clears up after it."""

import errno
import io
import itertools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf
from tests.runtime import children

OLD, NEW = 1, 2
CHANGES = {"open", "write", "writelines", "__exit__", "mkdir", "rmdir", "replace", "link", "remove", "unlink", "flock"}
SAVES = pytest.mark.parametrize(
    ("sharded", "step", "links"),
    [(False, 1, True), (False, 2, True), (True, 1, True), (True, 2, True), (False, 1, False)],
    ids=["over", "beside", "sharded over", "sharded beside", "over without hard links"],
)


class Model:
    """Two variables, on two shards, whose every element is the version that was saved."""

    def __init__(self, session, sharded=False, size=5):
        self.session, self.variables = session, []
        for place in ("", "/job:localhost"):
            with tf.device(place):
                self.variables.append(tf.Variable(tf.zeros([size], tf.int32)))
        self.saver = tf.train.Saver(sharded=sharded, max_to_keep=1)

    def become(self, version):
        for variable in self.variables:
            variable.load(np.full(variable.shape.as_list(), version), self.session)

    def version_in(self, prefix):
        self.become(0)
        self.saver.restore(self.session, prefix)
        (version,) = np.unique(self.session.run(self.variables))
        return version

    def start_afresh(self):
        shutil.rmtree("run", ignore_errors=True)
        self.saver.set_last_checkpoints([])
        self.become(OLD)
        self.saver.save(self.session, "run/m", 1)
        self.become(NEW)

    def check_survived(self, folder, step):
        latest = tf.train.latest_checkpoint(folder)
        version = self.version_in(latest)
        assert version in ((OLD, NEW) if step == 1 else (int(latest[-1]),))
        with tf.Graph().as_default():
            assert tf.train.import_meta_graph(f"{latest}.meta") is not None
        self.saver.set_last_checkpoints([])
        self.saver.save(self.session, f"{folder}/next")
        for path in Path(folder).iterdir():
            assert path.is_file() and path.name.split(".")[0] in ("checkpoint", "m-1", "m-2", "next")
        for prefix in ("m-1", "m-2"):
            counts = {path.name[-5:] for path in Path(folder).glob(f"{prefix}.data-*")}
            if tf.train.checkpoint_exists(f"{folder}/{prefix}"):
                assert len(counts) == 1 and self.version_in(f"{folder}/{prefix}") in (OLD, NEW)
            else:
                assert not counts or prefix == "m-1"  # the one that max_to_keep was removing
        return version


def at_each_file_operation(action, callback):
    """Calls back just before every call that could change a file, whichever function makes it."""

    def watch(frame, event, function):
        if event == "c_call" and function.__name__ in CHANGES:
            owner = function.__self__
            if isinstance(owner, io.IOBase) or getattr(owner, "__name__", "") in (os.name, "io", "_io", "fcntl"):
                try:
                    callback()
                except OSError:
                    if function.__name__ == "__exit__":  # a close that fails still lets go of the file
                        owner.close()
                    raise

    sys.setprofile(watch)
    try:
        action()
    finally:
        sys.setprofile(None)


def refuse_links(monkeypatch):
    def link(source, target):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", link)


def folders_left_by_kills(model, step):
    """A copy of the folder at some moment is what a kill at that moment leaves."""
    copies = []

    def copy():
        copies.append(shutil.copytree("run", f"killed-{len(copies)}"))

    model.start_afresh()
    at_each_file_operation(lambda: model.saver.save(model.session, "run/m", step), copy)
    return copies


@SAVES
def test_a_kill_before_any_file_operation_costs_nothing(session, monkeypatch, sharded, step, links):
    if not links:
        refuse_links(monkeypatch)
    model = Model(session, sharded)
    versions = [model.check_survived(folder, step) for folder in folders_left_by_kills(model, step)]
    assert len(versions) > 20 and versions == sorted(versions) and set(versions) == {OLD, NEW}


@SAVES
def test_a_failure_of_any_file_operation_costs_nothing(session, monkeypatch, sharded, step, links):
    if not links:
        refuse_links(monkeypatch)
    model, reported = Model(session, sharded), 0
    for chosen in itertools.count():
        calls = itertools.count()

        def fail(calls=calls, chosen=chosen):
            if next(calls) == chosen:
                raise OSError(errno.ENOSPC, "No space left on device")

        model.start_afresh()
        try:
            at_each_file_operation(lambda: model.saver.save(session, "run/m", step), fail)
        except tf.errors.ResourceExhaustedError as error:
            assert "run" in error.message
            reported += 1
            model.check_survived("run", step)
        else:
            assert model.check_survived("run", step) == NEW
        if next(calls) <= chosen:
            break
    assert reported > 10


def test_tensorflow_reads_what_any_kill_leaves(session, tf1_python):
    folders = folders_left_by_kills(Model(session), step=1)
    program = "import sys, tensorflow as tf; print(*[tf.train.load_variable(x, 'Variable')[0] for x in sys.argv[1:]])"
    versions = subprocess.run([tf1_python, "-c", program, *folders], capture_output=True, check=True).stdout.split()
    assert versions == sorted(versions) and set(versions) == {b"1", b"2"}


def test_a_write_that_the_system_cuts_short_leaves_only_the_old_files(session):
    resource = pytest.importorskip("resource", reason="Windows cannot limit the size of a process's files")
    model = Model(session, size=100_000)
    model.start_afresh()
    before, limits = sorted(os.listdir("run")), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(tf.errors.OpError, match="run/m-1; File too large"):
            model.saver.save(session, "run/m", 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sorted(os.listdir("run")) == before and model.version_in("run/m-1") == OLD


def test_a_process_killed_while_saving_frees_the_folder(session):
    model = Model(session)
    model.start_afresh()
    program = """
import os, psutil, graphjit as tf
with tf.Session() as session:
    tf.train.import_meta_graph("run/m-1.meta").restore(session, "run/m-1")
    os.replace = lambda *paths: psutil.Process().kill()
    tf.train.Saver().save(session, "run/m", 1)
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(tf.__file__).parents[1])}
    assert subprocess.run([sys.executable, "-c", program], env=environment, timeout=60).returncode not in (0, 1)
    assert list(Path("run").glob("*_temp_*"))
    assert model.check_survived("run", 1) == OLD


def test_another_machines_staging_folder_is_left_until_it_is_old(session):
    model = Model(session)
    model.start_afresh()
    foreign, unrelated = Path("run/m-1_temp_" + "0" * 32), Path("run/my_temp_files")
    for folder in foreign, unrelated:
        folder.mkdir()
    model.saver.save(session, "run/m", 1)
    assert foreign.exists()
    for folder in foreign, unrelated:
        os.utime(folder, (0, time.time() - 7200))
    model.saver.save(session, "run/m", 1)
    assert not foreign.exists() and unrelated.exists() and model.version_in("run/m-1") == NEW


def test_saves_and_restores_of_one_name_may_race_with_each_other_and_with_training(session):
    weights = tf.Variable(tf.zeros([400_000], tf.int32))
    step, coord = weights.assign_add(tf.ones_like(weights)).op, tf.train.Coordinator()
    savers = [tf.train.Saver(), tf.train.Saver(sharded=True)]
    session.run(weights.initializer)
    savers[0].save(session, "m")
    tf.train.LooperThread.loop(coord, None, lambda: session.run(step))
    for saver in savers:
        tf.train.LooperThread.loop(coord, 0.002, saver.save, [session, "m"], {"write_meta_graph": False})
    seen = set()
    with coord.stop_on_exception(), tf.Session() as evaluator:
        while len(seen) < 20 and not coord.should_stop():
            savers[0].restore(evaluator, "m")
            seen.add(evaluator.run(weights)[0])
    coord.request_stop()
    coord.join()
    assert len(seen) == 20


def test_monitored_training_resumes_after_kills_at_any_time():
    program = """
        step = tf.train.get_or_create_global_step()
        weights = [tf.Variable(tf.zeros([200_000], tf.int64)) for _ in range(3)]
        train = [step.assign_add(1), *[w.assign_add(tf.ones_like(w)).op for w in weights]]
        with tf.train.MonitoredTrainingSession(checkpoint_dir="run", save_checkpoint_steps=1) as session:
            state = session.run_step_fn(lambda step_context: step_context.session.run([step, *weights]))
            print(*np.unique(np.hstack(state)), flush=True)
            while not os.environ["LAST"]:
                print(session.run(train)[0], flush=True)
    """
    reached = 0
    for delay in 0.003, 0.011, None:
        process = children.start(program, LAST="" if delay else "1")
        (resumed,) = map(int, process.stdout.readline().split())
        assert reached <= resumed <= reached + 1
        if delay:
            reached = int(process.stdout.readline())
            time.sleep(delay)
            process.kill()
            reached = int([reached, *process.stdout.read().split()][-1])
        process.communicate()
    assert reached >= 2 and process.returncode == 0 and not list(Path("run").glob("*_temp_*"))
