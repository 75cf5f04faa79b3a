"""The lines of a text file, decoded in blocks and limited in proportion to the numbers read."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from theory.core.errors import InputError
from verify.files.table import MAX_BYTES, Limits

BLOCK_BYTES = 2**17
DETECTION_BYTES = 2**22
MAX_EXTRA_LINES = 2**20
"""The lines without numbers that a file may have, beyond ten for each row: a spreadsheet's empty rows."""
MAX_CHARACTERS_PER_CELL = 4096

_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1252 latin-1"


class TextStream:
    """A binary file as text. The consumer reports each row with `extend_limits`."""

    def __init__(self, file: BinaryIO, limits: Limits) -> None:
        self.file = file
        self.max_line_length = 2**22 + 32 * min(limits.columns, limits.entries)
        self.max_lines, self.max_size = MAX_EXTRA_LINES, 8 * self.max_line_length

    def extend_limits(self, row_count: int, cell_count: int) -> None:
        """Raise the limits by the text that `row_count` rows with `cell_count` cells in all may take."""
        self.max_lines += 11 * row_count
        self.max_size += MAX_CHARACTERS_PER_CELL * cell_count

    def __iter__(self) -> Iterator[str]:
        """Yield blocks of complete lines, joined by "\\n", with none after the last."""
        size, line_count, pending = 0, 0, io.StringIO()
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        for text in _decode_blocks(self.file):
            if (size := size + len(text)) > (max_size := min(self.max_size, MAX_BYTES)):
                raise InputError(f"its text exceeds {max_size:,} characters, the limit for the numbers in it")
            if "\r" in text:  # Python's csv module can end lines in CR CR LF, which is not a blank line
                text = text.replace("\r\r\n", "\n")
            complete, line_end, incomplete = newlines.decode(text).rpartition("\n")
            if line_end:
                yield pending.getvalue() + complete
                line_count, pending = line_count + complete.count("\n") + 1, io.StringIO()
            pending.write(incomplete)
            if pending.tell() > self.max_line_length:
                raise InputError(f"line {line_count + 1} exceeds {self.max_line_length:,} characters")
            if line_count > self.max_lines:
                raise InputError(f"it exceeds the limit of {MAX_EXTRA_LINES:,} lines without data")
        if pending.tell():
            yield pending.getvalue()


def _decode_blocks(file: BinaryIO) -> Iterator[str]:
    """Decode `file` with the encoding that chardet detects. An invalid byte becomes an escape."""
    import chardet

    head = file.read(DETECTION_BYTES)
    sample = 2 * head  # chardet misjudges a file of under 10 bytes, and ignores a file's last character
    result = chardet.detect(sample, max_bytes=DETECTION_BYTES, include_encodings=_ENCODINGS.split())
    if (encoding := result["encoding"]) is None:
        raise InputError("this is not text. A binary format needs its extension, such as .npy")
    blocks = (iter(partial(part.read, BLOCK_BYTES), b"") for part in (io.BytesIO(head), file))
    return codecs.iterdecode(chain.from_iterable(blocks), encoding, "backslashreplace")
