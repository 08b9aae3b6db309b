"""Tables as people have them, turned into numbers a piece at a time.

    a file or a frame → Source: pieces of cells → Schema: each column's role → Table: blocks

Nothing is guessed in silence: what was decided is in `notes`, and what is ambiguous is an error.
"""

from moframe_tables.cells import BLANKS, as_written, numbers, texts
from moframe_tables.opening import open_source
from moframe_tables.schema import checked_numbers
from moframe_tables.sources import Piece, Source
from moframe_tables.survey import Tally
from moframe_tables.table import Block, Predictor, Table, as_table

__all__ = [
    "BLANKS",
    "Block",
    "Piece",
    "Predictor",
    "Source",
    "Table",
    "Tally",
    "as_table",
    "as_written",
    "checked_numbers",
    "numbers",
    "open_source",
    "texts",
]
