"""Keras, as far as programs that run their own graphs use it."""
