"""`tf.keras.optimizers`."""

from typing import TYPE_CHECKING

from graphjit.library.keras.optimizers import (
    SGD,
    Adadelta,
    Adagrad,
    Adam,
    Adamax,
    Ftrl,
    Nadam,
    Optimizer,
    RMSprop,
    deserialize,
    get,
    serialize,
)
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.keras.optimizers import schedules

__all__ = [
    "Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "Nadam", "Optimizer", "RMSprop", "SGD", "deserialize", "get",
    "schedules", "serialize",
]  # fmt: skip

publish(__name__)
