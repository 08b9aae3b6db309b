"""Tables as people have them, turned into numbers a piece at a time.

    a file or a frame → Source: pieces of cells → Schema: each column's role → Table: blocks

Nothing is guessed in silence: what was decided is in `notes`, and what is ambiguous is an error.
"""

from moframe_tables.cells import BLANKS, as_written, level_codes, texts
from moframe_tables.numerals import Notation, numbers, plain_numbers, usual_unit
from moframe_tables.schema import checked_numbers
from moframe_tables.sheets import listed_items, open_source
from moframe_tables.sources import Piece, Source, Tally
from moframe_tables.table import MISSING, TABLE_OPTIONS, Block, Predictor, Table, as_table

__all__ = [
    "BLANKS", "MISSING", "TABLE_OPTIONS",
    "Block", "Notation", "Piece", "Predictor", "Source", "Table", "Tally",
    "as_table", "as_written", "checked_numbers", "level_codes", "listed_items", "numbers",
    "open_source", "plain_numbers", "texts", "usual_unit",
]  # fmt: skip
