"""The merge loops, written once over NumPy or CuPy. Start at `plan`."""
