"""Models and their weights in files: HDF5, JSON, YAML, checkpoints and SavedModels."""
