"""Writer selection by output format."""

from tsafta.io.csv.writer import CsvWriter
from tsafta.io.json.lines_writer import JsonLinesWriter
from tsafta.io.writer import OutputSettings, Writer


def open_writer(settings: OutputSettings) -> Writer:
    """Return the writer for `settings.format`."""
    if settings.format == "parquet":
        from tsafta.io.parquet.writer import ParquetWriter  # slow to import

        return ParquetWriter(settings)
    return CsvWriter(settings) if settings.format == "csv" else JsonLinesWriter(settings)
