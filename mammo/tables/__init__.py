"""Tables in and out: forgiving reading, spreadsheet-safe writing."""

from mammo.tables.writing import table_writer, write_table

__all__ = ["table_writer", "write_table"]
