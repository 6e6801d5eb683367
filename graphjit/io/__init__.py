"""`tf.io`: files, records and their parsing."""

from graphjit.formats.graph_def import write_graph
from graphjit.io import gfile
from graphjit.io.tf_record import TFRecordCompressionType, TFRecordOptions, TFRecordWriter, tf_record_iterator
