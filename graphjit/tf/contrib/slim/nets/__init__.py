"""`tf.contrib.slim.nets`: well-known image classifiers, with the variable names of their published checkpoints."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.contrib.slim.nets import alexnet, inception, overfeat, resnet_utils, resnet_v1, resnet_v2, vgg

__all__ = ["alexnet", "inception", "overfeat", "resnet_utils", "resnet_v1", "resnet_v2", "vgg"]

publish(__name__)
