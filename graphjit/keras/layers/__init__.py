"""`tf.keras.layers`."""

from graphjit.keras.engine.base_layer import Input, InputLayer, Layer
from graphjit.keras.engine.configs import deserialize, serialize
from graphjit.keras.layers.advanced_activations import ELU, Activation, LeakyReLU, PReLU, ReLU, Softmax, ThresholdedReLU
from graphjit.keras.layers.cells import GRUCell, LSTMCell, SimpleRNNCell, StackedRNNCells
from graphjit.keras.layers.convolutional import *
from graphjit.keras.layers.core import *
from graphjit.keras.layers.merge import *
from graphjit.keras.layers.normalization import BatchNormalization, LayerNormalization
from graphjit.keras.layers.pooling import *
from graphjit.keras.layers.recurrent import GRU, LSTM, RNN, SimpleRNN
from graphjit.keras.layers.resizing import *
from graphjit.keras.layers.wrappers import Bidirectional, TimeDistributed, Wrapper
from graphjit.layers.specs import InputSpec
