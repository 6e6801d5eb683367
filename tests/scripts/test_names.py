"""TensorFlow's import paths lead to graphjit's own objects, and what is missing says so."""

import importlib
import operator
import sys

import pytest

import graphjit as tf
from graphjit.compat import importer, names, table

LACKING = "TensorFlow 1.14 has {}, but graphjit does not implement it"


@pytest.fixture
def installed(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(importer._finder, "roots", set(importer._finder.roots))
    tf.compat.install()
    yield
    for name in [name for name in sys.modules if name.split(".")[0] == "tensorflow"]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("path", "own"),
    [
        ("tensorflow", "graphjit"),
        ("tensorflow.compat.v1", "graphjit"),
        ("tensorflow.compat.v1.train", "graphjit.train"),
        ("tensorflow.compat.v1.keras.datasets.mnist", "graphjit.keras.datasets.mnist"),
        ("tensorflow.nn", "graphjit.nn"),
        ("tensorflow.python.util.nest", "graphjit.util.nest"),
        ("tensorflow.python.framework.ops", "graphjit.python.framework.ops"),
        ("tensorflow.python.keras.datasets.mnist", "graphjit.keras.datasets.mnist"),
        ("tensorflow.examples.tutorials.mnist.input_data", "graphjit.examples.tutorials.mnist.input_data"),
    ],
)
def test_an_import_gives_graphjits_own_module(installed, path, own):
    module = importlib.import_module(path)
    assert module is importlib.import_module(own)
    assert module.__name__ == module.__spec__.name == own


@pytest.mark.parametrize(
    ("path", "name", "public"),
    [
        ("python.framework.ops", "reset_default_graph", "reset_default_graph"),
        ("python.framework.ops", "name_scope", "name_scope"),
        ("python.framework.ops", "colocate_with", "colocate_with"),
        ("python.framework.constant_op", "constant", "constant"),
        ("python.framework.dtypes", "float32", "float32"),
        ("python.framework.tensor_util", "constant_value", "get_static_value"),
        ("python.ops.array_ops", "identity", "identity"),
        ("python.ops.control_flow_ops", "group", "group"),
        ("python.ops.init_ops", "Zeros", "zeros_initializer"),
        ("python.ops.math_ops", "floor", "floor"),
        ("python.ops.nn_ops", "relu", "nn.relu"),
        ("python.ops.random_ops", "random_uniform", "random_uniform"),
        ("python.ops.state_ops", "assign", "assign"),
        ("python.ops.variable_scope", "get_variable", "get_variable"),
        ("python.ops.variables", "Variable", "Variable"),
        ("python.training.optimizer", "Optimizer", "train.Optimizer"),
        ("python.util.compat", "as_bytes", "compat.as_bytes"),
    ],
)
def test_private_paths_hold_the_public_objects(installed, path, name, public):
    module = importlib.import_module(f"tensorflow.{path}")
    assert vars(module)[name] is operator.attrgetter(public)(tf)


def test_names_that_only_a_private_path_has(installed):
    from tensorflow.python.framework import tensor_shape

    shapes = [tensor_shape.scalar(), tensor_shape.vector(2), tensor_shape.matrix(None, 3), tensor_shape.as_shape([1])]
    assert [shape.as_list() for shape in shapes] == [[], [2], [None, 3], [1]]


def test_every_line_of_the_table_joins_a_real_path_to_a_real_module(installed):
    for path, target in table.ALIASES.items():
        assert importlib.import_module(f"tensorflow.{path}") is importlib.import_module(target)
        parent, _, name = path.rpartition(".")
        assert names.members(parent)[name].is_namespace
    for path, sources in table.DEFINED_IN.items():
        for source in sources:
            assert names.members(path).keys() & vars(importlib.import_module(source)).keys(), (path, source)


@pytest.mark.parametrize(
    "path",
    [
        "lite",
        "quantize_v2",
        "nn.quantized_conv2d",
        "train.Server",
        "keras.datasets.reuters",
        "compat.v2",
        "contrib.tensorrt",
        "contrib.framework.py_func",
        "python.framework.ops.EagerTensor",
    ],
)
def test_a_name_that_graphjit_lacks_says_so(installed, path):
    parent, _, name = f"tensorflow.{path}".rpartition(".")
    namespace = importlib.import_module(parent)
    assert not hasattr(namespace, name)
    with pytest.raises(AttributeError) as caught:
        getattr(namespace, name)
    assert str(caught.value) == LACKING.format(f"tf.{path}")
    for statement in (f"from {parent} import {name}", f"import {parent}.{name}"):
        with pytest.raises(ImportError) as caught:
            exec(statement, {})
        assert str(caught.value) == LACKING.format(f"tensorflow.{path}")


def test_a_plain_module_explains_a_missing_name_in_a_from_import():
    with pytest.raises(ImportError, match="TensorFlow 1.14 has tensorflow.*raise_exception_on_not_ok_status"):
        from graphjit.errors import raise_exception_on_not_ok_status  # noqa: F401


@pytest.mark.parametrize("parent", ["tensorflow", "tensorflow.nn", "tensorflow.python.framework.ops"])
def test_a_name_that_tensorflow_never_had_gets_the_ordinary_error(installed, parent):
    with pytest.raises(AttributeError, match="has no attribute 'flux'") as caught:
        _ = importlib.import_module(parent).flux
    assert type(caught.value) is AttributeError
    with pytest.raises(ImportError, match="cannot import name 'flux'"):
        exec(f"from {parent} import flux", {})
    with pytest.raises(ModuleNotFoundError, match=f"No module named '{parent}.flux'"):
        importlib.import_module(f"{parent}.flux")


def test_graphjit_is_tensorflow_1_14_in_graph_mode():
    assert tf.__version__ == tf.VERSION == tf.version.VERSION == "1.14.0"
    tf.compat.v1.disable_eager_execution()
    assert tf.executing_eagerly() is False
    for switch in (tf.enable_eager_execution, tf.enable_v2_behavior):
        with pytest.raises(NotImplementedError, match="eager execution"):
            switch()


def test_disabling_v2_behavior_brings_back_ref_variables():
    tf.enable_resource_variables()
    tf.disable_v2_behavior()
    assert tf.Variable(1).op.type == "VariableV2"


def test_an_installed_tensorflow_is_never_loaded(output, write):
    write("site/tensorflow/__init__.py", "raise SystemExit('the other one')")
    assert output("import tensorflow.python.ops.math_ops; print(tensorflow.__name__)") == "graphjit\n"


def test_install_displaces_an_imported_tensorflow_with_a_warning(python, write):
    write("site/tensorflow/__init__.py", "")
    write("site/tensorflow/nn.py", "")
    source = "import tensorflow.nn, graphjit; graphjit.compat.install(); import tensorflow.nn as nn; print(nn.__name__)"
    done = python("-c", source)
    assert done.stdout == "graphjit.nn\n"
    assert "imported already" in done.stderr


def test_importing_graphjit_loads_nothing_heavy_and_claims_no_other_name(python):
    source = """if True:
        import sys, graphjit
        heavy = "numba llvmlite rich tensorflow graphjit.keras graphjit.examples graphjit.python graphjit.bench"
        print([name for name in heavy.split() if name in sys.modules], graphjit.compat.names._lines.cache_info().misses)
    """
    assert python("-c", source).stdout == "[] 0\n"
