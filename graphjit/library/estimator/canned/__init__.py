"""Ready-made estimators: a model that computes logits from feature columns, and a head that does the rest."""
