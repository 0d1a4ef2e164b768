"""The names of the graph loops, as `tree.algorithm` gives them. docs/graphs.md describes each."""

from enum import StrEnum


class GraphRoute(StrEnum):
    CENTRES = "graph-on-centres"
    MEMBERS = "graph-on-members"
    KRUSKAL = "kruskal"
    EDGES = "graph-on-edges"
