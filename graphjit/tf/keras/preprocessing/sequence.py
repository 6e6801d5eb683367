"""`tf.keras.preprocessing.sequence`."""

from graphjit.library.keras.preprocessing.sequence import (
    TimeseriesGenerator,
    make_sampling_table,
    pad_sequences,
    skipgrams,
)
from graphjit.tf._namespace import publish

__all__ = ["TimeseriesGenerator", "make_sampling_table", "pad_sequences", "skipgrams"]

publish(__name__)
