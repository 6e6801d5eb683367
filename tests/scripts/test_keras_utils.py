"""`tf.keras.utils`, with downloads from a server of the test's own."""

import functools
import hashlib
import http.server
import io
import tarfile
import threading
import zipfile
from pathlib import Path

import pytest

import graphjit as tf


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder that is served, and a `get_file` for the files in it."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "site").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def get(name, **options):
            origin = f"http://127.0.0.1:{server.server_port}/{name}"
            return Path(tf.keras.utils.get_file("data", origin, cache_dir=tmp_path / "cache", **options))

        yield folder, get
        server.shutdown()


def write_tar(path, name):
    with tarfile.open(path, "w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = 3
        archive.addfile(member, io.BytesIO(b"abc"))


def test_a_file_is_downloaded_again_only_if_its_hash_is_wrong(site):
    folder, get = site
    (folder / "a").write_bytes(b"old")
    assert get("a").read_bytes() == b"old"
    (folder / "a").write_bytes(b"new")
    assert get("a", md5_hash=hashlib.md5(b"old").hexdigest()).read_bytes() == b"old"
    assert get("a", file_hash=hashlib.sha256(b"new").hexdigest()).read_bytes() == b"new"


@pytest.mark.parametrize(("name", "cause"), [("absent", "404"), ("a", "md5 hash is")])
def test_a_failed_download_leaves_nothing(site, tmp_path, name, cause):
    folder, get = site
    (folder / "a").write_bytes(b"other")
    with pytest.raises(OSError, match=cause):
        get(name, file_hash="0" * 32)
    assert not list((tmp_path / "cache" / "datasets").iterdir())


def test_archives_are_unpacked(site):
    folder, get = site
    write_tar(folder / "a.tgz", "data/x.txt")
    assert (get("a.tgz", untar=True) / "x.txt").read_text() == "abc"
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.writestr("y.txt", "def")
    assert (get("a.zip", extract=True, cache_subdir="zips").parent / "y.txt").read_text() == "def"


def test_an_archive_cannot_write_outside_the_cache(site, tmp_path):
    folder, get = site
    write_tar(folder / "a.tgz", "../../outside.txt")
    with pytest.raises(tarfile.TarError, match="outside"):
        get("a.tgz", untar=True)
    assert not (tmp_path / "outside.txt").exists()


def test_custom_objects_are_found_within_their_scope():
    with tf.keras.utils.custom_object_scope({"doubled": (doubled := lambda x: 2 * x)}):
        assert tf.keras.layers.Dense(1, "doubled").activation is doubled
    with pytest.raises(ValueError, match="Unknown activation"):
        tf.keras.layers.Dense(1, "doubled")


def test_a_progress_bar_averages_its_figures(capsys):
    bar = tf.keras.utils.Progbar(4, verbose=2, stateful_metrics=["rate"])
    bar.add(1, [("loss", 4.0), ("rate", 0.1)])
    bar.add(3, [("loss", 0.0), ("rate", 0.2)])
    assert capsys.readouterr().out.endswith("loss: 1.0000 - rate: 0.2000\n")
