"""The rewrites of op types that only files hold. Importing this package fills `rewrites.REWRITES`."""

from graphjit.library.graph_files.rewriting import (
    diagonals,
    functional,
    newer,
    newer_inputs,
    older,
    retired_numerics,
    towers,
)
