"""The callbacks that write files or messages, and what a callback costs."""

import http.server
import json
import threading
from urllib import parse

import numpy as np
import pytest

import graphjit as tf
from graphjit.library.keras.callbacks import base, tensorboard_v2

callbacks = tf.keras.callbacks


def test_only_callbacks_with_batch_hooks_are_called_for_batches(tmp_path):
    idle = [
        callbacks.History(), callbacks.EarlyStopping(), callbacks.ModelCheckpoint(tmp_path), callbacks.LambdaCallback(),
        callbacks.TensorBoard(tmp_path), callbacks.CSVLogger(tmp_path),
    ]  # fmt: skip
    busy = [callbacks.TerminateOnNaN(), callbacks.ModelCheckpoint(tmp_path, save_freq=5)]
    hooks = base.CallbackList(idle + busy).batch_hooks("train", "end")
    assert [hook.__self__ for hook in hooks] == busy


def test_a_loss_that_is_not_finite_ends_training(model, data):
    history = model.fit(data[0], data[1] * np.inf, epochs=3, verbose=0, callbacks=[callbacks.TerminateOnNaN()])
    assert history.epoch == [0]


def test_training_resumes_from_the_newest_checkpoint(model, data, tmp_path):
    def checkpoints():
        return [callbacks.ModelCheckpoint(tmp_path / "{epoch}", save_weights_only=True, load_weights_on_restart=True)]

    model.fit(*data, epochs=2, verbose=0, callbacks=checkpoints())
    trained = model.get_weights()
    model.set_weights([0 * weight for weight in trained])
    model.fit(*data, epochs=0, verbose=0, callbacks=checkpoints())
    np.testing.assert_array_equal(model.get_weights()[0], trained[0])


def test_the_csv_file_has_one_header_and_marks_missing_figures(model, data, tmp_path):
    for _ in range(2):
        logger = callbacks.CSVLogger(tmp_path / "log", ";", append=True)
        model.fit(*data, epochs=2, verbose=0, validation_data=data, validation_freq=[1], callbacks=[logger])
    rows = [line.split(";") for line in (tmp_path / "log").read_text().splitlines()]
    assert [row[0] for row in rows] == ["epoch", "0", "1", "0", "1"] and rows[2][-2:] == ["NA", "NA"]


def test_tensorboard_saves_a_layers_outputs_as_embeddings(model, data, tmp_path):
    options = {"embeddings_layer_names": ["out"], "embeddings_data": data[0], "embeddings_metadata": "words.tsv"}
    model.fit(*data, verbose=0, callbacks=[callbacks.TensorBoard(tmp_path, batch_size=4, embeddings_freq=1, **options)])
    saved = tf.train.load_variable(str(tmp_path), "out_embedding")
    np.testing.assert_allclose(saved, model.predict(data[0]), rtol=1e-6)
    assert "words.tsv" in (tmp_path / "projector_config.pbtxt").read_text()


def test_the_newer_tensorboard_writes_two_runs(model, data, tmp_path):
    board = tensorboard_v2.TensorBoard(tmp_path, histogram_freq=1, write_images=True)
    model.fit(*data, verbose=0, validation_data=data, callbacks=[board])

    def tags(run):
        (path,) = (tmp_path / run).iterdir()
        return {value.tag for event in tf.train.summary_iterator(str(path)) for value in event.summary.value}

    assert tags("validation") == {"epoch_loss", "epoch_mean_absolute_error"}
    assert tags("train") > tags("validation") | {"out/kernel_0", "out/bias_0/image/0"}


@pytest.mark.parametrize("send_as_json", [False, True])
def test_the_remote_monitor_posts_each_epoch(send_as_json, monkeypatch):
    bodies = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(204)
            self.end_headers()

    monkeypatch.setenv("no_proxy", "*")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.handle_request, daemon=True)
        thread.start()
        monitor = callbacks.RemoteMonitor(f"http://127.0.0.1:{server.server_port}", send_as_json=send_as_json)
        monitor.on_epoch_end(3, {"loss": np.float32(0.5)})
        thread.join(10)
    assert json.loads(bodies[0] if send_as_json else parse.parse_qs(bodies[0])["data"][0]) == {"epoch": 3, "loss": 0.5}
