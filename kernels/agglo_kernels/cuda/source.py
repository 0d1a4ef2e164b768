"""The text of the CUDA program, with the constants that it shares with Python."""

import re
from functools import cache
from pathlib import Path

from agglo_kernels import linkages, metrics
from agglo_kernels.algorithms import state
from agglo_kernels.options import Options

THREADS = 256
SHORT_LIST, LONG_LIST = 16, 48
TILE, PANEL = 64, 128
LEAF, TREE_COLUMNS = 16, 8
CONTROL_WORDS = 39  # the size of Control in queue.cuh

OPTIONS = ("--std=c++17",)
_FOLDER = Path(__file__).parent
_HEADERS = (
    "state.cuh",
    "metrics.cuh",
    "scores.cuh",
    "list.cuh",
    "union.cuh",
    "quantized.cuh",
    "panels.cuh",
    "sifting.cuh",
    "queue.cuh",
    "centres.cuh",
)


@cache
def _kernel_metrics() -> list[str]:
    return sorted({*re.findall(r"metric == ([A-Z_]+)", (_FOLDER / "metrics.cuh").read_text())})


def has_kernel(options: Options) -> bool:
    kernel, _ = metrics.kernel_for(options.metric_properties, options.linkage)
    return metrics.METRIC_TABLE[kernel].name.upper() in _kernel_metrics()


def program_text() -> str:
    """One unit that includes no header, so NVRTC needs no toolkit, and CuPy's cache sees it all."""
    lines = [
        f"#define {name} {value!r}"
        for name, value in (vars(linkages) | vars(metrics) | vars(state) | globals()).items()
        if name.isupper() and isinstance(value, int | float)
    ]
    rows = (metrics.METRIC_TABLE[getattr(metrics, name)] for name in _kernel_metrics())
    plain = (m.name.upper() for m in rows if not (m.irregular or m.stored or m.angular))
    lines.append("#define FOR_EACH_PLAIN_METRIC(DO) " + " ".join(f"DO({name})" for name in plain))
    for file in (*(_FOLDER / name for name in _HEADERS), *sorted(_FOLDER.glob("*.cu"))):
        lines += [f'#line 1 "{file.name}"', file.read_text("ascii")]
    return "\n".join(lines)
