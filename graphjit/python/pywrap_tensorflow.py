"""The part of TensorFlow's native module that programs use: its checkpoint reader."""

from graphjit.library.train.checkpoints import CheckpointReader, NewCheckpointReader

__all__ = ["CheckpointReader", "NewCheckpointReader"]
