"""What `compat.v2` does differently from 1.x in a graph. `tf/_twins` has what only renames parameters."""
