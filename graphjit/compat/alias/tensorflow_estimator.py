"""Stands in for `tensorflow_estimator`, like its neighbour for TensorFlow. It replaces itself."""

import importlib
import sys

import graphjit.compat

graphjit.compat.install()
del sys.modules[__name__]
importlib.import_module(__name__)
