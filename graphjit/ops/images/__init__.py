"""The op types of `tf.image`. Their wrappers are in `graphjit.library.image`."""

from graphjit.ops.images import boxes, codecs, colours, crops, resizing
