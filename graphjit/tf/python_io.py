"""`tf.python_io`: TFRecord files."""

from graphjit.formats.tf_record import TFRecordCompressionType, TFRecordOptions, TFRecordWriter, tf_record_iterator
from graphjit.tf._namespace import publish

__all__ = ["TFRecordCompressionType", "TFRecordOptions", "TFRecordWriter", "tf_record_iterator"]

publish(__name__)
