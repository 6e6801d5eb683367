"""`tf.initializers`."""

# ruff: noqa: F401
from graphjit.variables import global_variables_initializer as global_variables
from graphjit.variables import local_variables_initializer as local_variables
from graphjit.variables import tables_initializer
from graphjit.variables import variables_initializer as variables
from graphjit.variables.initializers import Constant as constant
from graphjit.variables.initializers import GlorotNormal as glorot_normal
from graphjit.variables.initializers import GlorotUniform as glorot_uniform
from graphjit.variables.initializers import Identity as identity
from graphjit.variables.initializers import Ones as ones
from graphjit.variables.initializers import Orthogonal as orthogonal
from graphjit.variables.initializers import RandomNormal as random_normal
from graphjit.variables.initializers import RandomUniform as random_uniform
from graphjit.variables.initializers import TruncatedNormal as truncated_normal
from graphjit.variables.initializers import UniformUnitScaling as uniform_unit_scaling
from graphjit.variables.initializers import VarianceScaling as variance_scaling
from graphjit.variables.initializers import Zeros as zeros
from graphjit.variables.initializers import he_normal, he_uniform, lecun_normal, lecun_uniform
