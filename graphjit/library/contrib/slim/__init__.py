"""`tf.contrib.slim`: contrib's layers, argument scopes and variable helpers in one namespace, with a training loop."""

from graphjit.library.contrib import layers, losses, metrics
from graphjit.library.contrib.framework import *
from graphjit.library.contrib.layers import *

del summaries  # type: ignore[name-defined]  # noqa: F821  (slim's module of this name is not that of the layers)
