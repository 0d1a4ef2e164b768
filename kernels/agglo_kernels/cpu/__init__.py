"""The primitives of `backend.Backend` in Numba."""
