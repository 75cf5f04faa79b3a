"""The one reader and the one writer of numbers in files."""

from verify.files.reader import read
from verify.files.table import Limits, Shape, Table
from verify.files.writer import matrix_writer, require_other_file

__all__ = ["Limits", "Shape", "Table", "matrix_writer", "read", "require_other_file"]
