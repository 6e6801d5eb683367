"""The `graphjit-bench` command.

`worker`, `stopwatch`, `workloads` and `models` also run in a peer's interpreter, which may be Python 3.7 and has no
graphjit. They therefore keep to that Python, and import each other relatively.
"""
