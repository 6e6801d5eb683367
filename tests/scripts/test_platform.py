"""Flags, app, logging and event files in whole programs."""

from pathlib import Path

import pytest

import graphjit as tf

FLAGS_PROGRAM = """
    import tensorflow as tf

    tf.app.flags.DEFINE_integer(flag_name="epochs", default_value=1, docstring="How many passes.")
    tf.flags.DEFINE_boolean("shuffle", True, "Whether to shuffle.")
    FLAGS = tf.app.flags.FLAGS

    def main(argv):
        FLAGS.epochs += 1
        print(FLAGS.epochs, FLAGS.shuffle, argv[1:], isinstance(FLAGS, tf.flags.FlagValues))
        return 3

"""


@pytest.mark.parametrize(
    ("last_line", "arguments", "code", "text"),
    [
        ("tf.app.run()", "--epochs 4 --noshuffle --other=1 file", 3, "5 False ['--other=1', 'file'] True"),
        ("tf.app.run(main, ['name', '--epochs=7'])", "--epochs 4", 3, "8 True []"),
        ("tf.app.run()", "--help", 1, "--epochs: How many passes."),
        ("tf.app.run()", "--epochs=many", 1, "many"),
        ("main([])", "--epochs 4", 0, "5 True []"),
        ("main([])", "--epocs 4", 1, "UnrecognizedFlagError"),
    ],
)
def test_flags_are_parsed_by_app_run_or_at_their_first_use(python, write, last_line, arguments, code, text):
    done = python("-m", "graphjit", write("program.py", f"{FLAGS_PROGRAM}    {last_line}"), *arguments.split())
    assert text in done.stdout + done.stderr
    assert done.returncode == code


def test_logging_follows_its_verbosity_and_its_counts(python, write):
    program = """
        import tensorflow as tf
        from tensorflow.python.platform import tf_logging

        tf.logging.info("hidden")
        tf.logging.warn("%d%%", 5)
        tf.logging.set_verbosity(tf.logging.INFO)
        for n in range(4):
            tf_logging.log_every_n(tf.logging.INFO, "every %d", 3, n)
            tf.logging.log_first_n(tf.logging.ERROR, "first %d", 1, n)
        tf.get_logger().addFilter(lambda record: print(record.filename) or True)
        tf.logging.fatal("last")
    """
    done = python("-m", "graphjit", write("program.py", program))
    expected = ["WARNING 5%", "INFO every 0", "ERROR first 0", "INFO every 3", "CRITICAL last"]
    assert done.stderr.replace(":tensorflow:", " ").splitlines() == expected
    assert done.stdout == "program.py\n"


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_a_writer_that_is_never_closed_leaves_the_graph(output, tmp_path, ending):
    output(f"""
        import os
        import tensorflow as tf

        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"
        noise = tf.Variable(tf.random_normal([2, 3]), name="noise")
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            writer = tf.summary.FileWriter("./logs/first/", graph=session.graph)
        {ending}
    """)
    version, graph, meta = tf.train.summary_iterator(*(tmp_path / "logs" / "first").iterdir())
    assert version.file_version == "brain.Event:2" and meta.meta_graph_def
    assert {"noise", "noise/Assign", "init"} <= {node.name for node in tf.GraphDef.FromString(graph.graph_def).node}


def test_the_private_paths_of_files_and_devices_work(output):
    program = """
        from tensorflow.python.client import device_lib
        from tensorflow.python.lib.io import file_io
        from tensorflow.python.platform import app, flags, gfile

        file_io.write_string_to_file("note", "text")
        print(gfile.FastGFile("note").read(), file_io.file_exists("note"), app.flags is flags)
        print([device.name for device in device_lib.list_local_devices()])
    """
    assert output(program) == "text True True\n['/device:CPU:0']\n"


def test_the_tensorboard_example_logs_a_falling_loss(python):
    done = python("-m", "graphjit", Path(__file__).parents[2] / "examples" / "tensorboard_logs.py", "--logdir", "logs")
    assert done.returncode == 0, done.stderr
    assert "Logged 200 losses" in done.stdout and "to 0.000" in done.stdout
    assert "Found y = 3.00 x -1.00" in done.stderr and done.stderr.count("The loss starts at [") == 1
