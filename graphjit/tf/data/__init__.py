"""`tf.data`: input pipelines."""

from typing import TYPE_CHECKING

from graphjit.library.data.dataset import Dataset, make_initializable_iterator, make_one_shot_iterator
from graphjit.library.data.iterator import Iterator
from graphjit.library.data.options import Options
from graphjit.library.data.readers import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from graphjit.library.data.structure import get_output_classes, get_output_shapes, get_output_types
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.data import experimental

__all__ = [
    "Dataset", "FixedLengthRecordDataset", "Iterator", "Options", "TFRecordDataset", "TextLineDataset", "experimental",
    "get_output_classes", "get_output_shapes", "get_output_types", "make_initializable_iterator",
    "make_one_shot_iterator",
]  # fmt: skip

publish(__name__)
