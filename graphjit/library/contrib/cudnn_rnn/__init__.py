"""The implementation of `tf.contrib.cudnn_rnn`, which here runs on any device."""
