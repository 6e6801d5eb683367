"""`tf.contrib.learn.preprocessing.categorical_vocabulary`."""

from graphjit.library.contrib.learn.preprocessing.categorical_vocabulary import CategoricalVocabulary
from graphjit.tf._namespace import publish

__all__ = ["CategoricalVocabulary"]

publish(__name__)
