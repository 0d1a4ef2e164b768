"""Version 1 of the protocol, and the stubs that proto/generate.py makes from it."""
