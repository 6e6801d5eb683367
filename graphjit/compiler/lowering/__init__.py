"""From the graph to the IR: which ops a step needs, in what order, and the program that they become."""

from graphjit.compiler.lowering.context import Lowering
