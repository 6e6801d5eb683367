"""`tf.keras.layers`."""

from graphjit.library.keras.engine.base_layer import Layer
from graphjit.library.keras.engine.configs import deserialize, serialize
from graphjit.library.keras.engine.input_layer import Input, InputLayer
from graphjit.library.keras.engine.specs import InputSpec
from graphjit.library.keras.layers.advanced_activations import (
    ELU,
    Activation,
    LeakyReLU,
    PReLU,
    ReLU,
    Softmax,
    ThresholdedReLU,
)
from graphjit.library.keras.layers.attention import AdditiveAttention, Attention
from graphjit.library.keras.layers.cells import AbstractRNNCell, GRUCell, LSTMCell, SimpleRNNCell, StackedRNNCells
from graphjit.library.keras.layers.convolutional import *
from graphjit.library.keras.layers.convolutional_recurrent import ConvLSTM2D
from graphjit.library.keras.layers.core import *
from graphjit.library.keras.layers.kernelized import RandomFourierFeatures
from graphjit.library.keras.layers.local import LocallyConnected1D, LocallyConnected2D
from graphjit.library.keras.layers.merge import *
from graphjit.library.keras.layers.noise import *
from graphjit.library.keras.layers.normalization import BatchNormalization, LayerNormalization
from graphjit.library.keras.layers.pooling import *
from graphjit.library.keras.layers.recurrent import GRU, LSTM, RNN, SimpleRNN
from graphjit.library.keras.layers.resizing import *
from graphjit.library.keras.layers.wrappers import Bidirectional, TimeDistributed, Wrapper
