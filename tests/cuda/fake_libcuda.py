"""A stand-in for NVIDIA's driver library, backed by the simulated GPU, for a process of its own.

NVIDIA's real bindings load it, so every call crosses the C interface with the types that `cuda.h` declares. Kernels
are really compiled; a cubin that comes back through `cuModuleLoadData` is run by simulating its source.

Where the real driver gives an error, so does this one. Where it would misbehave in silence, this one notes a fault.
"""

import ctypes
import os
import subprocess
import threading
import traceback
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

from graphjit import errors
from graphjit.kernels.cuda import toolchain
from graphjit.runtime.cuda.simulator import Simulator
from tests.cuda import launchers

# The bindings find every function through this one.
_SHIM = """
void *(*lookup)(const char *, int);
int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags, int *status) {
    *function = lookup(name, version);
    if (status) *status = *function == 0;
    return 0;
}
"""
INVALID_VALUE, OUT_OF_MEMORY, NOT_INITIALIZED, NO_DEVICE, INVALID_CONTEXT, ILLEGAL_STATE = 1, 2, 3, 100, 201, 401
ILLEGAL_ADDRESS, CAPTURE_INVALIDATED, UNKNOWN = 700, 901, 999
CONTEXT, STREAM = 0xC0, 0x57
_MOST_THREADS, _MOST_BLOCKS, _MOST_PARAMETER_BYTES = 1024, 2**31 - 1, 32764
_CAPTURED = ("cuMemcpy", "cuLaunchKernel")
_FUNCTIONS = {}


def build_library(folder, name, text):
    """Loads it, so that whoever asks for a library of this name gets this one."""
    path = f"{folder}/{os.getpid()}.{name}"
    command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", "-o", path, "-x", "c", "-"]
    subprocess.run(command, input=text.encode(), check=True)
    return ctypes.CDLL(path)


def exported(*parameters):
    def register(method):
        _FUNCTIONS[method.__name__] = parameters
        return method

    return register


class FakeLibcuda:
    def __init__(self, folder, devices=1, version=13000, launcher=launchers.lockstep):
        self.devices, self.version, self.calls, self.faults = devices, version, [], []
        self.gpu, self.cubins, self.graphs = Simulator(), [], set()
        self.gpu.launcher, self.sources = launcher, {}
        self.current = threading.local()
        self.capture = None  # or "active", or "invalidated"
        self.lasting_error = 0  # after a kernel's fault, every call in the context gives it
        self.before = {}  # what a test wants done before a function, by its name. It may give a status
        self._process, self._stream_user = None, threading.Lock()
        to_cubin = toolchain.to_cubin

        def remembering(source, capability):
            assert capability == (9, 0)
            cubin = to_cubin(source, capability)
            self.cubins.append((cubin, source))
            return cubin

        def lookup(name, wanted):
            callback = self._callbacks.get(name.decode()) if wanted <= version else None
            return ctypes.cast(callback, c_void_p).value

        toolchain.to_cubin = remembering
        self._callbacks = {name: self._callback(name, parameters) for name, parameters in _FUNCTIONS.items()}
        self._lookup = ctypes.CFUNCTYPE(c_void_p, c_char_p, c_int)(lookup)
        library = build_library(folder, "libcuda.so.1", _SHIM)
        c_void_p.in_dll(library, "lookup").value = ctypes.cast(self._lookup, c_void_p).value

    def _callback(self, name, parameters):
        def call(*arguments):
            self.calls.append(name)
            try:
                return self.before.get(name, int)() or self._call(name, arguments) or 0
            except errors.ResourceExhaustedError:
                return OUT_OF_MEMORY
            except Exception:
                self.faults.append(traceback.format_exc())
                return UNKNOWN

        return ctypes.CFUNCTYPE(c_int, *parameters)(call)

    def _call(self, name, arguments):
        if name == "cuInit":
            self._process = self._process or os.getpid()
        if self._process != os.getpid():  # in a forked child too
            return NOT_INITIALIZED
        if name.startswith(("cuInit", "cuDriver", "cuDevice", "cuCtx")):
            return getattr(self, name)(*arguments)
        assert self.contexts[-1:] == [CONTEXT], "this thread has another context, or none"
        assert not self.capture or name.startswith((*_CAPTURED, "cuStreamEndCapture")), f"{name} during a capture"
        if self.lasting_error:
            return self.lasting_error
        if self.capture == "invalidated" and name.startswith(_CAPTURED):
            return CAPTURE_INVALIDATED
        assert self._stream_user.acquire(blocking=False), "two threads use the stream at once"
        try:
            return getattr(self, name)(*arguments)
        finally:
            self._stream_user.release()

    @exported(c_uint)
    def cuInit(self, flags):
        return 0 if self.devices else NO_DEVICE

    @exported(POINTER(c_int))
    def cuDriverGetVersion(self, version):
        version[0] = self.version

    @exported(POINTER(c_int))
    def cuDeviceGetCount(self, count):
        count[0] = self.devices

    @exported(POINTER(c_int), c_int)
    def cuDeviceGet(self, device, ordinal):
        device[0] = ordinal

    @exported(POINTER(c_int), c_int, c_int)
    def cuDeviceGetAttribute(self, value, attribute, device):
        value[0] = {75: 9, 76: 0}[attribute]

    @exported(c_void_p, c_int, c_int)
    def cuDeviceGetName(self, name, length, device):
        ctypes.memmove(name, b"Stand-in %d\0" % device, 11)

    @exported(POINTER(c_size_t), c_int)
    def cuDeviceTotalMem(self, size, device):
        size[0] = 1 << 50  # more than it has, so that its own refusal is met

    @exported(POINTER(c_void_p), c_int)
    def cuDevicePrimaryCtxRetain(self, context, device):
        context[0], self.chosen = CONTEXT, device

    @property
    def contexts(self):
        """This thread's stack, whose last is current."""
        return vars(self.current).setdefault("stack", [])

    @exported(c_void_p)
    def cuCtxSetCurrent(self, context):
        self.contexts[-1:] = [context] if context else []

    @exported(c_void_p)
    def cuCtxPushCurrent(self, context):
        self.contexts.append(context)

    @exported(POINTER(c_void_p))
    def cuCtxPopCurrent(self, context):
        if not self.contexts:
            return INVALID_CONTEXT
        context[0] = self.contexts.pop()

    @exported(POINTER(c_void_p), c_uint)
    def cuStreamCreate(self, stream, flags):
        assert flags == 1, "a stream that blocks cannot be captured while another library uses the default one"
        stream[0] = STREAM

    @exported(POINTER(c_uint64), c_size_t)
    def cuMemAlloc(self, address, size):
        if not size:
            return INVALID_VALUE
        address[0] = self.gpu.allocate(size)

    @exported(c_uint64)
    def cuMemFree(self, address):
        self.gpu.synchronize()  # as the real one does
        self.gpu.free(address)

    @exported(POINTER(c_void_p), c_size_t, c_uint)
    def cuMemHostAlloc(self, address, size, flags):
        if not size:
            return INVALID_VALUE
        address[0] = self.gpu.allocate_pinned(size)

    @exported(c_void_p)
    def cuMemFreeHost(self, address):
        self.gpu.free_pinned(address)

    @exported(POINTER(c_void_p), c_void_p)
    def cuModuleLoadData(self, module, image):
        # The shortest are tried first, so that no comparison reads past the image's end.
        known = sorted((len(cubin.image), number, cubin.image) for number, (cubin, _) in enumerate(self.cubins[:], 1))
        module[0] = next(number for size, number, code in known if ctypes.string_at(image, size) == code)

    @exported(POINTER(c_void_p), c_void_p, c_char_p)
    def cuModuleGetFunction(self, function, module, name):
        cubin, source = self.cubins[module - 1]
        assert b"\0.text." + name + b"\0" in cubin.image
        function[0] = self.gpu.load(source, cubin)
        self.sources[function[0]] = source

    @exported(c_uint64, c_void_p, c_size_t, c_void_p)
    def cuMemcpyHtoDAsync(self, device, host, size, stream):
        assert stream == STREAM
        self.gpu.upload(device, host, size)

    @exported(c_void_p, c_uint64, c_size_t, c_void_p)
    def cuMemcpyDtoHAsync(self, host, device, size, stream):
        assert stream == STREAM
        self.gpu.download(host, device, size)

    @exported(c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), c_void_p)
    def cuLaunchKernel(
        self, function, blocks, grid_y, grid_z, threads, block_y, block_z, shared, stream, pointers, extra
    ):
        assert (grid_y, grid_z, block_y, block_z, shared, stream, extra) == (1, 1, 1, 1, 0, STREAM, None)
        count = len(self.sources[function].parameters)
        if not (0 < blocks <= _MOST_BLOCKS and 0 < threads <= _MOST_THREADS and 8 * count <= _MOST_PARAMETER_BYTES):
            return INVALID_VALUE
        self.gpu.launch(function, blocks, threads, [ctypes.c_int64.from_address(x).value for x in pointers[:count]])

    @exported(c_void_p, c_int)
    def cuStreamBeginCapture(self, stream, mode):
        assert stream == STREAM and mode == 2, "unless it is relaxed, a capture makes others' allocations fail"
        self.capture = "active"
        self.gpu.begin_capture()

    @exported(c_void_p, POINTER(c_void_p))
    def cuStreamEndCapture(self, stream, graph):
        if not self.capture:
            return ILLEGAL_STATE
        state, self.capture, number = self.capture, None, self.gpu.end_capture()
        if state == "invalidated":
            return CAPTURE_INVALIDATED
        graph[0] = -number % 2**32  # so that it cannot pass for an executable graph
        self.graphs.add(graph[0])

    @exported(POINTER(c_void_p), c_void_p, c_uint64)
    def cuGraphInstantiateWithFlags(self, executable, graph, flags):
        assert graph in self.graphs
        executable[0] = -graph % 2**32

    @exported(c_void_p)
    def cuGraphDestroy(self, graph):
        self.graphs.remove(graph)

    @exported(c_void_p, c_void_p)
    def cuGraphLaunch(self, executable, stream):
        assert stream == STREAM
        self.gpu.replay(executable)

    @exported(c_void_p)
    def cuGraphExecDestroy(self, executable):
        self.gpu.destroy_graph(executable)

    @exported(c_void_p)
    def cuStreamSynchronize(self, stream):
        assert stream == STREAM
        self.gpu.synchronize()
