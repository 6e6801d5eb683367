"""`tf.summary`: the summary ops, and the writer of TensorBoard's files."""

from typing import TYPE_CHECKING

from graphjit.library.summary.recording import all_v2_summary_ops, initialize
from graphjit.library.summary.writer import FileWriter, FileWriterCache
from graphjit.ops.summaries import audio, histogram, image, merge, merge_all, scalar, tensor_summary, text
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.formats.protos import Event, SessionLog, Summary, SummaryDescription, TaggedRunMetadata

__all__ = [
    "Event", "FileWriter", "FileWriterCache", "SessionLog", "Summary", "SummaryDescription", "TaggedRunMetadata",
    "all_v2_summary_ops", "audio", "histogram", "image", "initialize", "merge", "merge_all", "scalar", "tensor_summary",
    "text",
]  # fmt: skip

publish(__name__)
