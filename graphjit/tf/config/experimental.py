"""`tf.config.experimental`: lists of devices."""

from graphjit.library.config.experimental import (
    get_memory_growth,
    get_visible_devices,
    list_logical_devices,
    list_physical_devices,
    set_memory_growth,
    set_visible_devices,
)
from graphjit.tf._namespace import publish

__all__ = [
    "get_memory_growth", "get_visible_devices", "list_logical_devices", "list_physical_devices", "set_memory_growth",
    "set_visible_devices",
]  # fmt: skip

publish(__name__)
