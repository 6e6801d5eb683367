"""What all back ends share: a plan as instructions for a register machine, and what Python does when it stops."""
