"""Runs a step: divides it into segments where it must, and finds or makes the plan that fits each."""
