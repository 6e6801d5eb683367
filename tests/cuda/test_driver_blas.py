"""The calls of cuBLAS, against a stand-in for it, and against the real library's headers where it is installed."""

import ctypes
import importlib.metadata
import re

import pytest

from graphjit.runtime.cuda import cublas
from tests.cuda import standing_in
from tests.cuda.standing_in import check

pytestmark = standing_in.needed


def test_products_and_convolutions_cross_the_c_interface_and_are_captured(tmp_path):
    script = """
        import itertools
        from tests.cuda.programs import Inputs
        fed, fetches = Inputs(), []

        def unknown(*shape, dtype=np.float32):
            x = tf.placeholder(np.dtype(dtype), [None] * len(shape))
            fed.feeds[x] = fed.values(*shape, dtype=dtype)
            return x

        for dtype, batch, flip_a, flip_b in itertools.product(["f2", "f4", "f8"], [(), (2,)], *[[False, True]] * 2):
            a = unknown(*batch, *[(3, 5), (5, 3)][flip_a], dtype=dtype)
            fetches.append(tf.matmul(a, unknown(*batch, *[(5, 4), (4, 5)][flip_b], dtype=dtype), flip_a, flip_b))
        fetches.append(tf.matmul(tf.expand_dims(unknown(3, 5), 0), unknown(2, 5, 4)))
        x, filters = fed(1, 3, 3, 32), fed(3, 3, 32, 33, static=True)
        y = tf.nn.conv2d(x, filters, [1, 1, 1, 1], "SAME")
        fetches += [y, *tf.gradients(y, filters, y)]
        with tf.Session() as session:
            results = [session.run(fetches, fed.feeds) for _ in range(2)]
            assert len(blas.products) == 2 * len(fetches) and library.calls.count("cublasCreate_v2") == 1
            library.calls.clear()
            results.append(session.run(fetches, fed.feeds))
            assert library.calls[1:-1] == ["cuGraphLaunch", "cuStreamSynchronize"]
            assert {compute for compute, *_ in blas.products} == {68, 70}

            os.environ["GRAPHJIT_TF32"] = "1"
            blas.products.clear()
            session.run(fetches[:24:8], fed.feeds)
            assert sorted(compute for compute, *_ in blas.products) == [68, 70, 77]
        os.environ.update(GRAPHJIT_DEVICE="cpu", GRAPHJIT_INTERPRET="1")
        np.testing.assert_equal(results, [tf.Session().run(fetches, fed.feeds)] * 3)
    """
    check(tmp_path, script)


def test_a_refusal_leaks_nothing_and_sums_and_sizes_beyond_int32_arrive_whole(tmp_path):
    script = """
        from graphjit.runtime.cuda import nvidia
        from graphjit.runtime.cuda.driver import Gemm
        gpu = nvidia.Nvidia(nvidia.visible()[0])
        gpu.activate()
        library.before["cublasCreate_v2"] = lambda: fake_libcublas.ALLOC_FAILED
        with pytest.raises(tf.errors.ResourceExhaustedError, match="cublasCreate_v2 failed with CUBLAS_STATUS_ALLOC"):
            gpu.load_blas()
        assert library.calls.count("cuMemAlloc") == library.calls.count("cuMemFree") == 1
        library.before.clear()
        gpu.load_blas()

        values, memory = np.float64([3, 5, 7]), gpu.allocate(24)
        gpu.upload(memory, values.ctypes.data, 24)
        gpu.multiply(Gemm(memory, memory + 8, memory + 16, 1, 1, 1, values.dtype, False, adds=True))
        gpu.download(values.ctypes.data, memory, 24)
        gpu.synchronize()
        assert values[2] == 22

        blas.computes, large = False, 2**32
        gpu.multiply(Gemm(memory, memory, memory, large + 1, 2, large + 3, values.dtype, False, batch=large + 4))
        assert blas.products[-1] == (70, 2, large + 1, large + 3, large + 4)
    """
    check(tmp_path, script)


@pytest.fixture(scope="module")
def header():
    """The text of cuBLAS's own header, without its comments."""
    found = next(iter(importlib.metadata.distributions(name="nvidia-cublas")), None)
    if found is None:
        pytest.skip("needs cuBLAS, which the cuda extra has")
    (path,) = [x for x in found.files if x.name == "cublas_api.h"]
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.S)


def test_the_signatures_and_constants_are_those_of_the_header(header):
    def width(declaration):
        is_wide = re.search(r"\*|Handle_t|Stream_t|int64_t|long long|size_t", declaration)
        return 8 if is_wide else 4

    for name, parameters in cublas.SIGNATURES.items():
        declared = re.search(rf"\b{name}\(([^)]*)\)", header)[1].split(",")
        assert list(map(width, declared)) == list(map(ctypes.sizeof, parameters)), name
    for name, value in cublas.CONSTANTS.items():
        if name.startswith("CUBLAS"):  # the types' numbers are in the runtime's header
            assert int(re.search(rf"\b{name} = (-?\d+)", header)[1]) == value, name


def test_the_types_have_the_numbers_of_nvidias_bindings():
    from cuda.bindings.runtime import cudaDataType

    types = {name: value for name, value in cublas.CONSTANTS.items() if name.startswith("CUDA_")}
    assert types == {name: getattr(cudaDataType, name) for name in types}


def test_the_real_library_loads_and_has_every_function(header):
    assert cublas.load().cublasGetStatusName(3) == b"CUBLAS_STATUS_ALLOC_FAILED"
