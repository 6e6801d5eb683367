"""Whatever happens to the kernel cache, the worst outcome is a recompile."""

import hashlib
import os
import sys
import time

import pytest

from graphjit.kernels import cache
from graphjit.kernels.cpu import jit, target
from tests.runtime import children

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")
PROGRAM = """
    session, x = tf.Session(), tf.placeholder(tf.float32, [None, 40])
    assert session.run(tf.reduce_sum(tf.matmul(x, x + 1)), {x: np.ones((40, 40))}) == 128000
    print(session.stats.compiled_kernels)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def key(number):
    return hashlib.sha256(b"%d" % number).hexdigest()[:40]


def test_four_processes_fill_it_at_once_and_damage_costs_a_recompile(folder):
    counts = [int(children.finish(process)) for process in [children.start(PROGRAM) for _ in range(4)]]
    assert max(counts) > 0 and children.run(PROGRAM) == "0\n"
    entries = sorted(folder.iterdir())
    assert {path.suffix for path in entries} == {".kernel"}
    contents = [path.read_bytes() for path in entries]
    for number, (path, data) in enumerate(zip(entries, contents)):
        path.write_bytes([b"", data[:-9], data[:99] + b"\xff\0" + data[101:], contents[number - 1]][number % 4])
    assert int(children.run(PROGRAM)) >= max(counts)
    assert children.run(PROGRAM) == "0\n"


@posix
@pytest.mark.parametrize("place", ["/proc/no/such/folder", "/dev/null", "/proc"])
def test_a_folder_that_cannot_be_written_is_a_miss(monkeypatch, place):
    monkeypatch.setenv("GRAPHJIT_CACHE_DIR", place)
    cache.write(key(0), b"code")
    assert cache.read(key(0)) is None


@posix
def test_it_is_private(folder, monkeypatch):
    before = os.umask(0)
    try:
        cache.write(key(0), b"code")
    finally:
        os.umask(before)
    (entry,) = folder.iterdir()
    assert (folder.stat().st_mode & 0o777, entry.stat().st_mode & 0o777, cache.read(key(0))) == (0o700, 0o600, b"code")
    entry.chmod(0o660)
    assert cache.read(key(0)) is None
    entry.chmod(0o600)
    if os.geteuid() == 0:
        os.chown(entry, 12345, -1)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: 12345)
    assert cache.read(key(0)) is None


@posix
@pytest.mark.parametrize("make", [lambda path: os.mkfifo(path), os.mkdir, lambda path: os.symlink("/dev/zero", path)])
def test_an_entry_that_is_no_file_is_a_miss(folder, make):
    folder.mkdir()
    make(folder / f"{key(0)}.kernel")
    assert cache.read(key(0)) is None
    cache.write(key(0), b"code")
    assert len(list(folder.iterdir())) == 1


def test_it_keeps_to_its_size_and_drops_what_was_used_longest_ago(folder, monkeypatch):
    monkeypatch.setenv("GRAPHJIT_CACHE_MEGABYTES", "1")
    cache.write(key(0), b"in use")
    unrelated, leftover = folder / "notes.kernel", folder / f"{key(1)}.1f.partial"
    for path in unrelated, leftover:
        path.touch()
    for number in range(2, 200):
        for path in folder.iterdir() if number % 20 == 2 else ():
            os.utime(path, (0, min(path.stat().st_mtime, time.time()) - 7200))
        assert cache.read(key(0)) == b"in use"
        cache.write(key(number), bytes(12_000))
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 1 << 20
    assert cache.read(key(199)) and not cache.read(key(2)) and unrelated.exists() and not leftover.exists()


def test_a_bad_size_is_refused(monkeypatch):
    monkeypatch.setenv("GRAPHJIT_CACHE_MEGABYTES", "1G")
    with pytest.raises(ValueError, match="GRAPHJIT_CACHE_MEGABYTES"):
        cache.write(key(0), b"code")


def test_another_processor_or_version_has_other_keys(monkeypatch):
    host = target.current()
    keys = [jit.key("text", x) for x in (host, host._replace(cpu="other"), host._replace(features="+other"))]
    for name, value in ("llvmlite.__version__", "0.1"), ("graphjit.kernels.cache.generator_digest", lambda: "other"):
        monkeypatch.setattr(name, value)
        monkeypatch.setattr(jit, "versions", getattr(jit.versions, "__wrapped__", jit.versions))
        keys.append(jit.key("text", host))
    assert len(set(keys)) == 5
