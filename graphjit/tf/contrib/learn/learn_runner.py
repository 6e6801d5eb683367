"""`tf.contrib.learn.learn_runner`: runs one schedule of an Experiment."""

from graphjit.library.contrib.learn.experiment import run
from graphjit.tf._namespace import publish

__all__ = ["run"]

publish(__name__)
