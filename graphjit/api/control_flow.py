"""Top-level names: branches and loops."""

from graphjit.library.control_flow import TensorArray, case, cond, foldl, foldr, map_fn, scan, switch_case, while_loop
