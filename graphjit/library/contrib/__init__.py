"""`tf.contrib`. Each member loads when it is first used."""
