"""`tensorflow.examples`: the MNIST loader of the tutorials."""
