"""`agglo jobs`."""

import pytest

import agglo
from agglo.cli.main import main


@pytest.fixture
def jobs(server_address, capfd):
    def run(*arguments, status=0):
        assert main(["jobs", *map(str, arguments), "--server", server_address]) == status
        printed = capfd.readouterr()
        return (printed.err if status else printed.out).splitlines()

    return run


def test_a_job_from_submit_to_delete(jobs, tmp_path):
    (tmp_path / "t.csv").write_text("town,x,y\na,0,0\nb,1,0\ngap,,3\nc,9,0\n")
    submit = "submit", tmp_path / "t.csv", "--missing", "drop-rows", "--method", "single"
    [job] = jobs(*submit, "--request-id", tmp_path.name)
    assert jobs(*submit, "--request-id", tmp_path.name) == [job]

    labels = ["town,cluster", "a,0", "b,0", "gap,", "c,1"]
    assert jobs("result", job, "--save", tmp_path / "t.tree") == labels
    assert list(agglo.load(tmp_path / "t.tree").names) == ["a", "b", "c"]
    assert jobs("cut", job, "-k", 2) == jobs("cut", job, "--height", 1) == labels
    assert jobs("watch", job)[0].startswith("#1  a + b  at 1")
    assert len(jobs("watch", job, "--from-step", 1)) == 1

    heading, line = jobs("get", job)
    assert line.startswith(f"{job},succeeded,3,2,single,euclidean,cpu,")
    assert line in jobs("list") and jobs("cancel", job) == [heading, line]
    assert jobs("delete", job) == []
    assert jobs("get", job, status=1) == [f"agglo: error: there is no job '{job}'"]


def test_a_failed_job_names_its_row(jobs, tmp_path):
    (tmp_path / "t.csv").write_text("town,x,y\na,1,0\nnowhere,0,0\nc,0,1\n")
    [job] = jobs("submit", tmp_path / "t.csv", "--metric", "cosine")
    [message] = jobs("result", job, status=1)
    assert "row 'nowhere'" in message
