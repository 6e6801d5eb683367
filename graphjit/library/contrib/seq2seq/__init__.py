"""`tf.contrib.seq2seq`: decoders that run in a loop, their helpers, attention, and the loss for sequences."""
