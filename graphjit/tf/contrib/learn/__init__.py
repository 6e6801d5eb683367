"""`tf.contrib.learn`: its text preprocessing and data set readers."""

from typing import TYPE_CHECKING

from graphjit.library.contrib.learn.modes import ModeKeys
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.learn import datasets, preprocessing

__all__ = ["ModeKeys", "datasets", "preprocessing"]

publish(__name__)
