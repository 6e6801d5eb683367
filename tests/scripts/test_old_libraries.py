"""Programs get what the libraries around TensorFlow had in 2019."""

import pytest


def test_nothing_is_imported_before_the_program_asks(output):
    program = """
        import sys
        print({"scipy", "PIL", "h5py", "pandas", "matplotlib", "yaml", "IPython", "google.protobuf"} & set(sys.modules))
    """
    assert output(program) == "set()\n"


def test_a_programs_own_module_may_have_a_librarys_name(output, write):
    write("yaml.py", "own = 1")
    write("configparser.py", "own = 2")
    assert output("import configparser, yaml; print(yaml.own, configparser.own)") == "1 2\n"


def test_the_standard_library(output, write):
    write("settings.py", "size = 3")
    program = """
        import array, base64, fractions, imp, inspect, json, pickle, random, threading, time
        import xml.etree.ElementTree as tree
        from collections import Iterable, Mapping
        from distutils.version import LooseVersion
        import numpy as np

        assert isinstance({}, Mapping) and isinstance([], Iterable) and time.clock() > 0
        assert inspect.getargspec(lambda x, y=1, **z: 0) == (["x", "y"], None, "z", (1,))
        import tensorflow as tf
        assert inspect.getargspec(tf.train.AdamOptimizer.__init__).args[:2] == ["self", "learning_rate"]
        assert fractions.gcd(4, -6) == -2 and LooseVersion("1.14") > LooseVersion("1.4")
        assert base64.decodestring(base64.encodestring(array.array("b", [7]).tostring())) == b"\\7"
        assert json.loads("[1]", encoding="utf-8") == [1] and threading.main_thread().isAlive()
        assert [child.tag for child in tree.fromstring("<a><b/></a>").getchildren()] == ["b"]
        assert imp.load_source("s", "settings.py").size == imp.load_module("t", *imp.find_module("settings")).size == 3

        class Reader:
            opener = open

        assert Reader().opener("settings.py", "rU").read() == "size = 3" and pickle.loads(pickle.dumps(open)) is open
        random.seed(np.int64(-5))
        x = list(range(9))
        random.shuffle(x, random.random)
        print(x, random.sample({1, 2, 3}, 2), random.randint(0, 1e3))
    """
    assert output(program) == "[3, 6, 1, 2, 5, 7, 8, 4, 0] [2, 3] 248\n"  # as on Python 3.7


def test_scipy_and_pillow(output):
    program = """
        import numpy as np, pytest, scipy.ndimage, scipy.signal, scipy.sparse
        from PIL import Image, ImageDraw, ImageFont
        from scipy import misc
        from scipy.ndimage.filters import gaussian_filter
        from scipy.sparse.linalg.eigen.arpack import eigsh

        misc.imsave("a.png", np.float32([[-1, 0], [0.5, 1]]))
        assert misc.imread("a.png").tolist() == [[0, 128], [191, 255]]
        assert misc.imread("a.png", flatten=True).dtype == "float32"
        assert scipy.ndimage.imread("a.png", mode="RGB").shape == (2, 2, 3)
        pixels = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
        assert (misc.imresize(pixels, (8, 12), "nearest") == pixels.repeat(2, 0).repeat(2, 1)).all()
        assert misc.imresize(pixels, 50).shape == misc.imresize(pixels, 0.5).shape == (2, 3, 3)
        assert (misc.imrotate(pixels, 180, "nearest") == pixels[::-1, ::-1]).all()
        assert misc.toimage(np.zeros((3, 5, 7))).size == (7, 5)
        assert misc.bytescale(np.array([0.0, 1, 9]), cmin=0, cmax=2).tolist() == [0, 128, 255]
        with pytest.raises(ValueError):
            misc.toimage(np.zeros((2, 2, 1)))

        assert misc.comb(4, 2) == 6 and scipy.sqrt(-1.0) == 1j and scipy.zeros(1) == scipy.signal.hanning(3)[0]
        assert scipy.sparse.eye(1).A.tolist() == [[1]] and not hasattr(scipy, "nothing")
        assert set(np.unique(Image.open("a.png").resize((7, 7)))) == {0, 128, 191, 255}
        assert Image.ANTIALIAS == Image.Resampling.LANCZOS
        assert ImageFont.load_default().getsize("hi") == ImageDraw.Draw(Image.new("L", (1, 1))).textsize("hi")
    """
    assert output(program) == ""


def test_h5py_gives_strings_as_they_were_written(output):
    pytest.importorskip("h5py")
    program = """
        import h5py
        with h5py.File("new.h5") as file:
            file.attrs.update(a=b"x", b="y", c=[b"p", b"qq"])
            file["text"], file["bytes"] = "z", b"z"
            print([file.attrs["a"], file.attrs.get("b"), *file.attrs["c"], file["text"].value, file["bytes"][()]])
    """
    assert output(program) == "[b'x', 'y', b'p', b'qq', 'z', b'z']\n"


def test_h5py_stores_a_list_of_bytes_with_a_fixed_width(output):
    pytest.importorskip("h5py")
    program = """
        import h5py
        with h5py.File("new.h5") as file:
            file.attrs["a"] = file["b"] = [b"p", b"qq"]
            file.create_dataset("c", data=[[b"rrr"]])
            file.create_dataset("d", data=[b"s"], dtype=h5py.special_dtype(vlen=bytes))
            print(file.attrs["a"].dtype, *(file[name].dtype for name in "bcd"))
    """
    assert output(program) == "|S2 |S2 |S3 object\n"


def test_scikit_image_resamples_masks_as_floats(output):
    pytest.importorskip("skimage")
    program = """
        import numpy as np
        from skimage import draw, measure, transform

        assert transform.resize(np.array([[True, False]]), (1, 4), 1, "edge").tolist() == [[1, 0.75, 0.25, 0]]
        image = np.random.RandomState(0).rand(8, 8, 3)
        assert transform.rescale(image, 2, multichannel=True).shape == (16, 16, 3)
        assert np.isclose(measure.compare_ssim(image, image, multichannel=True), 1)
        assert np.isclose(measure.compare_psnr(image, image - 0.1), 20) and len(draw.circle(2, 2, 1.1)[0]) == 5
    """
    assert output(program) == ""


def test_a_package_finds_its_version_and_its_files(output, write):
    write("old/__init__.py", "")
    write("old/data/words.txt", "one")
    program = """
        import numpy, pkg_resources, pytest

        assert pkg_resources.get_distribution("numpy").version == numpy.__version__
        assert pkg_resources.parse_version("1.14") > pkg_resources.parse_version("1.4.0")
        with pytest.raises(pkg_resources.DistributionNotFound):
            pkg_resources.get_distribution("never-installed")
        print(pkg_resources.resource_string("old", "data/words.txt"))
    """
    assert output(program) == "b'one'\n"


def test_matplotlib_pandas_and_yaml(output):
    program = """
        import matplotlib
        matplotlib.use("Agg", warn=False)
        import matplotlib.pyplot as plt, pandas as pd, pytest, yaml

        matplotlib.rcParams.update({"pgf.preamble": ["one", "two"]})
        assert matplotlib.rcParams["pgf.preamble"] == "one\\ntwo"
        plt.style.use("seaborn-whitegrid")
        assert plt.figure().gca(projection="3d").name == "3d"
        figure = plt.figure(figsize=(1, 1), dpi=50)
        plt.subplot(4 / 2, 1, 1)
        assert plt.hist([0, 4], 1, normed=True)[0] == 0.25
        plt.tick_params(labelbottom="off")
        assert plt.gca().get_xticklabels() == []
        figure.canvas.draw()
        assert len(figure.canvas.tostring_rgb()) == 50 * 50 * 3

        frame = pd.DataFrame(columns=["a"]).append({"a": 1.5}, ignore_index=True)
        assert frame.append(frame).as_matrix().tolist() == [[1.5], [1.5]]

        assert yaml.load("shape: !!python/tuple [1, 2]") == {"shape": (1, 2)}
        with pytest.raises(yaml.YAMLError):
            yaml.load("!!python/name:math.pi")
    """
    assert output(program) == ""


def test_a_pb2_file_of_an_old_protoc(output, write):
    old_file = """
        from google.protobuf import descriptor as d, descriptor_pb2, message, reflection, symbol_database
        from google.protobuf.internal import enum_type_wrapper

        schema = descriptor_pb2.FileDescriptorProto(name="label.proto", package="old")
        schema.enum_type.add(name="Kind").value.add(name="CAT", number=3)
        schema.message_type.add(name="Label").field.add(name="id", number=1, type=5, label=1)

        DESCRIPTOR = d.FileDescriptor(name="label.proto", package="old", serialized_pb=schema.SerializeToString())
        _KIND = d.EnumDescriptor(name="Kind", full_name="old.Kind", values=[d.EnumValueDescriptor(name="CAT")])
        Kind = enum_type_wrapper.EnumTypeWrapper(_KIND)
        _LABEL = d.Descriptor(name="Label", full_name="old.Label", fields=[d.FieldDescriptor("id", "old.Label.id")])
        _LABEL.fields_by_name["id"].enum_type = None
        DESCRIPTOR.message_types_by_name["Label"] = _LABEL
        symbol_database.Default().RegisterFileDescriptor(DESCRIPTOR)
        members = dict(DESCRIPTOR=_LABEL, __module__="label_pb2")
        Label = reflection.GeneratedProtocolMessageType("Label", (message.Message,), members)
        symbol_database.Default().RegisterMessage(Label)
    """
    write("label_pb2.py", old_file)
    program = """
        import pickle, numpy as np
        from google.protobuf import text_format
        from label_pb2 import Kind, Label
        label = pickle.loads(pickle.dumps(text_format.Merge("id: 4", Label())))
        print(label.id, Label(id=np.array([5])).id, Kind.Name(3), Kind.Value("CAT"))
    """
    assert output(program) == "4 5 CAT 3\n"


def test_messages_take_numpy_values(output):
    program = """
        import numpy as np, pytest, tensorflow as tf

        summary = tf.Summary(value=[{"simple_value": np.array(1.0)}])
        summary.value.add(tag="a", simple_value=np.array([2.0]))
        summary.value.add().simple_value = np.array([[3.0]])
        numbers = tf.train.Int64List(value=(x for x in [1, True, np.array([3])]))
        numbers.value.extend([4, np.array(5)])
        numbers.value.append(np.bool_(False))
        for wrong in (1.5, np.array([1, 2])):
            with pytest.raises(TypeError):
                tf.train.Int64List(value=[wrong])
        print([value.simple_value for value in summary.value], list(numbers.value))
    """
    assert output(program) == "[1.0, 2.0, 3.0] [1, 1, 3, 4, 5, 0]\n"


def test_the_old_ways_with_flags(python, write):
    program = """
        import tensorflow as tf
        tf.flags.DEFINE_integer("epochs", 1, "")
        FLAGS = tf.flags.FLAGS
        FLAGS.folder = "logs"
        print(FLAGS.epochs, FLAGS.folder, "epochs" in FLAGS.__dict__["__wrapped"], FLAGS._parse_flags(["--other"]))
    """
    done = python("-m", "graphjit", write("program.py", program), "-f", "kernel.json", "--epochs=2")
    assert done.stdout == "2 logs True ['--other']\n", done.stderr
