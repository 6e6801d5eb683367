"""`tf.contrib.summary`: summaries that write themselves to the default writer."""

from graphjit.library.contrib.summary import (
    always_record_summaries,
    audio,
    create_db_writer,
    create_file_writer,
    eval_dir,
    generic,
    graph,
    histogram,
    image,
    import_event,
    never_record_summaries,
    record_summaries_every_n_global_steps,
    scalar,
    should_record_summaries,
)
from graphjit.library.contrib.summary import create_file_writer as create_summary_file_writer
from graphjit.library.summary.recording import SummaryWriter, flush, initialize, summary_writer_initializer_op
from graphjit.library.summary.recording import all_v2_summary_ops as all_summary_ops
from graphjit.tf._namespace import publish

__all__ = [
    "SummaryWriter", "all_summary_ops", "always_record_summaries", "audio", "create_db_writer", "create_file_writer",
    "create_summary_file_writer", "eval_dir", "flush", "generic", "graph", "histogram", "image", "import_event",
    "initialize", "never_record_summaries", "record_summaries_every_n_global_steps", "scalar",
    "should_record_summaries", "summary_writer_initializer_op",
]  # fmt: skip

publish(__name__)
