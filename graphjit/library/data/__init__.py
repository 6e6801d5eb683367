"""`tf.data`: input pipelines."""

from graphjit.library.data import experimental
from graphjit.library.data.dataset import Dataset, make_initializable_iterator, make_one_shot_iterator
from graphjit.library.data.iterator import Iterator
from graphjit.library.data.readers import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from graphjit.library.data.structure import get_output_classes, get_output_shapes, get_output_types
