"""Distances between points, and scores between clusters: exact, or bounded in 16 bits."""
