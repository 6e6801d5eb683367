"""The ops of datasets and iterators, which `graphjit.library.data` builds."""

from graphjit.ops.data import background, batches, iterators, mapping, sequences, shuffling, sources
