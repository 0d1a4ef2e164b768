"""Pictures of a tree: dendrogram, scatter plot, heat map and an interactive page."""
