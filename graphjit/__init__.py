"""graphjit runs TensorFlow 1.x programs on fused native kernels. `import graphjit as tf` gives TF 1.14's API."""

from graphjit.api.array import *
from graphjit.api.core import *
from graphjit.api.math import *
from graphjit.api.neural import *
from graphjit.api.training import *
from graphjit.api.variables import *
