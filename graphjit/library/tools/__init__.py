"""The programs of `tensorflow.python.tools` that prepare a graph file for serving."""
