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


TPUClusterResolver, TPUStrategy = _class("TPUClusterResolver"), _class("TPUStrategy")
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
