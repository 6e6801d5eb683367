"""Top-level names: printing, logging and summaries."""

from graphjit.library import summary
from graphjit.ops.printing import Print
from graphjit.ops.printing import print_v2 as print
from graphjit.util.logs import get_logger
