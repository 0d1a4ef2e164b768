"""No module imports itself by way of others, even from inside a function."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
MODULES = {
    ".".join(path.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__"): path
    for folder in ("kernels", "proto", "server", "client")
    for path in (ROOT / folder).rglob("*.py")
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


GRAPH = {name: {*imports_of(path)} & MODULES.keys() for name, path in MODULES.items()}


def test_there_is_no_circle():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(MODULES) > 100


def test_the_packages_depend_one_way():
    edges = {(a.split(".")[0], b.split(".")[0]) for a in GRAPH for b in GRAPH[a]}
    assert {(a, b) for a, b in edges if a != b} == {
        *((user, "agglo_kernels") for user in ("agglo", "agglo_proto", "agglo_server")),
        *((user, "agglo_proto") for user in ("agglo", "agglo_server")),
    }
