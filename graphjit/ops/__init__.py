"""One package per family of ops; each op has its shape rule, gradient and lowering together."""
