"""The generated routines behind every matrix product. Sizes and strides are their arguments, so products share them.

`blocks` cuts a product into cache-sized blocks, `packing` lays operands out for `tiles`, which multiplies in registers,
and `methods` picks among them. The order of each sum follows from the product's shape, and never from the threads.
"""
