"""Random streams whose state is a variable."""

from graphjit.library.random_generators import Generator, create_rng_state, get_global_generator, set_global_generator
from graphjit.tf._namespace import publish

__all__ = ["Generator", "create_rng_state", "get_global_generator", "set_global_generator"]

publish(__name__)
