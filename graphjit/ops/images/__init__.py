"""The op types of `tf.image`, which holds their wrappers. Importing this registers them."""

from graphjit.ops.images import boxes, codecs, colours, crops, resizing
