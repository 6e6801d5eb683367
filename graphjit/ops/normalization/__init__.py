"""Normalisations that are op types of their own: over the batch, and over neighbouring channels."""

from graphjit.ops.normalization.batch import fused_batch_norm
from graphjit.ops.normalization.local import local_response_normalization
