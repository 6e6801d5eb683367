"""`tensorflow.examples.tutorials.mnist`."""

from graphjit.examples.tutorials.mnist import input_data
