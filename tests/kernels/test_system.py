"""Threads and memory respect the limits of the process's own control group, and of those above it."""

import os
import subprocess
import sys

import psutil
import pytest

from graphjit.kernels import cgroups, system

MEMORY, SWAP, UNLIMITED = 1000, 100, 9223372036854771712


@pytest.fixture
def place(tmp_path, monkeypatch):
    """Puts the process in a group of a made-up tree. `root` is the group that is mounted."""

    def place(version, files, group="/slurm/job", root="/"):
        top = tmp_path / "control groups"
        for name, text in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(f"{text}\n")
        controllers, kind = ("", "cgroup2") if version == 2 else ("cpu,memory", "cgroup")
        mounted = top.as_posix().replace(" ", r"\040")
        (tmp_path / "cgroup").write_text(f"5:pids:/other\n0:{controllers}:{group}\n")
        (tmp_path / "mountinfo").write_text(
            f"1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:9 {root} {mounted} rw shared:4 - {kind} none rw,{controllers}\n",
            sys.getfilesystemencoding(),
        )

    monkeypatch.setattr(cgroups, "PROCESS", tmp_path)
    return place


@pytest.mark.parametrize(
    ("version", "files", "cores"),
    [
        (2, {}, 64),
        (2, {"cpu.max": "max 100000"}, 64),
        (2, {"cpu.max": "250000 100000"}, 3),
        (2, {"slurm/cpu.max": "400000 100000", "slurm/job/cpu.max": "800000 100000", "other/cpu.max": "1 1"}, 4),
        (1, {"slurm/job/cpu.cfs_quota_us": 50000, "slurm/job/cpu.cfs_period_us": 100000}, 1),
        (1, {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_usable_cores(place, monkeypatch, version, files, cores):
    place(version, files)
    monkeypatch.setattr(system, "_core_quota", cgroups.core_quota)
    monkeypatch.setattr(system, "allowed_cores", lambda: range(64))
    assert system.usable_cores() == cores


@pytest.mark.parametrize(
    ("version", "files", "size"),
    [
        (2, {"slurm/job/memory.max": "max", "other/memory.max": 1}, MEMORY + SWAP),
        (2, {"slurm/job/memory.max": 5000}, MEMORY + SWAP),
        (2, {"slurm/memory.max": 300, "slurm/job/memory.max": 500}, 300 + SWAP),
        (2, {"slurm/job/memory.max": 500, "slurm/memory.swap.max": 0}, 500),
        (1, {"memory.limit_in_bytes": UNLIMITED, "slurm/job/memory.limit_in_bytes": 200}, 200 + SWAP),
        (1, {"slurm/job/memory.limit_in_bytes": 200, "slurm/job/memory.memsw.limit_in_bytes": 250}, 250),
    ],
)
def test_usable_memory(place, version, files, size):
    place(version, files)
    assert cgroups.usable_bytes(MEMORY, SWAP) == size


def test_a_container_sees_its_group_at_the_top_of_the_tree(place):
    place(1, {"memory.limit_in_bytes": 400, "docker/abc/memory.limit_in_bytes": 1}, "/docker/abc", root="/docker/abc")
    assert cgroups.usable_bytes(MEMORY, 0) == 400


def test_a_system_without_control_groups_sets_no_limit(place):
    assert cgroups.core_quota() is None and cgroups.usable_bytes(MEMORY, SWAP) == MEMORY + SWAP


def test_the_memory_is_that_of_this_machine():
    swap = psutil.swap_memory().total if sys.platform == "linux" else 0
    assert psutil.Process().memory_info().rss < system.memory_bytes() <= psutil.virtual_memory().total + swap


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS cannot bind a process to cores")
def test_a_process_that_is_bound_to_one_core_uses_one():
    program = (
        "import psutil; me = psutil.Process(); me.cpu_affinity(me.cpu_affinity()[:1]);"
        "from graphjit.kernels import system; print(system.usable_cores())"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment).split() == [b"1"]
