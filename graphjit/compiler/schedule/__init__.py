"""From a program to a plan: which values get loops, which loops share a kernel, and where values live."""
