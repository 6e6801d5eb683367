"""The intermediate representation: programs of primitive nodes, with symbolic sizes."""
