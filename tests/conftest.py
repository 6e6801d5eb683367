"""Every test gets a fresh default graph and runs the compiler's verifiers. None touches the user's kernel cache."""

import contextlib
import os

import pytest

import graphjit as tf
from graphjit.compat.legacy.patching import CURRENT_PACKAGES
from graphjit.runtime.execution import fingerprints

os.environ.setdefault("GRAPHJIT_VERIFY", "structure")
# Some tests call install(). The others keep the installed NumPy's arithmetic, whether they run before those or after.
CURRENT_PACKAGES.add("tests")


@pytest.fixture(scope="session", autouse=True)
def temporary_kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if not os.environ.get("GRAPHJIT_CACHE_DIR"):
            patch.setenv("GRAPHJIT_CACHE_DIR", str(tmp_path_factory.mktemp("kernel-cache")))
        yield


@pytest.fixture(autouse=True)
def fresh_default_graph():
    # Not `with Graph().as_default()`, under which a test could not call reset_default_graph() itself.
    tf.reset_default_graph()


@pytest.fixture
def session(fresh_default_graph):
    """A Session on the default graph, which is also the default Session."""
    with tf.Session() as sess:
        yield sess


@pytest.fixture
def fresh_plans(monkeypatch):
    """For a test that patches the compiler, which a plan from the disk cache would not show."""
    monkeypatch.setattr(fingerprints, "of", lambda step: None)


@pytest.fixture
def symlinks(tmp_path_factory):
    """For a test that makes symbolic links."""
    link = tmp_path_factory.mktemp("links") / "link"
    with contextlib.suppress(OSError):
        link.symlink_to("target")
    if not link.is_symlink():
        pytest.skip("needs symbolic links, which Wine lacks and Windows allows only in developer mode")


@pytest.fixture
def tf1_python():
    """The path of a Python that has the real TensorFlow 1.14."""
    path = os.environ.get("GRAPHJIT_TEST_TF1_PYTHON")
    if not path:
        pytest.skip("GRAPHJIT_TEST_TF1_PYTHON does not name a Python with TensorFlow 1.14")
    return path
