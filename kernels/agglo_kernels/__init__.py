"""The mathematics of agglo: checks on input, merge loops and cuts.

Start at `engine.run`. Importing this package loads neither Numba nor CuPy.
"""

from agglo_kernels.runtime.forks import guard_forks

guard_forks()
