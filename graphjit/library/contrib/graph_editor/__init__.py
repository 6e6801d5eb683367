"""`tf.contrib.graph_editor`: selects, rewires and copies the ops of a graph before it is run."""
