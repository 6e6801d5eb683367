"""The layer for real GPUs, through NVIDIA's own bindings, against a stand-in for the driver library."""

import ctypes.util

import pytest

from tests.cuda import standing_in
from tests.cuda.standing_in import check, run

pytestmark = standing_in.needed

TRAINING = """
    x = tf.placeholder(tf.float32, [None, 3])
    w = tf.Variable([1.0, 2.0, 3.0])
    step = w.assign_add(tf.reduce_sum(x, 0))
    options = tf.GPUOptions(visible_device_list="1")
    with tf.Session(config=tf.ConfigProto(gpu_options=options)) as session:
        assert "Stand-in 1" in session.list_devices()[1].description and library.chosen == 1
        session.run(w.initializer)
        for number in range(1, 4):
            library.calls.clear()
            assert session.run(step, {x: np.ones((2, 3))}).tolist() == [k + 2 * number for k in (1, 2, 3)]
        assert library.calls == ["cuCtxPushCurrent", "cuGraphLaunch", "cuStreamSynchronize", "cuCtxPopCurrent"]
        with ThreadPoolExecutor() as other_thread:
            assert other_thread.submit(session.run, w).result().tolist() == [7, 8, 9]
        print(session.stats.compiled_kernels > 0, "cuda.bindings.nvrtc" in sys.modules)
    assert {"cuMemFree", "cuMemFreeHost", "cuGraphExecDestroy"} <= set(library.calls) and not library.graphs
"""


def test_steps_run_and_replay_and_a_second_process_loads_cubins_without_the_compiler(tmp_path):
    for expected in ("True True", "False False"):
        process = run(tmp_path, TRAINING, "devices=2")
        assert (process.stdout.strip(), process.returncode) == (expected, 0), process.stderr


def test_the_drivers_out_of_memory_is_resource_exhausted(tmp_path):
    script = """
        count = tf.placeholder(tf.int64, [])
        session, numbers = tf.Session(), tf.range(count)
        try:
            session.run(numbers, {count: 1 << 36})
        except tf.errors.ResourceExhaustedError as error:
            print(error.message, session.run(numbers, {count: 3}))
    """
    process = run(tmp_path, script)
    assert process.stdout.strip().endswith("CUDA_ERROR_OUT_OF_MEMORY [0 1 2]"), process.stderr


@pytest.mark.parametrize(
    ("library", "words"),
    [
        (None, "an NVIDIA driver, and none was found"),
        ("devices=0", "a GPU, and the NVIDIA driver sees none"),
        ("version=12040", "a driver for CUDA 13"),
    ],
)
def test_what_is_missing_is_said_in_one_sentence(tmp_path, library, words):
    if library is None and ctypes.util.find_library("cuda"):
        pytest.skip("this machine has a driver")
    last_line = run(tmp_path, "tf.Session()", library).stderr.splitlines()[-1]
    assert last_line.startswith(f"RuntimeError: GRAPHJIT_DEVICE=cuda needs {words}") and ". " not in last_line


def test_another_librarys_context_is_current_on_every_way_out(tmp_path):
    script = """
        import gc
        from cuda.bindings import driver
        driver.cuInit(0)
        driver.cuCtxSetCurrent(0xABC)
        seen = []

        def look(value=None):
            seen.append(list(library.contexts))
            return value

        x, v = tf.placeholder(tf.float32, [None, None]), tf.Variable(0.0)
        with tf.control_dependencies([tf.assert_positive(x)]):
            step = v.assign_add(tf.py_func(look, [tf.matmul(x, x)[0, 0]], tf.float32, stateful=True))
        session = look(tf.Session())
        session.run(v.initializer)
        for _ in range(3):
            look(session.run(step, {x: [[1]]}))
        assert look(session.run(v)) == 3
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(step, {x: [[-1]]})
        look()
        library.before["cuMemAlloc"] = lambda: fake_libcuda.OUT_OF_MEMORY
        with pytest.raises(tf.errors.ResourceExhaustedError):
            session.run(step, {x: np.ones((9, 9))})
        look(library.before.clear())
        with ThreadPoolExecutor(1) as thread:
            thread.submit(session.run, step, {x: [[1]]}).result()
            assert thread.submit(lambda: library.contexts).result() == seen.pop() == []
        dropped = tf.Session()
        dropped.run(x + 1, {x: [[1]]})
        library.calls.clear()
        del dropped
        look(gc.collect())
        assert "cuMemFree" in library.calls

        library.lasting_error = fake_libcuda.ILLEGAL_ADDRESS
        with pytest.raises(tf.errors.InternalError, match="ILLEGAL_ADDRESS: a kernel has met a fault"):
            session.run(step, {x: [[1]]})
        look()
        look(session.close())
        assert seen == [[0xABC]] * 13, seen
    """
    check(tmp_path, script)


COUNTING = """
    x, v = tf.placeholder(tf.float32, [None, None]), tf.Variable(0.0)
    step, session = v.assign_add(tf.matmul(x, x)[0, 0]), tf.Session()
    session.run(v.initializer)
    assert session.run(step, {x: [[1]]}) == 1
"""


def test_a_step_whose_capture_fails_still_runs_once(tmp_path):
    script = """
    def wait_for_the_device():  # as another thread's torch.cuda.synchronize() does
        library.capture = library.capture and "invalidated"

    failures = {"cublasGemmEx_64": wait_for_the_device, "cuLaunchKernel": wait_for_the_device}
    failures["cuGraphInstantiateWithFlags"] = lambda: fake_libcuda.OUT_OF_MEMORY
    for number, name in enumerate(failures, 2):
        library.before = {name: failures[name]}
        assert session.run(step, {x: [[1]]}) == number and "cuGraphLaunch" not in library.calls
    library.before = {}
    assert session.run(step, {x: [[1]]}) == 5 and "cuGraphLaunch" in library.calls and not library.graphs
    """
    check(tmp_path, COUNTING + script)


def test_a_forked_child_is_told_why_it_has_no_gpu_and_may_use_the_cpu(tmp_path):
    script = """
    if not (child := os.fork()):
        library.calls.clear()
        for owner, fetch in ((session, step), (session, v), (tf.Session(), x + 1)):
            with pytest.raises(tf.errors.FailedPreconditionError, match="forked process cannot use the GPU"):
                owner.run(fetch, {x: [[1]]})
        session.close()
        os.environ.update(GRAPHJIT_DEVICE="cpu", GRAPHJIT_INTERPRET="1")
        assert tf.Session().run(x + 1, {x: [[1]]}) == 2 and not library.calls
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0 and session.run(step, {x: [[1]]}) == 2
    """
    check(tmp_path, COUNTING + script)
