"""`tf.keras`, as far as programs that run their own graphs use it. Its namespaces load when first asked for."""
