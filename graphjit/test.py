"""`tf.test`: the questions that programs ask about GPUs."""

from __future__ import annotations

from graphjit.runtime import devices as _devices


def gpu_device_name() -> str:
    """The name of the first GPU, or "" if there is none."""
    names = (device.name for device in _devices.local_devices() if device.device_type == "GPU")
    return next(names, "").removeprefix(_devices.TASK)


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: tuple[int, int] | None = None) -> bool:
    least = tuple(min_cuda_compute_capability or ())
    return any(device.capability and device.capability >= least for device in _devices.local_devices())


def is_built_with_cuda() -> bool:
    return _devices.chosen_kind() != "cpu"
