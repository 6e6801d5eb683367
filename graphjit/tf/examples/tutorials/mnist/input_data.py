"""`tf.examples.tutorials.mnist.input_data`."""

from graphjit.library.mnist import (
    DEFAULT_SOURCE_URL,
    DataSet,
    Datasets,
    dense_to_one_hot,
    extract_images,
    extract_labels,
    load_mnist,
    read_data_sets,
)
from graphjit.tf._namespace import publish

__all__ = [
    "DEFAULT_SOURCE_URL", "DataSet", "Datasets", "dense_to_one_hot", "extract_images", "extract_labels", "load_mnist",
    "read_data_sets",
]  # fmt: skip

publish(__name__)
