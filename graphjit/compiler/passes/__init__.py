"""Rewrites of a program that keep its results. `compiler/pipeline.py` gives their order."""
