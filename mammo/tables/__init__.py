"""Tables in and out: forgiving reading, spreadsheet-safe writing."""

from mammo.tables.reading import TABLE_SUFFIXES, Row, Table, read_table
from mammo.tables.sheets import TablePath
from mammo.tables.writing import table_writer, write_table

__all__ = [
    "TABLE_SUFFIXES",
    "Row",
    "Table",
    "TablePath",
    "read_table",
    "table_writer",
    "write_table",
]
