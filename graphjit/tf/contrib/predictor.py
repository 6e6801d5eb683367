"""`tf.contrib.predictor`: a trained model as a function of arrays."""

from graphjit.library.contrib.predictor import from_estimator, from_saved_model
from graphjit.tf._namespace import publish

__all__ = ["from_estimator", "from_saved_model"]

publish(__name__)
