"""A small simulated trial, and ways to save rows as breeders' programs do."""

import csv
import io
import itertools

import openpyxl

GENOTYPES = ["Catuaí 144", "1.10", "1.1", "NA", "Max"]
SITES = ["Lavras", "São Gotardo", "Patos"]
HEADER = ["env", "gen", "rep", "yield"]
PLOTS = [
    [site, genotype, str(block), round(900 + (37 * i * i) % 1700 + 0.25 * (i % 4), 2)]
    for i, (site, genotype, block) in enumerate(itertools.product(SITES, GENOTYPES, (1, 2)))
]
VALUE = {tuple(plot[:3]): plot[3] for plot in PLOTS}
ROWS = [HEADER, *PLOTS]


def text(rows, separator=",", number=str, end="\n"):
    out = io.StringIO()
    spelt = ([number(cell) if isinstance(cell, float) else cell for cell in row] for row in rows)
    csv.writer(out, delimiter=separator, lineterminator=end).writerows(spelt)
    return out.getvalue()


def xlsx(*sheets, merged=()):
    """Each sheet is its rows, or its name and its rows."""
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for sheet in sheets:
        name, rows = sheet if isinstance(sheet, tuple) else (None, sheet)
        page = book.create_sheet(name)
        for row in rows:
            page.append([None if cell == "" else cell for cell in row])
        for cells in merged:
            page.merge_cells(cells)
    book.save(out)
    return out.getvalue()


def xls(rows):
    import xlwt

    book, out = xlwt.Workbook(), io.BytesIO()
    page = book.add_sheet("Plan1")
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            page.write(i, j, cell)
    book.save(out)
    return out.getvalue()


def ods(rows):
    from odf import opendocument, table
    from odf.text import P

    book, page, out = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Hoja1"), io.BytesIO()
    for row in rows:
        page.addElement(line := table.TableRow())
        for value in row:
            kind = {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
            line.addElement(cell := table.TableCell(**kind))
            cell.addElement(P(text=str(value)))
    book.spreadsheet.addElement(page)
    book.write(out)
    return out.getvalue()


def saved(content, folder):
    """The name says nothing of the format, so the content must."""
    path = folder / "trial.dat"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def plots_of(trial, trait=None):
    """Environment, genotype, block and value, in a fixed order."""
    data, roles = trial.data, trial.roles
    columns = [roles[role] for role in ("environment", "genotype", "block") if role in roles]
    values = data[trait] if trait else data.select_dtypes(float).iloc[:, -1]
    return sorted([*row, value] for row, value in zip(data[columns].to_numpy().tolist(), values, strict=True))
