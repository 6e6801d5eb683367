"""Keras, as far as programs that run their own graphs use it."""

__version__ = "2.2.4-tf"
