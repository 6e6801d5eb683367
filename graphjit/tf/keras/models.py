"""`tf.keras.models`."""

from graphjit.library.keras.cloning import clone_model
from graphjit.library.keras.models import Model, Sequential
from graphjit.library.keras.saving.model_config import model_from_config, model_from_json, model_from_yaml
from graphjit.library.keras.saving.save import load_model, save_model
from graphjit.tf._namespace import publish

__all__ = [
    "Model", "Sequential", "clone_model", "load_model", "model_from_config", "model_from_json", "model_from_yaml",
    "save_model",
]  # fmt: skip

publish(__name__)
