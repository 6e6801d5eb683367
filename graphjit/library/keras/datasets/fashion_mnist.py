"""`tf.keras.datasets.fashion_mnist`: 70,000 pictures of clothes, as uint8 arrays of 28 by 28."""

from graphjit.library.keras.datasets import download, idx

_BASE_URL = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"


def load_data() -> tuple[idx.Split, idx.Split]:
    return idx.load_splits(download.keras_folder() / "fashion-mnist", _BASE_URL)
