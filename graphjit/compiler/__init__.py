"""Turns a pruned graph into a plan: primitives, then fused loops, then launches and buffers."""
