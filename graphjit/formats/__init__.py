"""TensorFlow's file formats. Importing this package loads no protocol buffer code: see `protos`."""
