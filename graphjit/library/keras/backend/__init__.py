"""`tf.keras.backend`: Keras' settings and session, and its spellings of common ops."""

from graphjit.graph import name_scope
from graphjit.library.keras.backend.neural import *
from graphjit.library.keras.backend.recurrence import rnn
from graphjit.library.keras.backend.state import *
from graphjit.library.keras.backend.tensors import *
from graphjit.ops.array import gather, identity, ones_like, reshape, shape, stack, tile, transpose, zeros_like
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
    pow,
    round,
    sigmoid,
    sign,
    sin,
    square,
    tanh,
)
from graphjit.ops.nn import softmax, softplus, softsign
from graphjit.ops.state import assign as update
from graphjit.ops.state import assign_add as update_add
from graphjit.ops.state import assign_sub as update_sub
