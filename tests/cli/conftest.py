from typing import NamedTuple

import pytest

from agglo.cli.main import main

SHOPS = """\
id,kind,x,y
0001,a,0,0
0002,a,0,1
0003,b,10,10
0004,b,10,12
0005,b,0,30
"""


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def labels(self):
        assert self.status == 0, self.err
        return [line.rpartition(",")[2] for line in self.out.splitlines()[1:]]

    @property
    def error(self):
        """The one line of a run that failed."""
        assert self.status != 0
        assert not self.out
        assert self.err.splitlines()[-1].startswith("agglo: error: ")
        return self.err.splitlines()[-1]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in a scratch folder that holds shops.csv."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shops.csv").write_text(SHOPS)

    def cli(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return cli
