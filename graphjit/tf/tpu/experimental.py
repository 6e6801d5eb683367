"""`tf.tpu.experimental`, all of which needs a TPU, and raises."""

from graphjit.library.tpu.hardware import DeviceAssignment, initialize_tpu_system
from graphjit.tf._namespace import publish

__all__ = ["DeviceAssignment", "initialize_tpu_system"]

publish(__name__)
