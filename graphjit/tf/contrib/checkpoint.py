"""`tf.contrib.checkpoint`: the building blocks of object-based checkpoints."""

from graphjit.library.tracking.base import AutoTrackable as Checkpointable
from graphjit.library.tracking.base import NoDependency
from graphjit.library.tracking.base import Trackable as CheckpointableBase
from graphjit.library.tracking.containers import List, Mapping, UniqueNameTracker
from graphjit.library.tracking.manager import CheckpointManager
from graphjit.library.tracking.object_graph import list_objects, object_metadata
from graphjit.library.tracking.python_state import NumpyState
from graphjit.library.tracking.python_state import PythonState as PythonStateWrapper
from graphjit.library.variables.templates import capture_dependencies
from graphjit.tf._namespace import publish

__all__ = [
    "CheckpointManager", "Checkpointable", "CheckpointableBase", "List", "Mapping", "NoDependency", "NumpyState",
    "PythonStateWrapper", "UniqueNameTracker", "capture_dependencies", "list_objects", "object_metadata",
]  # fmt: skip

publish(__name__)
