"""`tf.contrib.learn.monitors`: evaluation during training."""

from graphjit.library.contrib.learn.monitors import ValidationMonitor, replace_monitors_with_hooks
from graphjit.tf._namespace import publish

__all__ = ["ValidationMonitor", "replace_monitors_with_hooks"]

publish(__name__)
