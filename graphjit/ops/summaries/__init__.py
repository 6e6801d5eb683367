"""Summary ops: each turns tensors into a serialized Summary message, on the host."""

from graphjit.ops.summaries.wrappers import audio, histogram, image, merge, merge_all, scalar, tensor_summary, text
