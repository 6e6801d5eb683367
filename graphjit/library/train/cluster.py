"""Descriptions of clusters, and the device names that go with them. graphjit has no server to run a cluster on."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from graphjit.formats import protos
from graphjit.graph.devices import DeviceSpec
from graphjit.graph.devices import merge_devices as _merged

STANDARD_PS_OPS = (
    "Variable", "VariableV2", "VarHandleOp", "MutableHashTable", "MutableHashTableV2", "MutableHashTableOfTensors",
    "MutableHashTableOfTensorsV2", "MutableDenseHashTable", "MutableDenseHashTableV2",
)  # fmt: skip


class ClusterSpec:
    """Jobs, each with the addresses of its tasks: as a list, or by task index."""

    def __init__(self, cluster: Any) -> None:
        if isinstance(cluster, ClusterSpec):
            cluster = cluster.as_dict()
        elif isinstance(cluster, dict):
            pass
        elif isinstance(cluster, protos.ClusterDef):
            cluster = {job.name: dict(job.tasks) for job in cluster.job}
        else:
            raise TypeError(f"cluster must be a dict from job names to addresses, or a ClusterDef, not {cluster!r}")
        self._jobs: dict[str, dict[int, str]] = {}
        for job, tasks in cluster.items():
            if not isinstance(tasks, list | tuple | dict):
                raise TypeError(f"The tasks of job {job!r} must be a list or a dict, not {tasks!r}")
            self._jobs[job] = dict(sorted(tasks.items()) if isinstance(tasks, dict) else enumerate(tasks))

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClusterSpec) and self._jobs == other._jobs

    def __repr__(self) -> str:
        return f"ClusterSpec({dict(sorted(self.as_dict().items()))})"

    @property
    def jobs(self) -> list[str]:
        return list(self._jobs)

    def _tasks(self, job: str) -> dict[int, str]:
        if job not in self._jobs:
            raise ValueError(f"No such job in cluster: {job!r}")
        return self._jobs[job]

    def num_tasks(self, job_name: str) -> int:
        return len(self._tasks(job_name))

    def task_indices(self, job_name: str) -> list[int]:
        return list(self._tasks(job_name))

    def task_address(self, job_name: str, task_index: int) -> str:
        if task_index not in self._tasks(job_name):
            raise ValueError(f"Job {job_name!r} has no task {task_index!r}")
        return self._jobs[job_name][task_index]

    def job_tasks(self, job_name: str) -> list[str | None]:
        """The addresses by task index, with None in the gaps."""
        tasks = self._tasks(job_name)
        return [tasks.get(index) for index in range(max(tasks, default=-1) + 1)]

    def as_dict(self) -> dict[str, Any]:
        listed = {job: self.job_tasks(job) for job in self._jobs}
        return {job: dict(self._jobs[job]) if None in tasks else tasks for job, tasks in listed.items()}

    def as_cluster_def(self) -> Any:
        return protos.ClusterDef(job=[{"name": job, "tasks": tasks} for job, tasks in sorted(self._jobs.items())])


def replica_device_setter(
    ps_tasks: int = 0, ps_device: str = "/job:ps", worker_device: str = "/job:worker", merge_devices: bool = True,
    cluster: Any = None, ps_ops: Any = None, ps_strategy: Callable[[Any], int] | None = None,
) -> Callable[[Any], str] | None:  # fmt: skip
    """A function for `tf.device` that deals variables out to the parameter servers, or None if there are none."""
    server = DeviceSpec.from_string(ps_device or "")
    if cluster is not None:
        ps_tasks = len(ClusterSpec(cluster).as_dict().get(server.job or "", ()))
    if not ps_tasks:
        return None
    if ps_strategy is not None and not callable(ps_strategy):
        raise TypeError(f"ps_strategy must be callable, not {ps_strategy!r}")
    turns = itertools.cycle(range(ps_tasks))

    def choose(op: Any) -> str:
        if op.device and not merge_devices:
            return op.device
        if not ps_device or op.type not in (STANDARD_PS_OPS if ps_ops is None else ps_ops):
            return _merged(worker_device or "", op.device)
        if server.job and DeviceSpec.from_string(op.device).job in (None, server.job):
            task = ps_strategy(op) if ps_strategy else next(turns)
            return _merged(server.replace(task=task).to_string(), op.device)
        return _merged(ps_device, op.device)

    return choose
