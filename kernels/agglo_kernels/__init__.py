"""The mathematics of agglo: checks on input, merge loops and cuts.

Start at `engine.cluster`. Importing this package loads neither Numba nor CuPy.
"""

from agglo_kernels.forks import guard_forks

guard_forks()
