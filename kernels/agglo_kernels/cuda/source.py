"""The text of the CUDA program, with the constants that it shares with Python."""

from pathlib import Path

from agglo_kernels import state

THREADS = 256
SHORT_LIST, LONG_LIST = 16, 48
TILE, PANEL, STREAMS = 64, 64, 4
LEAF, TREE_COLUMNS = 16, 8

OPTIONS = ("--std=c++17",)
_HEADERS = ("state.cuh", "scores.cuh", "list.cuh", "union.cuh")


def program_text() -> str:
    """One unit that includes no header, so NVRTC needs no toolkit, and CuPy's cache sees it all."""
    folder = Path(__file__).parent
    lines = [
        f"#define {name} {value!r}"
        for name, value in (vars(state) | globals()).items()
        if name.isupper() and isinstance(value, int | float)
    ]
    for file in (*(folder / name for name in _HEADERS), *sorted(folder.glob("*.cu"))):
        lines += [f'#line 1 "{file.name}"', file.read_text("ascii")]
    return "\n".join(lines)
