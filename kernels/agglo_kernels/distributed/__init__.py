"""The neighbour search spread over a Dask cluster.

The coordinator runs the merge loops and holds the truth. Workers hold copies of the live clusters
in shards, and their tasks are pure functions, so any that is lost can be run again.
"""
