"""A stand-in for cuBLAS, on the stand-in driver's memory and stream.

Its C functions have the parameters of `cublas_api.h`. It checks them by the rules of BLAS, and multiplies in NumPy with
columns contiguous. It shares no table with the code that calls it.
"""

import ctypes
import traceback
from ctypes import c_int, c_int64, c_size_t, c_void_p

import numpy as np

from graphjit.runtime.cuda.simulator import to_tf32
from tests.cuda.fake_libcuda import CONTEXT, STREAM, build_library

ALLOC_FAILED, INVALID_VALUE, EXECUTION_FAILED = 3, 7, 13
_HANDLE = 0xB1A5
_C_TYPES = {"p": ("void *", c_void_p), "i": ("int", c_int), "l": ("long long", c_int64), "z": ("size_t", c_size_t)}
_PARAMETERS = {
    "cublasCreate_v2": "p",
    "cublasSetStream_v2": "pp",
    "cublasSetWorkspace_v2": "ppz",
    "cublasSetMathMode": "pi",
    "cublasGemmEx_64": "p ii lll p pil pil p pil ii",
    "cublasGemmStridedBatchedEx_64": "p ii lll p pill pill p pill l ii",
}
_START = """
#include <stddef.h>
const char *cublasGetStatusName(int status) { return status == 3 ? "CUBLAS_STATUS_ALLOC_FAILED" : "another status"; }
"""
# For each supported compute type, type of A and B, and type of C: the last two in NumPy.
_TYPES = {(68, 2, 0): ("f2", "f4"), (68, 0, 0): ("f4", "f4"), (77, 0, 0): ("f4", "f4"), (70, 1, 1): ("f8", "f8")}
_TF32 = 77


class FakeLibcublas:
    def __init__(self, folder, driver):
        self.driver, self.products = driver, []  # of each call: its compute type, m, n, k and batch
        self.stream = self.workspace = self.math_mode = None
        self.computes = True
        text, self._callbacks = _START, {}
        for name, codes in _PARAMETERS.items():
            c_types, types = zip(*[_C_TYPES[code] for code in codes.replace(" ", "")])
            declared = ", ".join(f"{c_type} x{number}" for number, c_type in enumerate(c_types))
            passed = ", ".join(f"x{number}" for number in range(len(types)))
            text += f"int (*to_{name})({declared});\nint {name}({declared}) {{ return to_{name}({passed}); }}\n"
            self._callbacks[name] = ctypes.CFUNCTYPE(c_int, *types)(self._checked(name))
        build_library(folder, "libcublasLt.so.13", "int unused;")
        library = build_library(folder, "libcublas.so.13", text)
        for name, callback in self._callbacks.items():
            c_void_p.in_dll(library, f"to_{name}").value = ctypes.cast(callback, c_void_p).value

    def _checked(self, name):
        def call(handle, *arguments):
            driver = self.driver
            driver.calls.append(name)
            try:
                assert driver.contexts[-1:] == [CONTEXT], "this thread has another context, or none"
                assert handle == _HANDLE or name == "cublasCreate_v2"
                assert not driver.capture or "Gemm" in name, f"{name} during a capture"
                return driver.before.get(name, int)() or getattr(self, name)(handle, *arguments) or 0
            except Exception:
                driver.faults.append(traceback.format_exc())
                return INVALID_VALUE

        return call

    def cublasCreate_v2(self, place):
        c_void_p.from_address(place).value = _HANDLE

    def cublasSetStream_v2(self, handle, stream):
        self.stream, self.workspace = stream, None

    def cublasSetWorkspace_v2(self, handle, address, size):
        assert address % 256 == 0 and size >= 16 << 10
        self.workspace = self.driver.gpu.elements(address, np.dtype("u1"), [size], [1])

    def cublasSetMathMode(self, handle, mode):
        self.math_mode = mode

    def cublasGemmEx_64(self, handle, *arguments):
        start, a, b, beta, c, end = (arguments[i:j] for i, j in ((0, 6), (6, 9), (9, 12), (12, 13), (13, 16), (16, 18)))
        return self._gemm(*start, (*a, 0), (*b, 0), *beta, (*c, 0), 1, *end)

    def cublasGemmStridedBatchedEx_64(self, handle, *x):
        return self._gemm(*x[:6], x[6:10], x[10:14], x[14], x[15:19], *x[19:])

    def _matrices(self, operand, dtype, batch, rows, columns, operation=0):
        address, _, leading, stride = operand
        rows, columns = {0: (rows, columns), 1: (columns, rows)}[operation]
        assert leading >= max(rows, 1) and stride >= 0
        stored = self.driver.gpu.elements(address, np.dtype(dtype), (batch, rows, columns), (stride, 1, leading))
        return stored.swapaxes(1, 2) if operation else stored

    def _gemm(self, flip_a, flip_b, m, n, k, alpha, a, b, beta, c, batch, compute, algorithm):
        assert self.stream == STREAM, "on the default stream, a product is neither ordered nor captured"
        assert self.workspace is not None, "without a workspace, cuBLAS allocates, even in a capture"
        assert self.math_mode == 0 and algorithm == -1 and a[1] == b[1] and min(m, n, k, batch) > 0
        assert batch == 1 or c[3] >= c[2] * n, "the results overlap"
        if self.driver.capture == "invalidated":
            return EXECUTION_FAILED
        given, made = _TYPES[compute, a[1], c[1]]
        # These are on the host, and are read now, even in a capture.
        alpha, beta = (np.frombuffer(ctypes.string_at(x, np.dtype(made).itemsize), made)[0] for x in (alpha, beta))

        def multiply():
            left, right = self._matrices(a, given, batch, m, k, flip_a), self._matrices(b, given, batch, k, n, flip_b)
            result = self._matrices(c, made, batch, m, n)
            assert not np.may_share_memory(result, left) and not np.may_share_memory(result, right)
            left, right = (to_tf32(x) if compute == _TF32 else x.astype(made) for x in (left, right))
            with np.errstate(all="ignore"):
                result[...] = alpha * (left @ right) + (beta * result if beta else 0)

        self.products.append((compute, m, n, k, batch))
        if self.computes:
            self.driver.gpu.enqueue(multiply)
