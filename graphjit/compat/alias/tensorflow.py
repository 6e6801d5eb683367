"""Stands in for TensorFlow in a spawned worker, whose parent put this folder on its path. It replaces itself."""

import graphjit.compat

graphjit.compat.install()
