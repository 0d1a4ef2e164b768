"""Müllner's generic loop, which merges one closest pair at a time. Start at `queue`."""
