"""`tf.contrib.slim.nets.vgg`."""

from graphjit.library.contrib.slim.nets.vgg import vgg_16, vgg_19, vgg_a, vgg_arg_scope, vgg_d, vgg_e
from graphjit.tf._namespace import publish

__all__ = ["vgg_16", "vgg_19", "vgg_a", "vgg_arg_scope", "vgg_d", "vgg_e"]

publish(__name__)
