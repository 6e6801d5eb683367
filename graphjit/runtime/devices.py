"""The devices of a Session, and whether the ops of a graph can have the ones that they ask for.

A whole plan runs on one device: the first GPU if GRAPHJIT_DEVICE chooses CUDA, and else the CPU. So placement decides
only what is an error. It is settled when a step is first made, and never looked at when one is run again.
"""

from __future__ import annotations

import dataclasses
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from graphjit import errors
from graphjit.graph import DeviceSpec, Graph, Operation
from graphjit.util import runtime_log

TASK = "/job:localhost/replica:0/task:0"
_CPU_MEMORY_LIMIT = 256 << 20  # what TensorFlow reports; neither enforces it
_MOST_CPUS = 1 << 16


class Device(NamedTuple):
    name: str
    device_type: str
    memory_limit_bytes: int
    incarnation: int
    description: str = ""
    capability: tuple[int, int] | None = None  # of a GPU


@dataclasses.dataclass
class Settings:
    """The fields of a ConfigProto that a Session reads, for a Session that is given none."""

    allow_soft_placement: bool = False
    log_device_placement: bool = False
    intra_op_parallelism_threads: int = 0
    inter_op_parallelism_threads: int = 0
    operation_timeout_in_ms: int = 0
    device_count: dict[str, int] = dataclasses.field(default_factory=dict)


DEFAULTS = Settings()  # `tf.config` changes these


def chosen_kind() -> str:
    kind = os.environ.get("GRAPHJIT_DEVICE") or "cpu"
    if kind not in ("cpu", "cuda", "cudasim"):
        raise ValueError(f"GRAPHJIT_DEVICE must be cpu, cuda or cudasim, not {kind!r}")
    return kind


def accelerator(config: Any) -> Any:
    """What runs a Session's plans, or None for the CPU."""
    if (kind := chosen_kind()) == "cpu":
        return None
    from graphjit.runtime.cuda import choice

    return choice.accelerator(kind, config)


def _gpus(config: Any) -> Iterator[Device]:
    if (kind := chosen_kind()) == "cpu":
        return
    from graphjit.runtime.cuda import choice

    for index, gpu in enumerate(choice.visible(kind, config)):
        name, limit = f"{TASK}/device:GPU:{index}", choice.memory_limit(gpu, config)
        text = f"device: {gpu.ordinal}, name: {gpu.name}, compute capability: {gpu.capability[0]}.{gpu.capability[1]}"
        yield Device(name, "GPU", limit, int.from_bytes(os.urandom(8)), text, gpu.capability)


def local_devices(config: Any = DEFAULTS) -> list[Device]:
    """The devices that a Session with this configuration has: its CPUs, and then its GPUs."""
    count = config.device_count.get("CPU", 1)
    if count < 1:
        raise errors.NotFoundError(None, None, "No CPU devices are available: device_count must allow at least one")
    if count > _MOST_CPUS:
        raise errors.InvalidArgumentError(None, None, f"device_count asks for {count} CPUs; the limit is {_MOST_CPUS}")
    return [
        Device(f"{TASK}/device:CPU:{index}", "CPU", _CPU_MEMORY_LIMIT, int.from_bytes(os.urandom(8)))
        for index in range(count)
    ] + list(_gpus(config))


def _report(lines: Iterable[str]) -> None:
    for line in lines:
        print(line)
        runtime_log.log(runtime_log.INFO, line)


class Placer:
    """As in TensorFlow, every op of the graph must have a device, unless `only_needed` limits that to a step's ops."""

    def __init__(self, graph: Graph, config: Any, only_needed: bool) -> None:
        self.devices = local_devices(config)
        self._graph = graph
        self._soft, self._logs = config.allow_soft_placement, config.log_device_placement
        self._only_needed = only_needed or hasattr(config, "graph_options") and config.graph_options.place_pruned_graph
        self._preferred = sorted(self.devices, key=lambda device: device.device_type != "GPU")
        self._chosen = {"": self._preferred[0]}  # by the name that ops ask for
        self._placed_count = 0
        self._logged: set[Operation] = set()
        self._lock = threading.Lock()
        if self._logs:
            cpu = "device: this machine's CPU"
            _report(["Device mapping:", *[f"{device.name} -> {device.description or cpu}" for device in self.devices]])

    def place(self, needed: Sequence[Operation]) -> None:
        """Raises InvalidArgumentError for the first op that cannot have its device."""
        with self._lock:
            if not self._only_needed and self._placed_count == self._graph.version:
                return
            ops = needed if self._only_needed else self._graph.get_operations()[self._placed_count :]
            for op in ops:
                if op.device not in self._chosen:
                    self._chosen[op.device] = self._choose(op)
            self._placed_count += len(ops)
            if self._logs:
                new = [op for op in ops if op not in self._logged]
                self._logged.update(new)
                _report(f"{op.name}: ({op.type}): {self._chosen[op.device].name}" for op in new)

    def _choose(self, op: Operation) -> Device:
        try:
            wanted = DeviceSpec.from_string(op.device)
        except ValueError:
            cause = f"Malformed device specification '{op.device}'"
            raise errors.at_op(errors.InvalidArgumentError, op, cause) from None
        if wanted.device_type in ("XLA_CPU", "XLA_GPU"):  # here, all code is compiled
            wanted.device_type = wanted.device_type.removeprefix("XLA_")
        for device in self._preferred:
            offered = DeviceSpec.from_string(device.name)
            if offered.make_merged_spec(wanted) == offered:
                return device
        # Soft placement gives up the device's type and number, but not its job or task.
        if DeviceSpec.from_string(TASK).make_merged_spec(wanted).to_string().split("/device:")[0] != TASK:
            advice = "graphjit runs in one process, so remove the job and the task from the name"
        elif self._soft:
            return self._preferred[0]
        else:
            where = self._preferred[0].device_type
            advice = f"To run it on the {where}, give the Session config=tf.ConfigProto(allow_soft_placement=True)"
        names = ", ".join(device.name for device in self.devices)
        cause = f"Cannot assign a device for operation {op.name}: it asks for {op.device}, but there is only {names}"
        raise errors.at_op(errors.InvalidArgumentError, op, f"{cause}. {advice}")
