"""`tf.keras.backend`: Keras' settings and session, and its spellings of common ops."""

from graphjit.graph import name_scope
from graphjit.library.keras.backend.function import function
from graphjit.library.keras.backend.neural import *
from graphjit.library.keras.backend.recurrence import rnn
from graphjit.library.keras.backend.sequences import *
from graphjit.library.keras.backend.spatial import *
from graphjit.library.keras.backend.state import *
from graphjit.library.keras.backend.tensors import *
from graphjit.ops.array import identity
from graphjit.ops.math import (
    abs,
    cast,
    cos,
    equal,
    exp,
    greater,
    greater_equal,
    less,
    less_equal,
    log,
    maximum,
    minimum,
    not_equal,
    round,
    sigmoid,
    sign,
    sin,
    square,
    tanh,
)
