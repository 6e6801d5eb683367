"""`tf.keras`, as far as programs that run their own graphs use it."""

from typing import TYPE_CHECKING

from graphjit.library.keras import __version__ as __version__
from graphjit.library.keras.engine.input_layer import Input
from graphjit.library.keras.models import Model, Sequential
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.keras import (
        activations,
        applications,
        backend,
        callbacks,
        constraints,
        datasets,
        estimator,
        experimental,
        initializers,
        layers,
        losses,
        metrics,
        models,
        optimizers,
        preprocessing,
        regularizers,
        utils,
        wrappers,
    )

__all__ = [
    "Input", "Model", "Sequential", "activations", "applications", "backend", "callbacks", "constraints",
    "datasets", "estimator", "experimental", "initializers", "layers", "losses", "metrics", "models", "optimizers",
    "preprocessing", "regularizers", "utils", "wrappers",
]  # fmt: skip

publish(__name__)
