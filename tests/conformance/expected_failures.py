"""The cases that need a feature which graphjit lacks, by feature. Each must fail: remove it when it passes.

An entry is `area.case`, and may hold shell-style wildcards.
"""

MISSING_FEATURES = {}
