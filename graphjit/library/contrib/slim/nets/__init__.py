"""`slim.nets`: well-known image classifiers, with the variable names of their published checkpoints."""

from graphjit.library.contrib.slim.nets import resnet_utils, resnet_v1, resnet_v2, vgg
