"""The file formats of pictures, known without loading matplotlib."""

from pathlib import Path

from agglo.files import FilePath, check_writable
from agglo_kernels.errors import InputError

FORMATS = ("png", "svg", "pdf")


def check_picture_path(path: FilePath) -> str:
    """The format that the path's suffix names, once it is known that it can be written."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise InputError(f"cannot draw to {path}: the name must end in .png, .svg or .pdf")
    check_writable(path)
    return kind
