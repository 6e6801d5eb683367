"""The loop level and its renderers. This package imports nothing from the rest of graphjit."""
