"""Reads the meta graphs of a SavedModel without loading them."""

from __future__ import annotations

from typing import Any

from graphjit.library.saved_model.loader import parse_saved_model, tagged_meta_graph
from graphjit.library.tools.arguments import names


def read_saved_model(saved_model_dir: str) -> Any:
    return parse_saved_model(saved_model_dir)


def get_saved_model_tag_sets(saved_model_dir: str) -> list[list[str]]:
    return [list(meta.meta_info_def.tags) for meta in parse_saved_model(saved_model_dir).meta_graphs]


def get_meta_graph_def(saved_model_dir: str, tag_set: str) -> Any:
    """`tag_set` has the tags with commas between them."""
    return tagged_meta_graph(parse_saved_model(saved_model_dir), names(tag_set))
