"""Tells TensorBoard's projector which variables of a checkpoint are embeddings."""

from __future__ import annotations

import os
from typing import Any

from graphjit.formats.messages import write_message


def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    """Writes a ProjectorConfig into the writer's folder."""
    if (logdir := summary_writer.get_logdir()) is None:
        raise ValueError("The summary writer must have a logdir")
    write_message(config, os.path.join(logdir, "projector_config.pbtxt"), True)
