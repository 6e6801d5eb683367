"""TensorFlow's V2 checkpoints: `P.index`, which lists the tensors, and `P.data-*`, which hold their bytes."""
