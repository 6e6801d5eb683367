"""slim's training loop, model analyser and networks. Its layers are those of `contrib.layers`."""
