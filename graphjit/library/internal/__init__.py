"""TensorFlow's private names that programs import, as thin views of graphjit's own objects. Nothing else uses them."""
