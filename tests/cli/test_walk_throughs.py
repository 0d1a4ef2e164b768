"""The commands of the manual's walk-throughs run, and print the lines that it shows."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from agglo.cli.main import main

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["customers.md", "modules.md"])
def test_walk_through(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / page).read_text().replace("\\\n", "")
    blocks = re.findall(r"^```console\n\$ (.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert len(blocks) == 4
    for block in blocks:
        command, *shown = block.splitlines()
        program, *arguments = shlex.split(command)
        if program == "python":
            subprocess.run([sys.executable, ROOT / arguments[0]], check=True)
            continue
        assert main(arguments) == 0
        printed = "".join(capsys.readouterr()).splitlines()
        assert [line for line in shown if line not in printed] == []
        assert all(Path(name).exists() for name in arguments if re.search(r"\.[a-z]+$", name))
