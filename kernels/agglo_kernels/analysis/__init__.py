"""Mathematics on a finished tree. `nodes` needs NumPy alone; the rest load compiled kernels."""
