"""`tf.contrib.learn`: its text preprocessing and data set readers. Its estimators are left out."""
