"""The devices that the CUDA tests run on, and a record of what each is asked to do."""

import contextlib
import functools
import os
import re
from unittest import mock

import pytest

from graphjit.kernels.cuda import source, toolchain
from graphjit.runtime.cuda import choice, gpu, nvidia, simulator
from tests.cuda import launchers

# "tiny" and "full" are launch shapes: the simulator's, and a real GPU's.
SIMULATED = {
    "simulator": (source.TINY, simulator.Simulator.launcher),
    "stock simulator": (source.TINY, launchers.stock),
    "tiny lockstep": (source.TINY, launchers.lockstep),
    "full lockstep": (source.GPU, launchers.lockstep),
    "translated": (source.GPU, launchers.translated),
    "tiny translated": (source.TINY, launchers.translated),
}
needs_extra = pytest.mark.skipif(toolchain.versions() is None, reason="needs the cuda extra")


class Recorder:
    """Stands between the runtime and a driver. `calls` has the name and the arguments of each call."""

    def __init__(self, driver):
        self.driver, self.tuning, self.calls = driver, driver.tuning, []

    def __getattr__(self, name):
        def call(*arguments):
            self.calls.append((name, *arguments))
            return getattr(self.driver, name)(*arguments)

        return call

    def named(self, *names):
        return [call for call in self.calls if call[0] in names]


@functools.cache
def _real_gpu():
    try:
        return nvidia.visible()[0]
    except RuntimeError:
        return None


@contextlib.contextmanager
def using(name):
    """Sessions that are made inside get a fresh device of this kind, whose Recorder is given."""
    if name == "gpu":
        if _real_gpu() is None:
            pytest.skip("needs a GPU and the cuda extra")
        kind, driver = "cuda", nvidia.Nvidia(_real_gpu())
    else:
        kind, driver = "cudasim", simulator.Simulator()
        driver.tuning, driver.launcher = SIMULATED[name]
    recorder = Recorder(driver)
    environment = {"GRAPHJIT_DEVICE": kind, "GRAPHJIT_INTERPRET": "0"}
    environment |= {"CUDA_VISIBLE_DEVICES": "0"} if kind == "cudasim" else {}
    with mock.patch.dict(os.environ, environment), mock.patch.dict(choice._opened, {(kind, 0): gpu.Gpu(recorder)}):
        yield recorder


def on_cpu():
    return mock.patch.dict(os.environ, GRAPHJIT_DEVICE="cpu")


def check_compiles(rendered, capabilities=((8, 0), (9, 0))):
    """The kernel compiles and links for each, with the parameters that the runtime passes and no stray float64."""
    for capability in capabilities:
        ptx, image = toolchain.build(rendered, capability)
        header = re.search(r"\.entry[^(]*\(([^)]*)\)", ptx)[1]
        assert re.findall(r"\.param \.[bus](\d+)", header) == ["64"] * len(rendered.parameters), header
        assert image.startswith(b"\x7fELF")
        asks = re.search(r"f64|libdevice\.(sin|cos|tan)f", rendered.text)  # these reduce huge angles in float64
        if not asks and not any(element == "f8" for _, element in rendered.parameters if element is not None):
            assert ".f64" not in ptx, rendered.text


def check_kernels_compile(run):
    """Checks each kernel that `run` loads, with a real GPU's launch shapes."""
    with using("tiny lockstep"), mock.patch.object(gpu, "render", wraps=gpu.render) as render:
        run()
    for call in render.call_args_list:
        check_compiles(gpu.render(call.args[0], source.GPU))
