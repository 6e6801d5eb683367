"""Object-based checkpoints, which know a variable by the path of attributes that leads to it from a root object."""
