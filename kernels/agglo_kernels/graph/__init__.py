"""Clustering along the edges of a graph, on the CPU.

`connectivity.py` and `distance_list.py` are the two forms of input. A server imports them to admit
a job, so they load the loops, and with them Numba, only when a job runs.
"""
