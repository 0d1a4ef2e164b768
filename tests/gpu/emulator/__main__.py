"""Build the emulator and run a command on it. `make .tools/cupy/installed` fetches its CuPy."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
TOOLS = ROOT / ".tools"
FLAGS = "-std=c++20 -O3 -march=native -fwrapv -fno-strict-aliasing -ffp-contract=off"
FLAGS += " -fno-math-errno -fno-trapping-math -shared -fPIC -Wl,-soname,libcuda.so.1,-Bsymbolic"


def build():
    """Once for each source, set of flags and kind of CPU."""
    command = ["g++", *FLAGS.split(), *os.environ.get("CXXFLAGS", "").split()]
    sources = sorted(HERE.glob("*.cpp"))
    key = hashlib.sha256(subprocess.check_output([*command, "-Q", "--help=target"]))
    key.update(b"".join(file.read_bytes() for file in [*sources, HERE / "machine.h"]))
    key.update(" ".join(command).encode())
    library = TOOLS / "emulator" / f"{key.hexdigest()[:16]}.so"
    if not library.exists():
        library.parent.mkdir(exist_ok=True)
        unfinished = library.with_suffix(f".{os.getpid()}")
        subprocess.run([*command, *sources, "-o", unfinished], check=True)
        unfinished.replace(library)
    return library


def main():
    cupy, inherited = TOOLS / "cupy", os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if not cupy.exists():
        raise SystemExit("the emulator's CuPy is missing: run `make .tools/cupy/installed`")
    defaults = {"CUPY_CACHE_DIR": str(TOOLS / "emulator" / "kernels")}
    needed = {
        "EMULATOR_LIBRARY": str(build()),
        "PYTHONPATH": os.pathsep.join(
            map(str, filter(None, [HERE / "site", cupy, ROOT, *inherited]))
        ),
        "CUDA_PATH": str(cupy / "nvidia" / "cu13"),
        "LD_LIBRARY_PATH": str(cupy / "nvidia" / "cu13" / "lib"),
        "CUPY_COMPILE_WITH_PTX": "1",
        "CUPY_ACCELERATORS": "",  # CUB's routines come as machine code
    }
    os.execvpe(sys.argv[1], sys.argv[1:], defaults | dict(os.environ) | needed)


main()
