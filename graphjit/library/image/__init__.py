"""The implementation of `tf.image`: resizing, cropping, colours, boxes and image files."""
