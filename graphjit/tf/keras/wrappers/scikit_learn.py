"""Keras models as estimators of scikit-learn."""

from graphjit.library.keras.training.scikit_learn import KerasClassifier, KerasRegressor
from graphjit.tf._namespace import publish

__all__ = ["KerasClassifier", "KerasRegressor"]

publish(__name__)
