"""Ops on quantized tensors: integers that come with the range of floats that they stand for."""
