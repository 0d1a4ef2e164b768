"""The one table of linkages. Their formulas are in cpu/lance_williams.py and cuda/scores.cuh."""

from typing import NamedTuple


class Linkage(NamedTuple):
    name: str
    reducible: bool = False
    """A union is no nearer to a third cluster than its nearer part was, so heights never fall."""
    ordinal: bool = False
    """Only the order of the distances matters, so their squares serve as well."""
    spanning_tree: bool = False
    """The merges are the edges of a minimum spanning tree."""
    has_centres: bool = False
    """Under squared Euclidean distance, a cluster's centre and variance give all its scores."""
    geometric: bool = False
    """It is defined on squared Euclidean distances, and on no other metric."""


LINKAGE_TABLE: list[Linkage] = []


def _add(linkage: Linkage) -> int:
    """Gives the code by which kernels know the linkage. Codes have no order."""
    LINKAGE_TABLE.append(linkage)
    return len(LINKAGE_TABLE) - 1


SINGLE = _add(Linkage("single", reducible=True, ordinal=True, spanning_tree=True))
COMPLETE = _add(Linkage("complete", reducible=True, ordinal=True))
AVERAGE = _add(Linkage("average", reducible=True, has_centres=True))
WEIGHTED = _add(Linkage("weighted", reducible=True, has_centres=True))
WARD = _add(Linkage("ward", reducible=True, has_centres=True, geometric=True))
CENTROID = _add(Linkage("centroid", has_centres=True, geometric=True))
MEDIAN = _add(Linkage("median", has_centres=True, geometric=True))

ALIASES = {
    "ward.d2": "ward",
    "upgma": "average",
    "mcquitty": "weighted",
    "wpgma": "weighted",
    "upgmc": "centroid",
    "wpgmc": "median",
}
"""The names that R and phylogenetics use, in lower case."""
