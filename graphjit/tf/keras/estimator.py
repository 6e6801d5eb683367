"""Keras models as estimators."""

from graphjit.library.estimator.keras_models import model_to_estimator
from graphjit.tf._namespace import publish

__all__ = ["model_to_estimator"]

publish(__name__)
