"""Imports, exports and freezes whole graphs. Unlike `formats`, these know of variables, branches and loops."""
