"""The primitives of `backend.Backend` on an NVIDIA GPU. All modules but `source` load CuPy."""
