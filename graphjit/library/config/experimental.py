"""`tf.config.experimental`: lists of devices. A `device_type` such as "GPU" keeps only the devices of that type."""

from __future__ import annotations

from typing import NamedTuple

from graphjit.runtime import devices as _devices


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    found = (LogicalDevice(device.name, device.device_type) for device in _devices.local_devices())
    return [device for device in found if device_type in (None, device.device_type)]


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return [
        PhysicalDevice(name.replace(f"{_devices.TASK}/", "/physical_"), kind)
        for name, kind in list_logical_devices(device_type)
    ]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return list_physical_devices(device_type)
