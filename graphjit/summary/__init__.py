"""`tf.summary`: the summary ops, and the writer of TensorBoard's files."""

from graphjit.ops.summaries import audio, histogram, image, merge, merge_all, scalar, tensor_summary, text
from graphjit.summary.writer import FileWriter, FileWriterCache
