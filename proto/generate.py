"""Regenerate the stubs in agglo_proto/v1, or with --check verify that they are current."""

import argparse
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

# Runtimes refuse stubs from a newer generator, so this sets the floors of grpcio and protobuf.
GENERATOR_VERSION = "1.71.0"
ROOT = Path(__file__).resolve().parent
PACKAGE = Path("agglo_proto/v1")


def generator_python() -> Path:
    """The generator has its own environment, as it needs an older protobuf than we run on."""
    home = ROOT.parent / ".tools" / f"grpcio-tools-{GENERATOR_VERSION}"
    python, installed = home / "bin" / "python", home / "installed"
    if not (installed.exists() and python.exists()):
        venv.create(home, clear=True, with_pip=True)
        install = ["pip", "install", "--quiet", f"grpcio-tools=={GENERATOR_VERSION}"]
        subprocess.run([str(python), "-m", *install], check=True)
        installed.touch()
    return python


def generate() -> dict[Path, bytes]:
    """What each stub file should hold."""
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [f"--{kind}_out={scratch}" for kind in ("python", "pyi", "grpc_python")]
        protoc = [str(generator_python()), "-m", "grpc_tools.protoc", f"-I{ROOT}", *outputs]
        subprocess.run([*protoc, *map(str, (ROOT / PACKAGE).glob("*.proto"))], check=True)
        made = (scratch / PACKAGE).iterdir()
        return {ROOT / PACKAGE / path.name: path.read_bytes() for path in made}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; fail if stale")
    check = parser.parse_args().check
    for path, content in generate().items():
        if not check:
            path.write_bytes(content)
        elif not path.exists() or path.read_bytes() != content:
            sys.exit(f"{path.name} is out of date: run python proto/generate.py")


if __name__ == "__main__":
    main()
