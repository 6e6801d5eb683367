"""`tf.contrib.learn.datasets.base`."""

from graphjit.library.contrib.learn.datasets.base import (
    Dataset,
    load_csv_with_header,
    load_csv_without_header,
    load_dataset,
    maybe_download,
)
from graphjit.library.mnist import Datasets
from graphjit.tf._namespace import publish

__all__ = ["Dataset", "Datasets", "load_csv_with_header", "load_csv_without_header", "load_dataset", "maybe_download"]

publish(__name__)
