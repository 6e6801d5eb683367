"""Device names such as "/job:worker/task:1/device:GPU:0", any part of which may be left open."""

from __future__ import annotations

import functools
from typing import Any

_FIELDS = ("job", "replica", "task", "device_type", "device_index")


class DeviceSpec:
    def __init__(
        self,
        job: str | None = None,
        replica: int | None = None,
        task: int | None = None,
        device_type: str | None = None,
        device_index: int | None = None,
    ) -> None:
        self.job = None if job is None else str(job)
        self.replica = None if replica is None else int(replica)
        self.task = None if task is None else int(task)
        self.device_type = device_type.upper() if device_type in ("cpu", "gpu") else device_type
        self.device_index = None if device_index is None else int(device_index)

    @classmethod
    def from_string(cls, spec: str) -> DeviceSpec:
        fields: dict[str, Any] = {}
        for part in filter(None, spec.split("/")):
            key, *rest = part.split(":")
            if key in ("job", "replica", "task") and len(rest) == 1:
                fields[key] = rest[0]
                continue
            if key == "device" and len(rest) in (1, 2):
                key, *rest = rest
            elif key.upper() in ("CPU", "GPU") and len(rest) <= 1:
                key = key.upper()
            else:
                raise ValueError(f"Cannot read '{part}' in the device name '{spec}'")
            if "device_type" in fields:
                raise ValueError(f"The device name '{spec}' has more than one device type")
            fields.update(device_type=key, device_index=rest[0] if rest and rest[0] != "*" else None)
        return cls(**fields)

    def parse_from_string(self, spec: str) -> DeviceSpec:
        vars(self).update(vars(self.from_string(spec)))
        return self

    def to_string(self) -> str:
        text = "".join(f"/{key}:{getattr(self, key)}" for key in _FIELDS[:3] if getattr(self, key) is not None)
        if self.device_type is None:
            return text
        return f"{text}/device:{self.device_type}:{'*' if self.device_index is None else self.device_index}"

    def replace(self, **kwargs: Any) -> DeviceSpec:
        return DeviceSpec(**{**{key: getattr(self, key) for key in _FIELDS}, **kwargs})

    def make_merged_spec(self, dev: DeviceSpec) -> DeviceSpec:
        """A copy in which the parts that `dev` sets are taken from `dev`."""
        return self.replace(**{key: getattr(dev, key) for key in _FIELDS if getattr(dev, key) is not None})

    def merge_from(self, dev: DeviceSpec) -> None:
        vars(self).update(vars(self.make_merged_spec(dev)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeviceSpec) and self.to_string() == other.to_string()

    def __hash__(self) -> int:
        return hash(self.to_string())


def device_name(device: str | DeviceSpec | None) -> str:
    return device.to_string() if isinstance(device, DeviceSpec) else device or ""


@functools.lru_cache(maxsize=1024)
def merge_devices(outer: str, inner: str) -> str:
    """The canonical name of `inner`, with its open parts taken from `outer`."""
    return DeviceSpec.from_string(outer).make_merged_spec(DeviceSpec.from_string(inner)).to_string()
