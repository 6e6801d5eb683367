"""`tf.saved_model`: a folder with tagged meta graphs, their signatures, a checkpoint and assets."""
