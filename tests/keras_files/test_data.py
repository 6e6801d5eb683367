"""Keras' datasets on small generated files, and what comes from Keras-Preprocessing and Keras-Applications."""

import functools
import http.server
import io
import os
import pickle
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import numpy as np
import pytest

import graphjit as tf
from graphjit.library.keras.datasets import cifar, download

keras = tf.keras
TEXTS = np.array([[1, 2, 3], [4], [300, 70000], [2, 2]], object)
IMAGES = (np.arange(2 * 3072) % 251).astype(np.uint8).reshape(2, 3072)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


@pytest.fixture(autouse=True)
def site(monkeypatch, tmp_path):
    """A folder that a server on loopback offers in place of the real ones."""
    (folder := tmp_path / "site").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("no_proxy", "*")
        for module in download, cifar:
            monkeypatch.setattr(module, "ORIGIN", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield folder
        server.shutdown()


def pack(path, batches, protocol=2):
    with tarfile.open(path, "w:gz") as archive:
        for name, batch in batches.items():
            member, data = tarfile.TarInfo(f"folder/{name}"), pickle.dumps(batch, protocol)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_cifar10_is_downloaded_and_read(site, protocol):
    names = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
    pack(
        site / "cifar-10-python.tar.gz",
        {x: {b"data": IMAGES, b"labels": [k, 9]} for k, x in enumerate(names)},
        protocol,
    )
    (x_train, y_train), (x_test, y_test) = keras.datasets.cifar10.load_data()
    assert (x_train.shape, y_train.dtype, y_train[::2, 0].tolist()) == ((10, 32, 32, 3), np.uint8, [0, 1, 2, 3, 4])
    assert (x_test[1, 0, 1].tolist(), y_test.tolist()) == (IMAGES[1, 1::1024].tolist(), [[5], [9]])


def test_cifar100_is_read_from_an_unpacked_folder():
    (folder := Path("datasets/cifar-100-python")).mkdir(parents=True)
    for name in "train", "test":
        (folder / name).write_bytes(pickle.dumps({"data": IMAGES, "fine_labels": [50, 60], "coarse_labels": [1, 2]}))
    assert keras.datasets.cifar100.load_data("coarse")[1][1].tolist() == [[1], [2]]


def test_texts_are_shuffled_and_encoded_as_in_tensorflow(site):
    np.savez(site / "imdb.npz", x_train=TEXTS, y_train=[0, 1, 2, 3], x_test=TEXTS[:2], y_test=[4, 5])
    np.savez(site / "reuters.npz", x=TEXTS, y=[0, 1, 2, 3])
    (x, y), (_, y_test) = keras.datasets.imdb.load_data(num_words=7, skip_top=1)
    assert (x.tolist(), y.tolist(), y_test.tolist()) == (
        [[1, 5, 5], [1, 2, 2], [1, 4, 5, 6], [1, 2]],
        [3, 2, 0, 1],
        [5, 4],
    )
    (x, y), (x_test, _) = keras.datasets.reuters.load_data(maxlen=3, start_char=None, oov_char=None)
    assert (x.tolist(), y.tolist(), x_test.tolist()) == ([[5, 5], [303]], [3, 2], [[7]])


def test_boston_housing_is_split():
    os.mkdir("datasets")
    np.savez("datasets/boston_housing.npz", x=np.arange(10).reshape(5, 2), y=np.arange(5.0))
    (x, y), (_, y_test) = keras.datasets.boston_housing.load_data()
    assert (x[:, 0] == 2 * y).all() and (y.tolist(), y_test.tolist()) == ([1.0, 0.0, 3.0, 2.0], [4.0])


def test_pickles_in_datasets_call_nothing(site):
    np.savez(site / "reuters.npz", x=np.array([MakesAFolder()]), y=[0])
    pack(site / "cifar-100-python.tar.gz", {"train": {"data": MakesAFolder(), "fine_labels": [0]}})
    for dataset in keras.datasets.reuters, keras.datasets.cifar100:
        with pytest.raises(OSError, match="Could not download"):
            dataset.load_data()
    assert not os.path.exists("made") and not os.listdir("datasets")


def test_preprocessing_gives_sequences_in_the_data_format_of_keras():
    keras.backend.set_image_data_format("channels_first")
    try:
        generator = keras.preprocessing.image.ImageDataGenerator(rescale=0.5)
    finally:
        keras.backend.set_image_data_format("channels_last")
    batches = generator.flow(np.ones((5, 3, 2, 2)), batch_size=2)
    assert isinstance(batches, keras.utils.Sequence) and generator.channel_axis == 1
    assert (len(batches), batches[2].shape, batches[0].mean()) == (3, (1, 3, 2, 2), 0.5)
    assert isinstance(keras.preprocessing.sequence.TimeseriesGenerator([1, 2, 3], [4, 5, 6], 2), keras.utils.Sequence)
    assert keras.preprocessing.text.text_to_word_sequence("One, two") == ["one", "two"]


def test_an_application_has_the_weights_that_it_has_in_tensorflow():
    pytest.importorskip("keras_applications")
    assert keras.applications.MobileNet((32, 32, 3), alpha=0.25, weights=None).count_params() == 475544
    assert keras.applications.mobilenet.preprocess_input(np.full((1, 1, 3), 255.0)).max() == 1


def test_without_the_extra_the_modules_import_and_name_it_when_used():
    code = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["keras_preprocessing", "keras_applications", "h5py"]))
        from graphjit import keras
        assert keras.preprocessing.sequence.pad_sequences([[1]], 2).tolist() == [[0, 1]]
        uses = keras.preprocessing.image.ImageDataGenerator, keras.applications.VGG16, keras.models.load_model
        for use in uses:
            try:
                use("m.h5")
            except ImportError as error:
                print(error)
    """
    done = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.stdout.count("graphjit[keras]") == 3, done.stderr
