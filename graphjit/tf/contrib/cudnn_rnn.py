"""`tf.contrib.cudnn_rnn`: recurrent networks with cuDNN's parameters, on any device."""

from graphjit.library.contrib.cudnn_rnn.cells import CudnnCompatibleGRUCell, CudnnCompatibleLSTMCell
from graphjit.library.contrib.cudnn_rnn.layers import CudnnGRU, CudnnLSTM, CudnnRNNRelu, CudnnRNNTanh
from graphjit.library.contrib.cudnn_rnn.saveables import (
    CudnnGRUSaveable,
    CudnnLSTMSaveable,
    CudnnParamsFormatConverterGRU,
    CudnnParamsFormatConverterLSTM,
    CudnnParamsFormatConverterRelu,
    CudnnParamsFormatConverterTanh,
    CudnnRNNReluSaveable,
    CudnnRNNTanhSaveable,
)
from graphjit.tf._namespace import publish

__all__ = [
    "CudnnCompatibleGRUCell", "CudnnCompatibleLSTMCell", "CudnnGRU", "CudnnGRUSaveable", "CudnnLSTM",
    "CudnnLSTMSaveable", "CudnnParamsFormatConverterGRU", "CudnnParamsFormatConverterLSTM",
    "CudnnParamsFormatConverterRelu", "CudnnParamsFormatConverterTanh", "CudnnRNNRelu", "CudnnRNNReluSaveable",
    "CudnnRNNTanh", "CudnnRNNTanhSaveable",
]  # fmt: skip

publish(__name__)
