"""`tf.keras.callbacks`: objects that `fit`, `evaluate` and `predict` call as they go."""

from graphjit.library.keras.callbacks.base import Callback, History, LambdaCallback
from graphjit.library.keras.callbacks.loggers import BaseLogger, CSVLogger, ProgbarLogger, RemoteMonitor
from graphjit.library.keras.callbacks.steering import (
    EarlyStopping,
    LearningRateScheduler,
    ModelCheckpoint,
    ReduceLROnPlateau,
    TerminateOnNaN,
)
from graphjit.library.keras.callbacks.tensorboard import TensorBoard
from graphjit.tf._namespace import publish

__all__ = [
    "BaseLogger", "CSVLogger", "Callback", "EarlyStopping", "History", "LambdaCallback", "LearningRateScheduler",
    "ModelCheckpoint", "ProgbarLogger", "ReduceLROnPlateau", "RemoteMonitor", "TensorBoard", "TerminateOnNaN",
]  # fmt: skip

publish(__name__)
