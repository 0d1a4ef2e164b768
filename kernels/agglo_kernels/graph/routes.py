"""The names of the graph loops, as `tree.algorithm` gives them. docs/graphs.md describes each."""

from enum import StrEnum
from typing import cast

from agglo_kernels.algorithms.routes import Route, Strategy


class GraphRoute(StrEnum):
    CENTRES = "graph-on-centres"
    MEMBERS = "graph-on-members"
    KRUSKAL = "kruskal"
    EDGES = "graph-on-edges"


def note(strategy: Strategy, route: GraphRoute) -> None:
    strategy.note(cast(Route, route))
