"""TensorFlow's private names that programs import, as thin views of graphjit's own objects. The engine uses none."""
