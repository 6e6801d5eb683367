"""Helpers that know nothing of graphs: nested structures, and conversion between text and bytes."""

from graphjit.util.text import as_bytes, as_str, as_str_any, as_text, path_to_str

__all__ = ["as_bytes", "as_str", "as_str_any", "as_text", "path_to_str"]
