"""`tf.initializers`."""

from graphjit.library.variables import global_variables_initializer as global_variables
from graphjit.library.variables import initialize_local_variables as local_variables
from graphjit.library.variables import initialize_variables as variables
from graphjit.library.variables import tables_initializer
from graphjit.library.variables.initializers import Constant as constant
from graphjit.library.variables.initializers import GlorotNormal as glorot_normal
from graphjit.library.variables.initializers import GlorotUniform as glorot_uniform
from graphjit.library.variables.initializers import Identity as identity
from graphjit.library.variables.initializers import Ones as ones
from graphjit.library.variables.initializers import Orthogonal as orthogonal
from graphjit.library.variables.initializers import RandomNormal as random_normal
from graphjit.library.variables.initializers import RandomUniform as random_uniform
from graphjit.library.variables.initializers import TruncatedNormal as truncated_normal
from graphjit.library.variables.initializers import UniformUnitScaling as uniform_unit_scaling
from graphjit.library.variables.initializers import VarianceScaling as variance_scaling
from graphjit.library.variables.initializers import Zeros as zeros
from graphjit.library.variables.initializers import he_normal, he_uniform, lecun_normal, lecun_uniform
from graphjit.tf._namespace import publish

__all__ = [
    "constant", "global_variables", "glorot_normal", "glorot_uniform", "he_normal", "he_uniform", "identity",
    "lecun_normal", "lecun_uniform", "local_variables", "ones", "orthogonal", "random_normal", "random_uniform",
    "tables_initializer", "truncated_normal", "uniform_unit_scaling", "variables", "variance_scaling", "zeros",
]  # fmt: skip

publish(__name__)
