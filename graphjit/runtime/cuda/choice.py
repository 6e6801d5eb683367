"""Which GPUs a Session has, from GRAPHJIT_DEVICE, CUDA_VISIBLE_DEVICES and its ConfigProto. It runs on the first.

A program that hides every GPU gets the CPU, as in TensorFlow, and a warning. Anything else that is missing is an error.
"""

from __future__ import annotations

import os
import threading
from typing import Any

from graphjit import errors
from graphjit.kernels import system
from graphjit.runtime.cuda import nvidia, simulator
from graphjit.runtime.cuda.driver import Properties
from graphjit.runtime.cuda.gpu import Gpu
from graphjit.runtime.cuda.plans import CudaAccelerator
from graphjit.util import runtime_log

_opened: dict[tuple[str, int], Gpu] = {}
_lock = threading.Lock()


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()
    for gpu in _opened.values():
        gpu.is_inherited = gpu.is_real


system.after_fork(_after_fork)


def visible(kind: str, config: Any) -> list[Properties]:
    most, listed = config.device_count.get("GPU"), os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip()
    if most is not None and most < 1 or not listed or listed.startswith("-"):
        return []
    found = simulator.visible() if kind == "cudasim" else nvidia.visible()
    text = config.gpu_options.visible_device_list if hasattr(config, "gpu_options") else ""
    if text:
        by_name, names = {str(gpu.ordinal): gpu for gpu in found}, [name.strip() for name in text.split(",")]
        if not by_name.keys() >= set(names) or len(set(names)) < len(names):
            cause = f"visible_device_list is {text!r}, but it may only name each of {', '.join(by_name)} once"
            raise errors.InvalidArgumentError(None, None, cause)
        found = [by_name[name] for name in names]
    return found[:most]


def memory_limit(properties: Properties, config: Any) -> int:
    fraction = config.gpu_options.per_process_gpu_memory_fraction if hasattr(config, "gpu_options") else 0
    return int(properties.memory_bytes * fraction) if 0 < fraction < 1 else properties.memory_bytes


def accelerator(kind: str, config: Any) -> CudaAccelerator | None:
    found = visible(kind, config)
    if not found:
        hidden = "CUDA_VISIBLE_DEVICES or device_count hides every GPU, so this Session runs on the CPU"
        runtime_log.log(runtime_log.WARNING, f"GRAPHJIT_DEVICE={kind}, but {hidden}")
        return None
    key = (kind, found[0].ordinal)
    with _lock:
        if key not in _opened:
            is_real = kind == "cuda"
            _opened[key] = Gpu(nvidia.Nvidia(found[0]) if is_real else simulator.Simulator(found[0]), is_real)
    return CudaAccelerator(_opened[key], memory_limit(found[0], config))
