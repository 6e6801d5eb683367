"""Lists this machine's devices without a Session."""

from __future__ import annotations

from typing import Any

from graphjit.formats import protos
from graphjit.runtime import devices


def list_local_devices(session_config: Any = None) -> list[Any]:
    """A DeviceAttributes message for each device."""
    return [
        protos.DeviceAttributes(
            name=device.name.removeprefix(devices.TASK),
            device_type=device.device_type,
            memory_limit=device.memory_limit_bytes,
            locality={},
            incarnation=device.incarnation,
            physical_device_desc=device.description,
        )
        for device in devices.local_devices(devices.DEFAULTS if session_config is None else session_config)
    ]
