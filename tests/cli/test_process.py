"""What only a real process shows: pipes, signals and imports."""

import gzip
import os
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

AGGLO = [sys.executable, "-m", "agglo"]
TABLE = "name,x\nZoë,0\nb,1\nc,9\n"


def test_standard_input_and_a_plain_locale():
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    command = [*AGGLO, "cluster", "-", "-k", "2", "--follow"]
    run = subprocess.run(command, input=gzip.compress(TABLE.encode()), capture_output=True, env=env)
    assert run.stdout.decode() == "name,cluster\nZoë,0\nb,0\nc,1\n"


def test_a_redirected_input_is_not_replaced(tmp_path):
    (path := tmp_path / "t.csv").write_text(TABLE)
    with path.open() as file:
        run = subprocess.run([*AGGLO, "cluster", "-", "-o", path], stdin=file, capture_output=True)
    assert (run.returncode, path.read_text()) == (1, TABLE)


def test_a_closed_pipe_is_quiet_and_costs_no_file(tmp_path):
    command = [*AGGLO, "cluster", "-", "-k", "2", "--summary", tmp_path / "S"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        err = process.communicate(TABLE.encode())[1].decode()
    assert (process.returncode, "rror" in err, (tmp_path / "S").exists()) == (141, False, True)


@pytest.mark.parametrize(
    "work",
    ["time.sleep(600)", "hashlib.pbkdf2_hmac('sha256', b'', b'', 2**31 - 1)"],
    ids=["in Python", "in native code"],
)
def test_ctrl_c_ends_the_run(work):
    script = f"""
import hashlib, signal, sys, time
from agglo.cli import cluster, main
signal.signal(signal.SIGINT, signal.default_int_handler)
cluster.run = lambda args: (print(flush=True), {work})
sys.exit(main.main())
"""
    command = [sys.executable, "-c", script, "cluster", "t.csv"]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
            assert b"Traceback" not in process.stderr.read()
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("rows", "unwanted"),
    [
        (None, {"numpy", "pyarrow", "grpc"}),
        (200, {"pyarrow", "pandas", "matplotlib", "grpc", "tqdm"}),
        (30_000, {"pyarrow.compute", "pandas", "matplotlib", "grpc"}),
    ],
)
def test_only_what_is_needed_is_loaded(tmp_path, rows, unwanted):
    path = tmp_path / "t.csv"
    path.write_text("name,x,y\n" + "".join(f"r{row},{row % 7}.5,\n" for row in range(rows or 0)))
    # The large file is read in full, and then refused for its k before any clustering.
    arguments = {None: ["--help"], 200: ["cluster", path], 30_000: ["cluster", path, "-k", "0"]}
    command = [sys.executable, "-X", "importtime", *AGGLO[1:], *arguments[rows]]
    err = subprocess.run(command, capture_output=True, text=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert "agglo.cli.main" in loaded
    assert rows is None or f"Read {rows:,} rows" in err
    assert not loaded & unwanted
