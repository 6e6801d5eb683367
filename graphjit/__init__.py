"""graphjit runs TensorFlow 1.x programs on fused native kernels. `import graphjit as tf` gives TF 1.14's API."""

import sys as _sys

from graphjit import compat, version  # first: compat's import hook makes each later public module a namespace
from graphjit.api.array import *
from graphjit.api.control_flow import *
from graphjit.api.core import *
from graphjit.api.data import *
from graphjit.api.graph_files import *
from graphjit.api.inspection import *
from graphjit.api.linalg import *
from graphjit.api.math import *
from graphjit.api.neural import *
from graphjit.api.persistence import *
from graphjit.api.sparse import *
from graphjit.api.training import *
from graphjit.api.variables import *
from graphjit.compat.modes import (
    disable_eager_execution,
    disable_v2_behavior,
    disable_v2_tensorshape,
    enable_eager_execution,
    enable_v2_behavior,
    executing_eagerly,
)
from graphjit.version import *

__version__ = version.VERSION
__git_version__ = version.GIT_VERSION
__compiler_version__ = version.COMPILER_VERSION

compat.namespaces.attach(compat)
compat.namespaces.attach(_sys.modules[__name__])
