"""The libraries that build graphs out of ops: variables, control flow, gradients, training, layers and the rest."""
