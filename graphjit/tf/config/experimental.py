"""`tf.config.experimental`: lists of devices."""

from graphjit.library.config.experimental import get_visible_devices, list_logical_devices, list_physical_devices
from graphjit.tf._namespace import publish

__all__ = ["get_visible_devices", "list_logical_devices", "list_physical_devices"]

publish(__name__)
