"""`tf.data`: input pipelines."""

from graphjit.data import experimental
from graphjit.data.dataset import Dataset, make_initializable_iterator, make_one_shot_iterator
from graphjit.data.iterator import Iterator
from graphjit.data.readers import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from graphjit.data.structure import get_output_classes, get_output_shapes, get_output_types
