"""`tf.io`: files, records and their parsing."""

from graphjit.formats.graph_def import write_graph
from graphjit.library.io import gfile
from graphjit.library.io.tf_record import TFRecordCompressionType, TFRecordOptions, TFRecordWriter, tf_record_iterator
