"""The MNIST loaders, on small generated files and a server on loopback."""

import gzip
import http.server
import io
import threading

import numpy as np
import pytest

import graphjit as tf
from graphjit.library import mnist as input_data
from graphjit.library.keras.datasets import download, fashion_mnist, mnist

random = np.random.default_rng(0)
ARRAYS = {
    "x_train": random.integers(256, size=(12, 28, 28), dtype=np.uint8),
    "y_train": random.integers(10, size=12, dtype=np.uint8),
    "x_test": random.integers(256, size=(4, 28, 28), dtype=np.uint8),
    "y_test": random.integers(10, size=4, dtype=np.uint8),
}
TRAIN_IMAGES, TRAIN_LABELS = "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


IDX_NAMES = [TRAIN_IMAGES, TRAIN_LABELS, "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"]
FILES = {name: gzip.compress(idx(array)) for name, array in zip(IDX_NAMES, ARRAYS.values())}
FILES["mnist.npz"] = npz(**ARRAYS)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body, fault = FILES[self.path[1:]], self.server.fault
        if fault == "silence":
            self.rfile.read()  # until the client gives up
        elif fault == "not found":
            self.send_error(404)
        else:
            body = b"<html>Log in first</html>" if fault == "wrong content" else body
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:100] if fault == "cut short" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Stands in for every default address, so that no test can reach the network."""
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fault, server.url = [], None, f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(mnist, "_URL", server.url + "mnist.npz")
        monkeypatch.setattr(fashion_mnist, "_BASE_URL", server.url)
        monkeypatch.setenv("KERAS_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "*")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def read(server, tmp_path):
    """read_data_sets on a folder that holds the four files."""
    for name in IDX_NAMES:
        (tmp_path / name).write_bytes(FILES[name])
    return lambda **options: input_data.read_data_sets(
        tmp_path, **{"validation_size": 2, "source_url": server.url, **options}
    )


def assert_is_the_data(loaded):
    for got, want in zip([*loaded[0], *loaded[1]], ARRAYS.values(), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(("loader", "files"), [(mnist, 1), (fashion_mnist, 4)])
def test_keras_files_are_downloaded_once_with_progress(server, tmp_path, capsys, loader, files):
    assert_is_the_data(loader.load_data())
    assert_is_the_data(loader.load_data())
    assert len(server.requests) == len([path for path in tmp_path.rglob("*") if path.is_file()]) == files
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("Downloading")) == ("", files)


def test_files_in_the_usual_place_are_used_as_they_are(server, tmp_path, monkeypatch):
    monkeypatch.delenv("KERAS_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = tmp_path / ".keras" / "datasets"
    (folder / "fashion-mnist").mkdir(parents=True)
    (folder / ".other.npz").write_bytes(FILES["mnist.npz"])
    for name in IDX_NAMES:
        (folder / "fashion-mnist" / name).write_bytes(FILES[name])
    assert_is_the_data(tf.keras.datasets.mnist.load_data(".other.npz"))
    assert_is_the_data(tf.keras.datasets.mnist.load_data(path=folder / ".other.npz"))
    assert_is_the_data(tf.keras.datasets.fashion_mnist.load_data())
    assert server.requests == []


def test_read_data_sets_downloads_only_what_is_absent(read, server, tmp_path):
    (tmp_path / TRAIN_LABELS).unlink()
    assert read().train.num_examples == 10
    assert server.requests == ["/" + TRAIN_LABELS]


@pytest.mark.parametrize("fault", ["silence", "not found", "wrong content", "cut short"])
def test_a_failed_download_leaves_nothing_and_says_what_to_put_where(server, tmp_path, monkeypatch, fault):
    server.fault = fault
    if fault == "silence":
        monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(OSError, match="Could not download") as caught:
        mnist.load_data()
    assert server.url + "mnist.npz" in str(caught.value)
    assert f"save it as {tmp_path / 'datasets' / 'mnist.npz'}" in str(caught.value)
    assert list((tmp_path / "datasets").iterdir()) == []


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"plain text",
        FILES[TRAIN_IMAGES][:-20],
        FILES[TRAIN_IMAGES][:50] + bytes(8) + FILES[TRAIN_IMAGES][58:],
        FILES[TRAIN_LABELS],
        gzip.compress(idx(ARRAYS["x_train"])[:-1]),
        gzip.compress(idx(ARRAYS["x_train"][1:])),
    ],
    ids=["empty", "not gzip", "truncated", "corrupt", "labels", "short of its header", "fewer images than labels"],
)
def test_a_damaged_idx_file_is_named(read, tmp_path, content):
    (tmp_path / TRAIN_IMAGES).write_bytes(content)
    with pytest.raises(ValueError, match=TRAIN_IMAGES):
        read()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        FILES["mnist.npz"][:-30],
        FILES["mnist.npz"][:500] + bytes(8) + FILES["mnist.npz"][508:],
        npz(x_train=ARRAYS["x_train"]),
        npz(**{**ARRAYS, "y_test": np.array([{}], object)}),
    ],
    ids=["empty", "truncated", "corrupt", "arrays missing", "pickled"],
)
def test_a_damaged_npz_file_is_named(tmp_path, content):
    (tmp_path / "bad.npz").write_bytes(content)
    with pytest.raises(ValueError, match="bad.npz is damaged"):
        mnist.load_data(tmp_path / "bad.npz")


def test_images_are_flat_scaled_floats_by_default(read, tmp_path, capsys):
    train, validation, test = read()
    scaled = ARRAYS["x_train"].reshape(12, 784).astype(np.float32) * np.float32(1 / 255)
    np.testing.assert_array_equal(validation.images, scaled[:2], strict=True)
    np.testing.assert_array_equal(train.images, scaled[2:], strict=True)
    np.testing.assert_array_equal(test.labels, ARRAYS["y_test"], strict=True)
    assert capsys.readouterr().out.splitlines() == [f"Extracting {tmp_path / name}" for name in IDX_NAMES]


def test_raw_images_and_one_hot_labels(read):
    data = read(one_hot=True, dtype=tf.uint8, reshape=False, validation_size=0)
    np.testing.assert_array_equal(data.train.images, ARRAYS["x_train"][..., None], strict=True)
    np.testing.assert_array_equal(data.train.labels, np.eye(10)[ARRAYS["y_train"]], strict=True)
    assert data.validation.labels.shape == (0, 10)


def test_bad_arguments_are_refused(read):
    with pytest.raises(TypeError, match="float64"):
        read(dtype=tf.float64)
    with pytest.raises(ValueError, match="validation_size"):
        read(validation_size=13)


def test_fake_data_is_constant(read):
    data = read(fake_data=True, one_hot=True)
    assert data.test.num_examples == 10000
    assert data.train.next_batch(2, fake_data=True) == ([[1] * 784] * 2, [[1, 0, 0, 0, 0, 0, 0, 0, 0, 0]] * 2)


def test_open_files_can_be_extracted():
    assert input_data.extract_images(io.BytesIO(FILES[TRAIN_IMAGES])).shape == (12, 28, 28, 1)
    assert input_data.extract_labels(io.BytesIO(FILES[TRAIN_LABELS]), True, 11).shape == (12, 11)


# Recorded from TensorFlow 1.14.
@pytest.mark.parametrize(
    ("sizes", "shuffle", "batches", "epochs"),
    [
        ([2, 2, 2, 2, 2, 1, 4], True, [[2, 1], [4, 0], [3, 2], [4, 3], [0, 1], [3], [0, 4, 1, 2]], 2),
        ([5, 5, 0, 3], True, [[2, 1, 4, 0, 3], [2, 4, 3, 0, 1], [], [3, 0, 4]], 2),
        ([7, 1, 12, 2], True, [[2, 1, 4, 0, 3, 2, 4], [3], [0, 1, 3, 0, 4, 1, 2], [1, 3, 0, 4, 2]], 3),
        ([3, 3, 3, 7], False, [[0, 1, 2], [3, 4, 0], [1, 2, 3], [4, 0, 1, 2, 3, 4]], 2),
    ],
)
def test_batches_are_tensorflows(sizes, shuffle, batches, epochs):
    data = input_data.DataSet(np.arange(5).reshape(5, 1, 1, 1), np.arange(5), dtype=tf.uint8, seed=1)
    for size, expected in zip(sizes, batches, strict=True):
        images, labels = data.next_batch(size, shuffle=shuffle)
        assert images.ravel().tolist() == labels.tolist() == expected
    assert data.epochs_completed == epochs


@pytest.mark.parametrize(
    ("graph_seed", "seed", "used"), [(7, None, 7), (7, 3, 3), (None, 0, 0), (0, 0, 2**31 - 1), (-3, None, 2**31 - 4)]
)
def test_loading_reseeds_numpy_as_tensorflow_does(read, graph_seed, seed, used):
    tf.get_default_graph().seed = graph_seed
    tf.constant(1)
    read(seed=seed)
    assert np.random.rand() == np.random.RandomState(used).rand()
