"""Building xlsx files for tests."""

import io
import zipfile
from xml.sax.saxutils import escape


def build_workbook(**sheets):
    """Return a minimal xlsx file with one sheet for each keyword argument."""

    def format_cell(reference, value):
        if isinstance(value, str):
            return (
                f'<c r="{reference}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
                if value
                else ""
            )
        return f'<c r="{reference}"><v>{value}</v></c>'

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        sheet_elements = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        archive.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="r"><sheets>{sheet_elements}</sheets></workbook>'
        )
        namespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        relationships = "".join(
            f'<Relationship Id="{name}" Type="{namespace}/worksheet" Target="worksheets/{name}.xml"/>'
            for name in sheets
        )
        archive.writestr(
            "xl/_rels/workbook.xml.rels", f"<Relationships>{relationships}</Relationships>"
        )
        archive.writestr(
            "_rels/.rels",
            f'<Relationships><Relationship Id="a" Type="{namespace}/officeDocument" Target="xl/workbook.xml"/></Relationships>',
        )
        for name, rows in sheets.items():
            cells = ""
            for row_number, row in enumerate(rows, 1):
                row_cells = (
                    format_cell(f"{chr(65 + column)}{row_number}", value)
                    for column, value in enumerate(row)
                )
                cells += f'<row r="{row_number}">{"".join(row_cells)}</row>'
            archive.writestr(
                f"xl/worksheets/{name}.xml",
                f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
            )
    return file.getvalue()
