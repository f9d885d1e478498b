"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from knowledge.parsing.blocks import Block, ParseContext
from knowledge.parsing.decoding import decode, lines_of
from knowledge.parsing.sheets import Sheet, sheet_blocks
from knowledge.parsing.tables import SAMPLE_ROWS

# Excel's hint, which it does not show as a row.
HINT = re.compile(r'"?sep=(.)"?\n')


def read_csv(data: bytes, reading: ParseContext) -> Iterator[Block]:
    return sheet_blocks([csv_sheet(data, reading)], reading)


def csv_sheet(data: bytes, reading: ParseContext) -> Sheet:
    text = decode(data, reading)
    csv.field_size_limit(len(text) + 1)
    hint = HINT.match(text)
    lines = lines_of(text)[bool(hint) :]
    separator = hint[1] if hint else max("\t;,|", key=lambda candidate: _regularity(lines, candidate))
    return Sheet("", dict(enumerate(_rows(lines, separator), 1)))


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """How many rows agree on a number of columns, and that number. csv.Sniffer gives up at a title row."""
    widths = Counter(len(row) for row in islice(_rows(lines, separator), SAMPLE_ROWS) if len(row) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    """A quote that opens no proper cell is a character like any other, and does not swallow the rows below."""
    done = 0
    while done < len(lines):
        start, rest = done, map(lines.__getitem__, range(done, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            for row in reader:
                if start + reader.line_num > done + 1 and separator == "\t" and any("\t" in cell for cell in row):
                    break
                done = start + reader.line_num
                yield row
        if done < len(lines):
            quote = None if lines[done].count('"') % 2 else '"'
            yield next(csv.reader([lines[done]], delimiter=separator, skipinitialspace=True, quotechar=quote))
            done += 1
