"""Scalar routines for work that is no loop nest: hashing, parsing, sorting and searching.

They are written in a small subset of Python, which `language.py` describes, and go through the kernels' compiler and
disk cache. numba's own front end would take seconds for each, and would have to be imported to load them again.
"""
