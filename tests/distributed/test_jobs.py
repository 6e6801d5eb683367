"""How a job starts, fails and resumes."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import graphjit as tf
from graphjit import horovod as hvd
from graphjit.distributed import job
from tests.distributed.launching import isolated, launch
from tests.runtime import children

TRAINING = """
import os, signal, sys, numpy as np, tensorflow as tf, horovod.tensorflow as hvd
hvd.init()
fault, folder = sys.argv[1:]
x, w, step = tf.placeholder(tf.float32, []), tf.Variable(hvd.rank() + 1.0), tf.train.get_or_create_global_step()
train = hvd.DistributedOptimizer(tf.train.MomentumOptimizer(0.1, 0.5)).minimize(tf.square(w - x), step)
hooks = [hvd.BroadcastGlobalVariablesHook(0)]
folder = folder if hvd.rank() == 0 else None
with tf.train.MonitoredTrainingSession(checkpoint_dir=folder, save_checkpoint_steps=4, hooks=hooks) as session:
    first = session.run(step)
    for k in range(first, 20):
        if hvd.rank() == 1 and k == first + 6:
            exec(fault)
        session.run(train, {x: k + hvd.rank()})
    os.write(1, f"{first} {session.run(w)}\\n".encode())
"""


def test_a_job_ends_when_one_rank_fails_and_resumes_from_the_checkpoint_of_rank_0(tmp_path):
    script = tmp_path / "train.py"
    script.write_text(TRAINING)
    faults = {"os.kill(os.getpid(), signal.SIGKILL)": "", "1 / 0": "ZeroDivisionError", "sys.exit()": "has shut down"}
    for fault, message in faults.items():
        ended = launch(2, script, fault, tmp_path / "run")
        assert ended.returncode != 0 and message in ended.stderr, ended.stderr
    ended, weight, velocity = launch(2, script, "pass", tmp_path / "run"), 1.0, 0.0
    for k in range(20):
        velocity = 0.5 * velocity + 2 * (weight - k - 0.5)
        weight -= 0.1 * velocity
    one, other = ended.stdout.splitlines()
    assert (ended.returncode, one) == (0, other) and int(one.split()[0]) >= 12
    assert float(one.split()[1]) == pytest.approx(weight, rel=1e-5)


def test_a_wait_for_another_rank_obeys_a_timeout_and_then_ends_the_job(tmp_path):
    (tmp_path / "wait.py").write_text("""
import time, tensorflow as tf, horovod.tensorflow as hvd
hvd.init()
time.sleep(1000 * hvd.rank())
try:
    tf.Session().run(hvd.allreduce(tf.random_uniform([])), options=tf.RunOptions(timeout_in_ms=200))
except tf.errors.DeadlineExceededError:
    print("timed out")
""")
    ended = launch(2, tmp_path / "wait.py")
    assert ended.returncode != 0 and "timed out" in ended.stdout


def test_without_a_launcher_a_script_is_a_single_rank_and_its_graph_opens_anywhere(tmp_path):
    program = (
        f"tf.compat.install(); sys.argv[1:] = 'pass', {str(tmp_path)!r}\n{TRAINING}\nprint('mpi4py.MPI' in sys.modules)"
    )
    assert children.run(program).split()[::2] == ["0", "False"]
    tf.train.import_meta_graph(f"{tf.train.latest_checkpoint(tmp_path)}.meta")
    assert "HorovodAllreduce" in {op.type for op in tf.get_default_graph().get_operations()}


def test_the_benchmark_reports_the_share_of_communication(tmp_path):
    arguments = "softmax:batch=8", "--ranks", "2", "--rounds", "1", "--round-seconds", "0.001"
    ended = isolated(
        sys.executable, "-m", "graphjit.bench", *arguments, "--json", str(tmp_path / "r.json"), COLUMNS="200"
    )
    assert ended.returncode == 0 and "Communicating" in ended.stdout, ended.stderr
    (row,) = json.loads((tmp_path / "r.json").read_text())["results"]
    assert (row["ranks"], row["gradient_bytes"]) == (2, 4 * 7850) and 0 < row["communication_share"] < 1


@pytest.fixture
def single_rank():
    yield
    hvd.shutdown()


def test_a_missing_extra_says_how_to_install_it(monkeypatch, single_rank):
    for name in "mpi4py", "mpi4py.MPI":
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.warns(RuntimeWarning, match=r"single rank.*graphjit\[mpi\]"):
        hvd.init()
    hvd.shutdown()
    monkeypatch.setenv("PMI_SIZE", "2")
    with pytest.raises(ImportError, match=r"pip install .graphjit\[mpi\]"):
        hvd.init()


def pretend(monkeypatch, settings, ranks):
    world = SimpleNamespace(size=ranks, rank=0, Dup=lambda: "joined")
    monkeypatch.setattr(job, "_mpi", lambda: SimpleNamespace(COMM_WORLD=world, get_vendor=lambda: ["MPICH"]))
    for setting in settings.split():
        monkeypatch.setenv(*setting.split("="))


@pytest.mark.parametrize("comm", [None, [0]])
@pytest.mark.parametrize(
    ("settings", "ranks"),
    [("OMPI_COMM_WORLD_SIZE=8", 1), ("HOROVOD_SIZE=8 HOROVOD_RANK=0", 1), ("HOROVOD_RANK=7", 1), ("PMIX_RANK=7", 1),
     ("HOROVOD_SIZE=8 PMI_SIZE=1", 1), ("HOROVOD_SIZE=8", 2), ("HOROVOD_SIZE=8", 16), ("SLURM_STEP_NUM_TASKS=8", 1),
     ("WORLD_SIZE=8 RANK=0 SLURM_STEP_NUM_TASKS=1", 1), ("JSM_NAMESPACE_SIZE=8", 1), ("PALS_RANKID=7", 1)],
)  # fmt: skip
def test_a_launcher_that_mpi_does_not_know_is_refused(monkeypatch, single_rank, settings, ranks, comm):
    pretend(monkeypatch, settings, ranks)
    with pytest.raises(RuntimeError, match=f"8 ranks were launched, but MPI sees {ranks}.*{settings.split()[0]}"):
        hvd.init(comm)
    assert not hvd.is_initialized()


@pytest.mark.parametrize(("settings", "ranks"), [("HOROVOD_SIZE=2", 2), ("PMI_SIZE=2 SLURM_STEP_NUM_TASKS=8", 2)])
def test_a_launcher_that_mpi_knows_is_joined(monkeypatch, settings, ranks):
    pretend(monkeypatch, settings, ranks)
    assert job._communicator(None) == "joined"


@pytest.mark.filterwarnings("ignore:Running as a single rank")
@pytest.mark.parametrize("settings", ["HOROVOD_SIZE=1 HOROVOD_RANK=0", "SLURM_NTASKS=8 SLURM_PROCID=0", "RANK=3"])
def test_variables_that_announce_no_other_rank_start_no_mpi(monkeypatch, single_rank, settings):
    pretend(monkeypatch, settings, ranks=None)
    monkeypatch.delitem(sys.modules, "mpi4py.MPI", raising=False)
    hvd.init()
    assert (hvd.rank(), hvd.size()) == (0, 1)


def test_a_rank_of_horovodrun_does_not_train_alone(tmp_path):
    (tmp_path / "train.py").write_text(TRAINING)
    command = sys.executable, "-m", "graphjit", str(tmp_path / "train.py"), "pass", str(tmp_path / "run")
    ended = isolated(*command, HOROVOD_RANK="0", HOROVOD_SIZE="2")
    assert ended.returncode != 0 and "HOROVOD_SIZE=2" in ended.stderr and not (tmp_path / "run").exists()


@pytest.mark.filterwarnings("ignore:Running as a single rank")
def test_misuse_is_explained(session, single_rank):
    with pytest.raises(ValueError, match=r"hvd.init\(\)"):
        hvd.rank()
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"hvd.init\(\)"):
        session.run(hvd.allreduce(1.0))
    hvd.init()
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"(?s)root_rank is 1.*{Path(__file__).name}"):
        session.run(hvd.broadcast(1.0, 1))
    with pytest.raises(NotImplementedError, match="Adasum"):
        hvd.DistributedOptimizer(tf.train.AdamOptimizer(), op=hvd.Adasum)
    with pytest.raises(ValueError, match="not both"):
        hvd.allreduce(1.0, average=True, op=hvd.Sum)
    np.testing.assert_equal(session.run([hvd.allreduce([2.0]), hvd.allgather(3)]), [[2], [3]])
