"""What each primitive means, in NumPy. It folds constants, and is the oracle of the tests."""
