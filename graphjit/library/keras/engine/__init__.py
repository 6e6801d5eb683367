"""The base class of Keras layers, and the models made of them."""
