"""What a program reads and updates when it runs. Lowering never touches these objects."""
