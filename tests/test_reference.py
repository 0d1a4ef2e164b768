"""docs/reference.md lists every public name and method."""

import re
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

import agglo

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
CLASSES = ["Tree", "Table", "Client", "AsyncClient", "Job", "AsyncJob"]


def names_in(text):
    return set(re.findall(r"`(\w+)[^`]*`", text))


def listed(owner):
    """The first column of the tables under a class's heading, or for None under all the others."""
    names = set()
    for section in PAGE.read_text("utf-8").split("\n## ")[1:]:
        classes = names_in(section.partition("\n")[0])
        if owner in (classes or {None}):
            names |= names_in(" ".join(re.findall(r"^\|([^|]*)", section, re.MULTILINE)))
    return names


def test_lists_exactly_the_public_names():
    assert listed(None) | set(CLASSES) == set(agglo.__all__)


@pytest.mark.parametrize("name", CLASSES)
def test_lists_every_public_member(name):
    kind = getattr(agglo, name)
    members = {*dir(kind), *(field.name for field in (fields(kind) if is_dataclass(kind) else ()))}
    assert {member for member in members if not member.startswith("_")} - listed(name) == set()
