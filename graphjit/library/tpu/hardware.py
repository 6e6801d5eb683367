"""The names that need a real TPU. Programs import and subclass them; using one raises, and contacts nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

_TPU_REPLICATE_ATTR, _OUTSIDE_COMPILATION_ATTR = "_tpu_replicate", "_xla_outside_compilation"


def no_tpu(what: str) -> NotImplementedError:
    return NotImplementedError(f"{what} needs a TPU, which graphjit cannot use; run the program with use_tpu=False")


def _function(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since it needs a TPU."""
        raise no_tpu(name)

    refuse.__name__ = refuse.__qualname__ = name
    return refuse


def _class(name: str) -> type:
    return type(name, (), {"__init__": _function(name), "__doc__": "Cannot be made, since it needs a TPU."})


def core(num: int) -> str:
    """The device name of a core."""
    return f"device:TPU_REPLICATED_CORE:{num}"


class TPUClusterResolver:
    """Finds no TPU. As in TensorFlow, the names "" and "local" mean this process, and those two work."""

    def __init__(self, tpu: Any = None, zone: Any = None, project: Any = None, *args: Any, **kwargs: Any) -> None:
        if tpu not in ("", "local", b"", b"local"):
            raise no_tpu(f"TPUClusterResolver({tpu!r})")

    def master(self, task_type: str | None = None, task_id: int | None = None, rpc_layer: str | None = None) -> str:
        return ""

    get_master = master

    def cluster_spec(self) -> None:
        return None


class TensorTracer:
    """It would trace the values inside a TPU computation, so it is never on."""

    __init__ = _function("TensorTracer")

    @staticmethod
    def is_enabled() -> bool:
        return False


TPUStrategy, TPUContext = _class("TPUStrategy"), _class("TPUContext")
_PartitionedInfeedQueue = _class("_PartitionedInfeedQueue")
GracefulShutdownHook, ShutdownLameWorkers = _class("GracefulShutdownHook"), _class("ShutdownLameWorkers")
RestartComputation = _class("RestartComputation")
MultiHostDatasetInitializerHook = _class("MultiHostDatasetInitializerHook")
start_worker_watchdog = _function("start_worker_watchdog")
split_compile_and_shard = _function("split_compile_and_shard")
repeat, while_loop = _function("tpu.repeat"), _function("tpu.while_loop")
tpu_replicated_input = _function("tpu_replicated_input")
DeviceAssignment, Topology, InfeedQueue = _class("DeviceAssignment"), _class("Topology"), _class("InfeedQueue")
initialize_system, shutdown_system = _function("initialize_system"), _function("shutdown_system")
initialize_tpu_system, device_assignment = _function("initialize_tpu_system"), _function("device_assignment")
replicate, shard, batch_parallel = _function("replicate"), _function("shard"), _function("batch_parallel")
rewrite, rewrite_for_inference = _function("rewrite"), _function("rewrite_for_inference")
keras_to_tpu_model = _function("keras_to_tpu_model")
infeed_dequeue, infeed_dequeue_tuple = _function("infeed_dequeue"), _function("infeed_dequeue_tuple")
infeed_enqueue, infeed_enqueue_tuple = _function("infeed_enqueue"), _function("infeed_enqueue_tuple")
outfeed_dequeue, outfeed_dequeue_tuple = _function("outfeed_dequeue"), _function("outfeed_dequeue_tuple")
outfeed_enqueue, outfeed_enqueue_tuple = _function("outfeed_enqueue"), _function("outfeed_enqueue_tuple")
