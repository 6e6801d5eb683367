"""What programs written for TPUs need to run without one, as TensorFlow runs them with `use_tpu=False`."""
