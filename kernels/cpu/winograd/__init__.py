"""The generated routines that compute 3×3 convolutions by Winograd's F(2×2, 3×3): 16 multiplications in place of 36.

Along one axis, a tile d of four inputs and a filter g give two results:

    m = (d0 - d2, d1 + d2, d2 - d1, d1 - d3) * (g0, (g0 + g1 + g2) / 2, (g0 - g1 + g2) / 2, g2)
    y = (m0 + m1 + m2, m1 - m2 - m3)

Over two axes and all channels, that is 16 matrix products. The factors are 1 and a half, so it rounds about as the
direct sum does. Larger tiles would save more, and round worse. The differences can turn an infinity into NaN, so a
result that is not finite is summed again directly.

`transforms` has the arithmetic on one tile. `blocks` takes a few dozen tiles at a time through the transforms and the
products, so that they stay in the cache. It stands in for `gemm.blocks`, and calls its kernel back in the same way.
"""
