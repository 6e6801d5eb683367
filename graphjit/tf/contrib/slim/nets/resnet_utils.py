"""`tf.contrib.slim.nets.resnet_utils`."""

from graphjit.library.contrib.slim.nets.resnet_utils import (
    Block,
    Family,
    conv2d_same,
    narrowed,
    projection,
    resnet_arg_scope,
    stack_blocks_dense,
    subsample,
)
from graphjit.tf._namespace import publish

__all__ = [
    "Block", "Family", "conv2d_same", "narrowed", "projection", "resnet_arg_scope", "stack_blocks_dense", "subsample",
]  # fmt: skip

publish(__name__)
