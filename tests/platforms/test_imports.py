"""Every module can be imported on every system, since tools such as pydoc walk the whole package."""

from tests.runtime import children

PROGRAM = """
    import importlib, pkgutil
    for module in pkgutil.walk_packages(tf.__path__, "graphjit."):
        # The benchmark's models import the frameworks that they are written for.
        if not module.name.startswith("graphjit.bench.models."):
            importlib.import_module(module.name)
    print("graphjit.formats.windows" in sys.modules)
"""


def test_every_module_imports():
    assert children.run(PROGRAM) == "True\n"
