"""`tf.summary`: the summary ops, and the writer of TensorBoard's files."""

from graphjit.library.summary.writer import FileWriter, FileWriterCache
from graphjit.ops.summaries import audio, histogram, image, merge, merge_all, scalar, tensor_summary, text
