"""`tf.config`: the devices, and the settings of Sessions that are given no ConfigProto."""

from typing import TYPE_CHECKING

from graphjit.library.config import experimental_list_devices, get_soft_device_placement, set_soft_device_placement
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.config import experimental, optimizer, threading

__all__ = [
    "experimental", "experimental_list_devices", "get_soft_device_placement", "optimizer", "set_soft_device_placement",
    "threading",
]  # fmt: skip

publish(__name__)
