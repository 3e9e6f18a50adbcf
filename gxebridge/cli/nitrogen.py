"""The command `nitrogen_indices`."""

import csv
from argparse import Namespace
from functools import partial
from pathlib import Path

from gxebridge._output import Folder
from gxebridge._output.record import Record, digest
from gxebridge.analyses.nitrogen import nitrogen_indices
from gxebridge.errors import InputError, listing
from gxebridge.trials.reading import read_table

_HOLDS = "nitrogen indices"
_INDICES = ("nupe", "nute", "nuse", "harvest_index", "protein")


def run(arguments: Namespace) -> int:
    out = Path(arguments.out)
    if out.suffix.lower() != ".csv" or out.resolve() == Path(arguments.file).resolve():
        raise InputError(f"--out must be a new file whose name ends in .csv, not {out}.")
    table = read_table(arguments.file, arguments.sheet)
    earlier_output = partial(_earlier_output, name=out.name, columns=list(table))
    folder = Folder(out.parent, _HOLDS, record_name=f".{out.name}.gxebridge.json", infer_record=earlier_output)
    folder.check([out.name], inputs=[arguments.file])
    shared = ("command", "run", "file", "sheet", "out")
    extended = nitrogen_indices(table, **{name: value for name, value in vars(arguments).items() if name not in shared})
    with folder.writing() as stage:
        stage(out.name).write_bytes(extended.to_csv(index=False, lineterminator="\n").encode())
    print(f"Added {listing(extended.columns[table.shape[1] :])}: {out}")
    return 0


def _earlier_output(folder: Path, name: str, columns: list[str]) -> Record:
    """With no record, as from the first release, a file is known by the input's columns followed by indices."""
    try:
        with (folder / name).open(encoding="utf-8", newline="") as file:
            header = next(csv.reader(file), [])
    except (OSError, ValueError, csv.Error):
        return Record()
    added = header[len(columns) :]
    if header[: len(columns)] == columns and added and all(column.endswith(_INDICES) for column in added):
        return Record(_HOLDS, {name: digest(folder / name)})
    return Record()
