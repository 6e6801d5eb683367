"""Ops that stand for a whole recurrent cell or network, and the loop over time that they are lowered to."""
