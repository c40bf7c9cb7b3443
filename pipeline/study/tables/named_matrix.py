"""A MATLAB matrix whose rows and columns are named by other variables of its file."""

from collections.abc import Mapping

from thali.pipeline.errors import suggestion
from thali.pipeline.study.fields import Field
from thali.pipeline.study.tables.arrays import names_in
from thali.pipeline.study.tables.files import read_bytes, reading, suffix
from thali.pipeline.study.tables.sheet import Sheet
from thali.pipeline.study.tables.table import Table

NAMING_KEYS = ("row_names", "column_names")


def named_matrix(sheet: Sheet, given: Mapping[str, Field]) -> Table:
    """The rows' names become a first column, `name`."""
    from thali.pipeline.study.tables.matlab import matlab_variables

    if suffix(sheet.path) != ".mat" or "header" in given:
        field = next(given[key] for key in NAMING_KEYS if key in given)
        raise field.error(f"names a variable of a .mat file, with no `header`, and the file here is {sheet.path}")
    with reading(sheet.path, "a MATLAB file"):
        variables = matlab_variables(sheet.path, read_bytes(sheet.path))

    def names(key: str, count: int) -> list[str]:
        field = given[key]
        if field.text() not in variables:
            raise field.error(f"{sheet.path} has no variable {field.text()!r}. {suggestion(field.text(), variables)}")
        if len(found := names_in(variables[field.text()])) != count:
            raise field.error(f"{len(found):,} names, but {sheet.place()} has {count:,} {key.removesuffix('_names')}s")
        return found

    rows = [row.entries for row in sheet.rows()]
    width = len(rows[0])
    titles = names("column_names", width) if "column_names" in given else [str(j + 1) for j in range(width)]
    if "row_names" in given:
        titles, rows = (
            ["name", *titles],
            [[n, *row] for n, row in zip(names("row_names", len(rows)), rows, strict=True)],
        )
    return Table(Sheet.of_rows(sheet.path, sheet.name, rows), titles, 0, header_rows=0)
