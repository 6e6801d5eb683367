"""`tf.contrib.distributions.bijectors`: invertible functions that know the determinants of their Jacobians."""
