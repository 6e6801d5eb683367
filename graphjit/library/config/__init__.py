"""`tf.config`: the devices, and the settings of Sessions that are given no ConfigProto."""

from graphjit.runtime import devices as _devices


def experimental_list_devices() -> list[str]:
    return [device.name for device in _devices.local_devices()]


def get_soft_device_placement() -> bool:
    return _devices.DEFAULTS.allow_soft_placement


def set_soft_device_placement(enabled: bool) -> None:
    _devices.DEFAULTS.allow_soft_placement = bool(enabled)
