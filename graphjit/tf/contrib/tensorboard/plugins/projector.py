"""The settings of TensorBoard's embedding projector."""

from typing import TYPE_CHECKING

from graphjit.library.summary.projector import visualize_embeddings
from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.formats.protos import EmbeddingInfo, ProjectorConfig, SpriteMetadata

__all__ = ["EmbeddingInfo", "ProjectorConfig", "SpriteMetadata", "visualize_embeddings"]

publish(__name__)
