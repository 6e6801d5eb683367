"""`tf.config.experimental`: lists of devices. A `device_type` such as "GPU" keeps only the devices of that type."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from graphjit.runtime import devices as _devices


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


_growing: dict[PhysicalDevice, bool] = {}


def _logical(settings: _devices.Settings, device_type: str | None) -> list[LogicalDevice]:
    found = (LogicalDevice(device.name, device.device_type) for device in _devices.local_devices(settings))
    return [device for device in found if device_type in (None, device.device_type)]


def _physical(devices: list[LogicalDevice]) -> list[PhysicalDevice]:
    return [PhysicalDevice(name.replace(f"{_devices.TASK}/", "/physical_"), kind) for name, kind in devices]


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    return _logical(_devices.DEFAULTS, device_type)


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return _physical(_logical(dataclasses.replace(_devices.DEFAULTS, device_count={}), device_type))


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return _physical(list_logical_devices(device_type))


def _check_known(device: PhysicalDevice) -> None:
    if device not in list_physical_devices():
        raise ValueError(f"Unrecognized device: {device!r}. Give one from list_physical_devices()")


def set_visible_devices(devices: PhysicalDevice | Sequence[PhysicalDevice], device_type: str | None = None) -> None:
    """Hides all GPUs, or all after the first few. The CPU stays visible."""
    chosen = [devices] if isinstance(devices, PhysicalDevice) else list(devices)
    for device in chosen:
        _check_known(device)
    if device_type in (None, "GPU"):
        gpus = {device for device in chosen if device.device_type == "GPU"}
        if gpus != set(list_physical_devices("GPU")[: len(gpus)]):
            raise NotImplementedError("set_visible_devices keeps only the first GPUs; use CUDA_VISIBLE_DEVICES")
        _devices.DEFAULTS.device_count["GPU"] = len(gpus)


def get_memory_growth(device: PhysicalDevice) -> bool | None:
    _check_known(device)
    return _growing.get(device)


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """Has no effect: graphjit takes a GPU's memory as it needs it."""
    _check_known(device)
    if device.device_type != "GPU":
        raise ValueError(f"Cannot set memory growth on non-GPU devices, such as {device.name}")
    _growing[device] = enable
