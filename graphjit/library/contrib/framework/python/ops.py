"""`contrib.framework.python.ops`, where `arg_scope` is a function as an attribute and a module in an import's path."""

import sys
from types import ModuleType

from graphjit.library.contrib.framework import arguments


class _Namespace(ModuleType):
    # Importing a submodule assigns it to its parent's attribute, which would hide the function.
    arg_scope = property(lambda self: arguments.arg_scope, lambda self, module: None)


sys.modules[__name__].__class__ = _Namespace
