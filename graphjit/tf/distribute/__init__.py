"""`tf.distribute`, on one device."""

from typing import TYPE_CHECKING

from graphjit.tf._namespace import publish

if TYPE_CHECKING:
    from graphjit.tf.distribute import cluster_resolver

__all__ = ["cluster_resolver"]

publish(__name__)
