"""The ops of datasets and iterators. Importing the package registers them; `graphjit.data` builds them."""

from graphjit.ops.data import background, batches, iterators, mapping, sequences, shuffling, sources
