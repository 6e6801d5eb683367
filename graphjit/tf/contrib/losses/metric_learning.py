"""Losses that draw the embeddings of a class together, and push others apart."""

from graphjit.library.contrib.metric_learning import (
    contrastive_loss,
    lifted_struct_loss,
    npairs_loss,
    npairs_loss_multilabel,
    triplet_semihard_loss,
)
from graphjit.tf._namespace import publish

__all__ = ["contrastive_loss", "lifted_struct_loss", "npairs_loss", "npairs_loss_multilabel", "triplet_semihard_loss"]

publish(__name__)
