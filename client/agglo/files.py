"""Writing a file so that a failure never leaves half of it, or costs the one that was there."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from agglo_kernels.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


def check_writable(path: FilePath) -> None:
    """Raise InputError if `atomic_write` could not write there; call it before long work."""
    if _is_stream(path):
        return
    target = Path(os.path.realpath(path))
    if os.path.isdir(target) or os.fspath(path).endswith(os.sep):  # noqa: PTH112
        problem = "it is a folder"
    elif not os.path.isdir(target.parent):  # noqa: PTH112
        problem = f"there is no folder {target.parent}"
    elif not os.access(target.parent, os.W_OK | os.X_OK):
        problem = f"the folder {target.parent} is read-only"
    elif os.access(target, os.F_OK) and not os.access(target, os.W_OK):
        problem = "it is read-only"
    else:
        return
    raise InputError(f"cannot write {path}: {problem}")


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once the block has ended without error."""
    check_writable(path)
    if _is_stream(path):
        with Path(path).open("ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))  # a symbolic link stays, and its target changes
    draft = target.with_name(f".agglo-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):  # a private file stays private
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: FilePath) -> bool:
    """Whether it is a pipe, a device or an open descriptor, which cannot be replaced."""
    if os.fspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/")):
        return True
    try:
        mode = Path(path).stat().st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
