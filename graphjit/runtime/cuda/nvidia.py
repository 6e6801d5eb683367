"""A real GPU, through NVIDIA's bindings of the driver API, in the primary context that other libraries use."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphjit import errors
from graphjit.kernels.cuda import source, toolchain
from graphjit.runtime.cuda import cublas
from graphjit.runtime.cuda.driver import FORKED, Gemm, Properties

_OLDEST_CAPABILITY = (7, 5)  # that CUDA 13 compiles for
_OLDEST_DRIVER = 13000
_OR_ELSE = "or unset GRAPHJIT_DEVICE to run on the CPU"
_RESTART = "a kernel has met a fault, and CUDA now refuses all work in this process; please report it"
_ADVICE = {
    "CUDA_ERROR_NOT_INITIALIZED": FORKED,
    "CUDA_ERROR_DEVICE_UNAVAILABLE": "another process has the GPU to itself; see nvidia-smi",
    "CUDA_ERROR_LAUNCH_TIMEOUT": "the GPU drives a display, and so stops a kernel that takes seconds",
    "CUDA_ERROR_ILLEGAL_ADDRESS": _RESTART,
    "CUDA_ERROR_MISALIGNED_ADDRESS": _RESTART,
    "CUDA_ERROR_LAUNCH_FAILED": _RESTART,
}


def _call(function: Callable[..., tuple], *args: Any) -> Any:
    status, *results = function(*args)
    if status:
        kind = errors.ResourceExhaustedError if status.name == "CUDA_ERROR_OUT_OF_MEMORY" else errors.InternalError
        advice = f": {_ADVICE[status.name]}" if status.name in _ADVICE else ""
        raise kind(None, None, f"the CUDA driver's {function.__name__} failed with {status.name}{advice}")
    return results[0] if results else None


def _missing(what: str, remedy: str) -> Exception:
    return RuntimeError(f"GRAPHJIT_DEVICE=cuda needs {what}: {remedy}, {_OR_ELSE}")


def _api() -> Any:
    if toolchain.versions() is None:
        raise _missing("graphjit's cuda extra, which is not installed", "run `pip install '.[cuda]'` in its checkout")
    from cuda.bindings import driver

    return driver


@functools.cache
def visible() -> list[Properties]:
    """The GPUs that CUDA_VISIBLE_DEVICES leaves. Raises RuntimeError, saying what is missing, if there are none."""
    api = _api()
    try:
        (status,) = api.cuInit(0)
    except (RuntimeError, OSError):
        raise _missing("an NVIDIA driver, and none was found", "install one for CUDA 13 (580 or later)") from None
    if status not in (api.CUresult.CUDA_SUCCESS, api.CUresult.CUDA_ERROR_NO_DEVICE):
        raise _missing(f"a working NVIDIA driver, and this one fails with {status.name}", "see what nvidia-smi says")
    count = 0 if status else _call(api.cuDeviceGetCount)
    if not count:
        raise _missing("a GPU, and the NVIDIA driver sees none", "check nvidia-smi and CUDA_VISIBLE_DEVICES")
    if (version := _call(api.cuDriverGetVersion)) < _OLDEST_DRIVER:
        raise _missing(f"a driver for CUDA 13, and this one is for CUDA {version // 1000}", "install 580 or later")
    found = []
    for ordinal in range(count):
        device = _call(api.cuDeviceGet, ordinal)
        attributes = api.CUdevice_attribute
        major = _call(api.cuDeviceGetAttribute, attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)
        minor = _call(api.cuDeviceGetAttribute, attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)
        name = _call(api.cuDeviceGetName, 256, device).partition(b"\0")[0].decode(errors="replace")
        found.append(Properties(ordinal, name, (major, minor), _call(api.cuDeviceTotalMem, device)))
    return found


class Nvidia:
    tuning = source.GPU

    def __init__(self, properties: Properties) -> None:
        if properties.capability < _OLDEST_CAPABILITY:
            what = f"a GPU of compute capability 7.5 or later, which the {properties.name} is not"
            raise _missing(what, "choose another with CUDA_VISIBLE_DEVICES")
        api = self._api = _api()
        self._capability = properties.capability
        self._context = _call(api.cuDevicePrimaryCtxRetain, _call(api.cuDeviceGet, properties.ordinal))
        self._blas: cublas.Cublas | None = None
        self.activate()
        try:
            self._stream = _call(api.cuStreamCreate, api.CUstream_flags.CU_STREAM_NON_BLOCKING)
        finally:
            self.deactivate()

    def activate(self) -> None:
        _call(self._api.cuCtxPushCurrent, self._context)

    def deactivate(self) -> None:
        _call(self._api.cuCtxPopCurrent)

    def allocate(self, size: int) -> int:
        return int(_call(self._api.cuMemAlloc, size))

    def free(self, address: int) -> None:
        _call(self._api.cuMemFree, address)

    def allocate_pinned(self, size: int) -> int:
        return int(_call(self._api.cuMemHostAlloc, size, 0))

    def free_pinned(self, address: int) -> None:
        _call(self._api.cuMemFreeHost, address)

    def compile(self, source: source.Source) -> toolchain.Cubin:
        return toolchain.to_cubin(source, self._capability)

    def load(self, source: source.Source, cubin: toolchain.Cubin) -> int:
        module = _call(self._api.cuModuleLoadData, cubin.image)
        return int(_call(self._api.cuModuleGetFunction, module, cubin.entry.encode()))

    def upload(self, device: int, host: int, size: int) -> None:
        _call(self._api.cuMemcpyHtoDAsync, device, host, size, self._stream)

    def download(self, host: int, device: int, size: int) -> None:
        _call(self._api.cuMemcpyDtoHAsync, host, device, size, self._stream)

    def launch(self, kernel: int, blocks: int, threads: int, arguments: Sequence[int]) -> None:
        values = np.array(arguments, np.int64)
        pointers = values.ctypes.data + 8 * np.arange(len(values), dtype=np.int64)
        _call(self._api.cuLaunchKernel, kernel, blocks, 1, 1, threads, 1, 1, 0, self._stream, pointers, 0)

    def load_blas(self) -> None:
        if self._blas is None:
            library, workspace = cublas.load(), self.allocate(cublas.WORKSPACE_BYTES)
            try:
                self._blas = cublas.Cublas(library, int(self._stream), workspace)
            except errors.OpError:
                self.free(workspace)
                raise

    def multiply(self, gemm: Gemm) -> None:
        assert self._blas is not None
        self._blas.multiply(gemm)

    def begin_capture(self) -> None:
        # Relaxed, so that another library's use of CUDA in the meantime is not an error.
        _call(
            self._api.cuStreamBeginCapture, self._stream, self._api.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        )

    def end_capture(self) -> int:
        graph = _call(self._api.cuStreamEndCapture, self._stream)
        try:
            return int(_call(self._api.cuGraphInstantiate, graph, 0))
        finally:
            _call(self._api.cuGraphDestroy, graph)

    def replay(self, graph: int) -> None:
        _call(self._api.cuGraphLaunch, graph, self._stream)

    def destroy_graph(self, graph: int) -> None:
        _call(self._api.cuGraphExecDestroy, graph)

    def synchronize(self) -> None:
        _call(self._api.cuStreamSynchronize, self._stream)
