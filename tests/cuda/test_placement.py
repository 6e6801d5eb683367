"""Choosing a CUDA device, and what programs then learn about it."""

import pytest

import graphjit as tf
from graphjit.kernels.cuda import toolchain
from graphjit.library import device_lib
from graphjit.runtime.cuda import nvidia
from tests.cuda import devices


@pytest.fixture
def driver():
    with devices.using("simulator") as recorder:
        yield recorder


def add_one(device="", **config):
    with tf.Graph().as_default(), tf.device(device), tf.Session(config=tf.ConfigProto(**config)) as session:
        x = tf.placeholder(tf.float32, [])
        return session.run(tf.add(x, 1.0, name="sum"), {x: 1})


def test_the_gpu_is_listed_after_the_cpu(driver):
    assert [device.device_type for device in tf.Session().list_devices()] == ["CPU", "GPU"]
    assert "CUDA simulator" in device_lib.list_local_devices()[1].physical_device_desc
    assert tf.test.gpu_device_name() == "/device:GPU:0" and tf.test.is_built_with_cuda()
    assert tf.test.is_gpu_available(min_cuda_compute_capability=(7, 0))
    assert not tf.test.is_gpu_available(min_cuda_compute_capability=(99, 0))


@pytest.mark.parametrize("device", ["", "/gpu:0", "/cpu:0"])
def test_a_whole_plan_runs_on_the_gpu_wherever_its_ops_are_pinned(driver, device):
    assert add_one(device) == 2 and driver.named("launch")


def test_a_second_gpu_needs_soft_placement(driver, capsys):
    with pytest.raises(tf.errors.InvalidArgumentError, match="GPU:1"):
        add_one("/gpu:1")
    assert add_one("/gpu:1", allow_soft_placement=True, log_device_placement=True) == 2
    assert "sum: (Add): /job:localhost/replica:0/task:0/device:GPU:0" in capsys.readouterr().out


@pytest.mark.parametrize(("visible", "counts"), [("", {}), ("-1", {}), ("0", {"GPU": 0})])
def test_a_program_that_hides_the_gpus_runs_on_the_cpu_and_is_told(driver, monkeypatch, capsys, visible, counts):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)
    assert add_one(device_count=counts) == 2 and not driver.calls
    assert "runs on the CPU" in capsys.readouterr().err
    with pytest.raises(tf.errors.InvalidArgumentError):
        add_one("/gpu:0", device_count=counts)


def test_naming_a_gpu_that_is_not_there_is_an_error(driver, monkeypatch):
    with pytest.raises(tf.errors.InvalidArgumentError, match="visible_device_list"):
        add_one(gpu_options=tf.GPUOptions(visible_device_list="1"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    with pytest.raises(RuntimeError, match="CUDA_VISIBLE_DEVICES"):
        tf.Session()


def test_an_unknown_device_is_refused(monkeypatch):
    monkeypatch.setenv("GRAPHJIT_DEVICE", "gpu")
    with pytest.raises(ValueError, match="cpu, cuda or cudasim"):
        tf.Session()


def test_cuda_without_the_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("GRAPHJIT_DEVICE", "cuda")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(toolchain, "versions", lambda: None)
    nvidia.visible.cache_clear()
    with pytest.raises(RuntimeError, match=r"pip install '\.\[cuda\]'"):
        tf.Session()
