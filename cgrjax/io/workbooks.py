"""The sheets of an Excel or OpenDocument workbook, as text."""

import io
from pathlib import Path

from cgrjax.errors import DataError
from cgrjax.io.archives import ZIP_MARK

WORKBOOK_MARKS = (ZIP_MARK, b"\xd0\xcf\x11\xe0")
"""The first bytes of .xlsx and .ods, and of .xls."""


def read_sheets(path: Path, content: bytes) -> list[list[list[str]]]:
    """The rows of each sheet that is not hidden. A formula gives its saved value."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        return [[list(map(_as_text, row)) for row in sheet.to_python()] for sheet in sheets]
    except CalamineError as error:
        raise DataError(f"{path}: this is not a text table, nor a workbook that can be read ({error})") from error


def _as_text(cell: object) -> str:
    """As the spreadsheet would save it in a text table. It holds every number as a float."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).replace("\xa0", " ")
