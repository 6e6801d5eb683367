"""`tf.version`: the TensorFlow that graphjit stands in for. Its own version is in the package's metadata."""

VERSION = "1.14.0"
GIT_VERSION = "graphjit"
COMPILER_VERSION = "graphjit"
GRAPH_DEF_VERSION = 38
GRAPH_DEF_VERSION_MIN_CONSUMER = 0
GRAPH_DEF_VERSION_MIN_PRODUCER = 0
