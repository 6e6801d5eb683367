"""cuBLAS, through ctypes. The names and numbers here are those of `cublas_api.h` and `library_types.h`.

It has a handle of its own, one stream and a fixed workspace, which is what cuBLAS asks for repeatable results. With
that workspace it also allocates nothing while a graph is captured. The `_64` functions take sizes beyond int32.
"""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from graphjit import errors
from graphjit.runtime.cuda.driver import Gemm

WORKSPACE_BYTES = 32 << 20  # what NVIDIA recommends from Hopper on
CONSTANTS = {
    "CUBLAS_STATUS_ALLOC_FAILED": 3, "CUBLAS_OP_N": 0, "CUBLAS_OP_T": 1, "CUBLAS_GEMM_DEFAULT": -1,
    "CUBLAS_DEFAULT_MATH": 0, "CUBLAS_COMPUTE_32F": 68, "CUBLAS_COMPUTE_64F": 70, "CUBLAS_COMPUTE_32F_FAST_TF32": 77,
    "CUDA_R_16F": 2, "CUDA_R_32F": 0, "CUDA_R_64F": 1,
}  # fmt: skip
_START = [c_void_p, c_int, c_int, c_int64, c_int64, c_int64, c_void_p]  # handle, transposes, m, n, k and alpha
_MATRIX = [c_void_p, c_int, c_int64]  # address, type and leading dimension
_MATRICES = [*_MATRIX, c_int64]  # and the stride from one to the next
SIGNATURES: dict[str, list[Any]] = {
    "cublasCreate_v2": [POINTER(c_void_p)],
    "cublasSetStream_v2": [c_void_p, c_void_p],
    "cublasSetWorkspace_v2": [c_void_p, c_void_p, c_size_t],
    "cublasSetMathMode": [c_void_p, c_int],
    "cublasGemmEx_64": [*_START, *_MATRIX, *_MATRIX, c_void_p, *_MATRIX, c_int, c_int],
    "cublasGemmStridedBatchedEx_64": [*_START, *_MATRICES, *_MATRICES, c_void_p, *_MATRICES, c_int64, c_int, c_int],
    "cublasGetStatusName": [c_int],
}


def load() -> ctypes.CDLL:
    """One that the process has already loaded, as PyTorch does, comes before that of the extra."""
    from cuda import pathfinder

    try:
        library = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("cublas").abs_path)
    except pathfinder.DynamicLibNotFoundError:
        raise RuntimeError(
            "GRAPHJIT_DEVICE=cuda needs cuBLAS for large products, and none was found: install graphjit's cuda extra, "
            "or set GRAPHJIT_SKIP_PASSES=blas_convolutions,blas_products to do without"
        ) from None
    for name, parameters in SIGNATURES.items():
        getattr(library, name).argtypes = parameters
    library.cublasGetStatusName.restype = c_char_p
    return library


class Cublas:
    """Every call needs the context of the stream to be current."""

    def __init__(self, library: ctypes.CDLL, stream: int, workspace: int) -> None:
        self._library, self._handle = library, c_void_p()
        self._call("cublasCreate_v2", ctypes.byref(self._handle))
        self._call("cublasSetStream_v2", self._handle, stream)  # first, since it resets the workspace
        self._call("cublasSetWorkspace_v2", self._handle, workspace, WORKSPACE_BYTES)
        self._call("cublasSetMathMode", self._handle, CONSTANTS["CUBLAS_DEFAULT_MATH"])

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, name)(*arguments):
            is_memory = status == CONSTANTS["CUBLAS_STATUS_ALLOC_FAILED"]
            cause = f"{name} failed with {self._library.cublasGetStatusName(status).decode()}"
            raise (errors.ResourceExhaustedError if is_memory else errors.InternalError)(None, None, cause)

    def multiply(self, gemm: Gemm) -> None:
        """cuBLAS is column-major, so it sees each matrix as its transpose, and is asked for Cᵀ = Bᵀ Aᵀ."""
        given, made = (CONSTANTS[f"CUDA_R_{8 * x.itemsize}F"] for x in (gemm.dtype, gemm.result_dtype))
        compute = CONSTANTS[f"CUBLAS_COMPUTE_{8 * gemm.result_dtype.itemsize}F{'_FAST_TF32' * gemm.tf32}"]
        number = c_double if gemm.result_dtype.itemsize == 8 else c_float
        alpha, beta = ctypes.byref(number(1)), ctypes.byref(number(gemm.adds))
        flips = [CONSTANTS["CUBLAS_OP_T" if x else "CUBLAS_OP_N"] for x in (gemm.transpose_b, gemm.transpose_a)]
        start = self._handle, *flips, gemm.n, gemm.m, gemm.k, alpha
        a = gemm.a, given, gemm.m if gemm.transpose_a else gemm.k
        b = gemm.b, given, gemm.k if gemm.transpose_b else gemm.n
        c, end = (gemm.c, made, gemm.n), (compute, CONSTANTS["CUBLAS_GEMM_DEFAULT"])
        if gemm.batch == 1:
            self._call("cublasGemmEx_64", *start, *b, *a, beta, *c, *end)
        else:
            matrices = *b, gemm.b_stride, *a, gemm.a_stride, beta, *c, gemm.m * gemm.n
            self._call("cublasGemmStridedBatchedEx_64", *start, *matrices, gemm.batch, *end)
