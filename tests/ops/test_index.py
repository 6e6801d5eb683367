"""An op type is available whatever the program has imported."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from graphjit.ops.index import MODULES

# Notes which module's top level registers each op type.
RECORD = """
import importlib, json, pkgutil, sys

found = {}

def note(frame, event, argument):
    if event == "call" and frame.f_code.co_name == "register" and frame.f_globals["__name__"].endswith(".registry"):
        op_type = frame.f_locals["name"]
        while frame.f_code.co_name != "<module>":
            frame = frame.f_back
        found[op_type] = frame.f_globals["__name__"]

sys.setprofile(note)
for package in ("graphjit.ops", "graphjit.library", "graphjit.horovod"):
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, package + "."):
        importlib.import_module(module.name)
sys.setprofile(None)
print(json.dumps(found))
"""


def output(program):
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_index_names_the_module_of_every_op_type():
    assert json.loads(output(RECORD)) == MODULES | {"Const": "graphjit.graph.conversion"}


@pytest.mark.parametrize(
    "use",
    [
        "tf.get_default_graph().create_op('RGBToHSV', [tf.zeros([3])])",
        "tf.zeros([3], name='x'); graph = tf.get_default_graph().as_graph_def(); "
        "graph.node.add(name='y', op='RGBToHSV', input=['x']); tf.import_graph_def(graph)",
    ],
    ids=["created", "imported"],
)
def test_an_op_type_loads_when_it_is_first_used(use):
    loaded = "print('graphjit.ops.images' in sys.modules)"
    assert output(f"import sys, graphjit as tf; {loaded}; {use}; {loaded}") == "False\nTrue\n"


def test_an_op_type_that_is_not_loaded_keeps_its_name_and_its_gradient():
    program = """if True:
        from graphjit.graph import OpDef, RegisterGradient, register
        for claim in (lambda: register(OpDef(), "RGBToHSV"), lambda: RegisterGradient("Conv2D")(print)):
            try:
                claim()
            except (KeyError, ValueError) as error:
                print("registered already" in str(error))
    """
    assert output(program) == "True\nTrue\n"
