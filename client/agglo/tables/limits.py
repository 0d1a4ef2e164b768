"""Limits on a file, far above real tables. Each is checked before the costly work starts."""

from agglo_kernels.errors import InputError
from agglo_kernels.runtime.memory import require_memory

MAX_COLUMNS = 1_000_000
MAX_LINES = MAX_SPARSE_SIDE = 100_000_000
MAX_LINE_LENGTH = 64_000_000
MAX_GROWTH, GROWTH_FROM_BYTES = 200, 10**9
MAX_CELLS_PER_VALUE, SPARSE_FROM_CELLS = 100, 5_000_000


def check_count(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise InputError(f"the file passes the limit of {limit:,} {noun}")


def check_unpacked_size(packed: int, unpacked: int) -> None:
    if unpacked > max(GROWTH_FROM_BYTES, MAX_GROWTH * packed):
        raise InputError(
            f"the file would unpack to about {unpacked / 1e9:,.1f} GB, past the limit of "
            f"{MAX_GROWTH} times its size; if that is right, save it as plain CSV or .npy"
        )
    require_memory(unpacked, "the unpacked file")


def check_sparse_shape(rows: int, columns: int, values: int) -> None:
    """A few bytes can declare any shape, and empty rows and columns still cost time and memory."""
    check_count(rows, MAX_SPARSE_SIDE, "rows")
    check_count(columns, MAX_SPARSE_SIDE, "columns")
    if rows > max(SPARSE_FROM_CELLS, MAX_CELLS_PER_VALUE * values):
        raise InputError(
            f"the matrix has {rows:,} rows for {values:,} values, "
            f"past the limit of {MAX_CELLS_PER_VALUE} rows for each value"
        )


def check_sheet_extent(rows: int, columns: int, values: int) -> None:
    """A sheet is loaded as a full rectangle, however few of its cells hold a value."""
    if rows * columns > max(SPARSE_FROM_CELLS, MAX_CELLS_PER_VALUE * values):
        raise InputError(
            f"the sheet has {values:,} values spread over {rows:,} rows and {columns:,} columns, "
            f"past the limit of {MAX_CELLS_PER_VALUE} cells for each value: "
            "delete the stray cells far from the table"
        )
