"""From a file as people save it to an array of features. Start at `reader.read_table`."""

from agglo.tables.reader import read_table
from agglo.tables.table import Table

__all__ = ["Table", "read_table"]
