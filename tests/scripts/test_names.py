"""TensorFlow's import paths lead to graphjit's own objects, and what is missing says so."""

import importlib
import inspect
import operator
import pickle
import sys

import pytest

import graphjit as tf
from graphjit.compat import importer
from graphjit.compat import names as _names
from graphjit.tf import _namespace, _table, _twins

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
        ("tensorflow", "graphjit.tf"),
        ("tensorflow.compat", "graphjit.compat"),
        ("tensorflow.compat.v1", "graphjit.tf"),
        ("tensorflow.compat.v1.train", "graphjit.tf.train"),
        ("tensorflow.compat.v1.keras.datasets.mnist", "graphjit.tf.keras.datasets.mnist"),
        ("tensorflow.app.flags", "graphjit.tf.flags"),
        ("tensorflow.errors", "graphjit.errors"),
        ("tensorflow.nn", "graphjit.tf.nn"),
        ("tensorflow.python.util.nest", "graphjit.tf.python.util.nest"),
        ("tensorflow.python.framework.ops", "graphjit.tf.python.framework.ops"),
        ("tensorflow.examples.tutorials.mnist.input_data", "graphjit.tf.examples.tutorials.mnist.input_data"),
    ],
)
def test_an_import_gives_graphjits_own_module(installed, path, own):
    module = importlib.import_module(path)
    assert module is importlib.import_module(own)
    assert module.__name__ == module.__spec__.name == own
    if path != "tensorflow":
        assert module is importlib.import_module(path.replace("tensorflow", "graphjit"))


@pytest.mark.parametrize(
    "path",
    ["runtime", "runtime.session", "ops", "graph", "library", "kernels", "tf", "_table", "compat.check", "train.saver"],
)
def test_the_engine_is_not_part_of_tensorflow(installed, path):
    importlib.import_module("graphjit.compat.check")
    with pytest.raises(ModuleNotFoundError, match="No module named 'tensorflow"):
        importlib.import_module(f"tensorflow.{path}")
    if not path.startswith("_"):
        with pytest.raises(AttributeError):
            operator.attrgetter(path)(tf.compat.v1)


def test_a_private_path_adds_nothing_to_a_public_namespace(installed):
    from tensorflow.python.keras.layers.core import Dense

    assert Dense is tf.keras.layers.Dense
    assert not hasattr(tf.keras.layers, "core") and not hasattr(tf.keras, "engine")


def test_a_namespace_can_be_patched_and_put_back():
    train = tf.train
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tf.compat.v1, "train", tf.nn)
        assert tf.train is tf.nn
    assert tf.train is train


def test_arg_scope_is_a_module_in_a_path_and_a_function_as_an_attribute(installed):
    module = importlib.import_module("tensorflow.contrib.framework.python.ops.arg_scope")
    assert module.arg_scope is tf.contrib.framework.python.ops.arg_scope is tf.contrib.slim.arg_scope


@pytest.mark.parametrize("command", [["graphjit.python.tools"], ["graphjit", "-m", "tensorflow.python.tools"]])
def test_a_tool_runs_under_its_tensorflow_path(python, session, tmp_path, command):
    session.run(tf.Variable([1.0, 2.0], name="weights").initializer)
    prefix = tf.train.Saver().save(session, str(tmp_path / "model"))
    done = python("-m", *command[:-1], f"{command[-1]}.inspect_checkpoint", "--file_name", prefix)
    assert done.returncode == 0 and "weights" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("path", "name", "public"),
    [
        ("python.framework.ops", "reset_default_graph", "reset_default_graph"),
        ("python.framework.ops", "name_scope", "name_scope"),
        ("python.framework.ops", "colocate_with", "colocate_with"),
        ("python.framework.constant_op", "constant", "compat.v2.constant"),
        ("python.framework.versions", "GRAPH_DEF_VERSION", "GRAPH_DEF_VERSION"),
        ("python.ops.gen_math_ops", "add", "add"),
        ("python.ops.math_ops", "reduce_sum", "compat.v2.reduce_sum"),
        ("python.ops.math_ops", "reduce_sum_v1", "reduce_sum"),
        ("python.ops.image_ops", "resize_images", "image.resize_images"),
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
        ("python.ops.variables", "VariableV1", "Variable"),
        ("python.training.optimizer", "Optimizer", "train.Optimizer"),
        ("python.util.compat", "as_bytes", "compat.as_bytes"),
    ],
)
def test_private_paths_hold_the_public_objects(installed, path, name, public):
    module = importlib.import_module(f"tensorflow.{path}")
    assert getattr(module, name) is operator.attrgetter(public)(tf)


def test_public_functions_pickle_and_have_no_annotations():
    for namespace in (tf.tf, tf.nn, tf.math, tf.layers, tf.image, tf.keras.backend):
        for function in filter(inspect.isfunction, (getattr(namespace, name) for name in namespace.__all__)):
            assert pickle.loads(pickle.dumps(function)) is function and not function.__annotations__


def test_names_that_only_a_private_path_has(installed):
    from tensorflow.python.framework import tensor_shape

    shapes = [tensor_shape.scalar(), tensor_shape.vector(2), tensor_shape.matrix(None, 3), tensor_shape.as_shape([1])]
    assert [shape.as_list() for shape in shapes] == [[], [2], [None, 3], [1]]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("python.ops.rnn_cell_impl", "_zero_state_tensors"),
        ("contrib.rnn.python.ops.core_rnn_cell", "_linear"),
        ("contrib.legacy_seq2seq.python.ops.seq2seq", "_extract_argmax_and_embed"),
        ("contrib.seq2seq.python.ops.attention_wrapper", "_BaseAttentionMechanism"),
    ],
)
def test_the_private_names_that_programs_import_are_there(installed, path, name):
    assert callable(getattr(importlib.import_module(f"tensorflow.{path}"), name))


def test_every_line_of_the_table_joins_a_real_path_to_a_real_module(installed):
    for path, sources in _table.WHOLE_MODULES.items():
        parent, _, name = path.rpartition(".")
        assert _names.members(parent)[name].is_namespace
        namespace = importlib.import_module(f"tensorflow.{path}")
        first = importlib.import_module(f"graphjit.{sources.split()[0]}")
        assert set(namespace.__all__) & set(dir(first)), path
    for path, sources in _table.DEFINED_IN.items():
        for source in sources.split():
            module = importlib.import_module(f"graphjit.{source}")
            assert any(hasattr(module, name) for name in _names.members(path)), (path, source)


def lacks(path):
    parent, _, name = f"tensorflow.{path}".rpartition(".")
    namespace = importlib.import_module(parent)
    assert not hasattr(namespace, name) and name not in dir(namespace)
    with pytest.raises(AttributeError) as caught:
        getattr(namespace, name)
    assert str(caught.value) == LACKING.format(f"tf.{path}")
    return parent, name


@pytest.mark.parametrize("path", ["lite", "contrib.tensorrt"])
def test_a_module_that_graphjit_lacks_imports_and_is_no_attribute(installed, path):
    parent, name = lacks(path)
    for statement in (f"from {parent} import {name} as module", f"import {parent}.{name} as module"):
        exec(statement, scope := {})
        assert scope["module"].__all__ == []
    lacks(path)


@pytest.mark.parametrize("path", ["train.Server", "lite.TFLiteConverter"])
def test_a_class_that_graphjit_lacks_imports_and_fails_when_used(installed, path):
    parent, name = lacks(path)
    exec(f"from {parent} import {name} as Missing\nclass Derived(Missing): pass", scope := {})
    assert not isinstance(object(), scope["Missing"])
    for cls in (scope["Missing"], scope["Derived"]):
        with pytest.raises(NotImplementedError, match=LACKING.format(f"tf.{path}")):
            cls()
        with pytest.raises(AttributeError, match=LACKING.format(f"tf.{path}")):
            _ = cls.create
    lacks(path)


def test_a_program_with_a_fallback_for_an_import_takes_it(installed):
    source = "try:\n from tensorflow.train import Server\nexcept ImportError as error:\n why = str(error)"
    exec(source, scope := {})
    assert scope["why"] == LACKING.format("tensorflow.train.Server")


def test_a_constant_that_graphjit_lacks_does_not_import(installed):
    with pytest.raises(ImportError, match=LACKING.format("tensorflow.lite.constants.TFLITE")):
        exec("from tensorflow.lite.constants import TFLITE", {})


def test_a_module_has_the_modules_that_tensorflows_imports(installed):
    from tensorflow.python.ops import rnn_cell_impl

    assert rnn_cell_impl.math_ops is importlib.import_module("tensorflow.python.ops.math_ops")


def test_slim_has_the_modules_that_its_star_imports_bring_in(installed):
    slim = tf.contrib.slim
    assert slim.init_ops.zeros_initializer is tf.zeros_initializer
    assert slim.nn.relu is tf.nn.relu and slim.variable_scope.variable_scope is tf.variable_scope
    assert not hasattr(tf.nn, "init_ops")


def test_the_generated_functions_are_tensorflows_and_no_others(installed, session):
    from tensorflow.python.ops import gen_nn_ops, math_ops

    assert session.run(gen_nn_ops.relu_grad([5.0, 6.0], [-1.0, 1.0])).tolist() == [0, 6]
    assert session.run([math_ops.mul(2, 3), tf.raw_ops.Mul(x=2, y=4)]) == [6, 8]
    with pytest.raises(AttributeError, match="has no attribute '_max_pool_grad'"):
        _ = gen_nn_ops._max_pool_grad


def test_every_twin_passes_its_arguments_to_parameters_that_exist():
    for path, words in _twins._PARAMETERS.items():
        original = _namespace._public_value(_twins.original_of(path))
        if original is not _namespace.ABSENT:
            names = [word.partition("=")[0].rpartition(":")[2] for word in words.split()]
            inspect.signature(original).bind(**dict.fromkeys(names), **_twins._FIXED.get(path, {}))
            twin = operator.attrgetter(path)(tf.compat.v2)
            assert pickle.loads(pickle.dumps(twin)) is twin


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
    assert output("import tensorflow.python.ops.math_ops; print(tensorflow.__name__)") == "graphjit.tf\n"


def test_install_displaces_an_imported_tensorflow_with_a_warning(python, write):
    write("site/tensorflow/__init__.py", "")
    write("site/tensorflow/nn.py", "")
    source = "import tensorflow.nn, graphjit; graphjit.compat.install(); import tensorflow.nn as nn; print(nn.__name__)"
    done = python("-c", source)
    assert done.stdout == "graphjit.tf.nn\n"
    assert "imported already" in done.stderr


def test_importing_graphjit_loads_nothing_heavy_and_claims_no_other_name(python):
    source = """if True:
        import sys, graphjit
        heavy = "numba llvmlite rich tensorflow google.protobuf graphjit.library.keras graphjit.bench"
        print([name for name in heavy.split() if name in sys.modules], graphjit.compat.names._lines.cache_info().misses)
    """
    assert python("-c", source).stdout == "[] 0\n"
