"""What a person sees while a job runs: a bar on long work, and merges as they come."""

import sys
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from agglo.cli.output import printable, say
from agglo_kernels.runtime.notice import say_compiling

if TYPE_CHECKING:
    from agglo.calls import Merge
    from agglo_kernels.events import Progress

_SECONDS_BEFORE_BAR = 1.0


class Display:
    """A `progress` callback. Use it in a `with` block, which clears the bar away."""

    def __init__(self, on_compiling: Callable[[], None] | None = None) -> None:
        """`on_compiling` is called once, if the job has to wait for the compiler."""
        self._on_compiling = on_compiling
        self._quiet_until = time.monotonic() + _SECONDS_BEFORE_BAR
        self._bar: Any = None
        self._stage = ""

    def __enter__(self) -> "Display":
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def __call__(self, progress: "Progress") -> None:
        if progress.stage != self._stage:
            self._clear()
            self._stage = progress.stage
        if progress.stage == "compiling":
            say_compiling()  # it may be a GPU or a server that compiles
            if self._on_compiling is not None:
                self._on_compiling()
            self._on_compiling = None
        elif self._bar is not None:
            self._bar.total = progress.total
            self._bar.update(progress.done - self._bar.n)
        elif time.monotonic() >= self._quiet_until and sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = tqdm(
                desc=printable(progress.stage),
                initial=progress.done,
                total=progress.total,
                leave=False,
                miniters=0,
                bar_format="{l_bar}{bar}| {elapsed}",
            )

    def say(self, line: str) -> None:
        """Print a line; the bar returns once the lines pause."""
        self._clear()
        self._quiet_until = time.monotonic() + _SECONDS_BEFORE_BAR
        say(line)

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def describe_merge(merge: "Merge", rows: int, names: Sequence[str] | None) -> str:
    """A line such as "#3  Iowa + #1  at 2.5  (3 rows)", where #1 is what merge 1 made."""
    left, right = (
        f"#{node - rows + 1}" if node >= rows else names[node] if names else f"row {node + 1}"
        for node in (merge.left, merge.right)
    )
    return f"#{merge.step + 1}  {left} + {right}  at {merge.height:.6g}  ({merge.size:,} rows)"
