"""Nearest-neighbour search, and the candidate lists that it fills. Start at `searcher`."""
