"""Top-level names that come with the ops of a Saver."""

from graphjit.ops.persistence import string_join
