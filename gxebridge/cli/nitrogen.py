"""The command `nitrogen_indices`."""

from argparse import Namespace
from pathlib import Path

from gxebridge.analyses.nitrogen import nitrogen_indices
from gxebridge.cli.common import flags_given
from gxebridge.errors import InputError, listing
from gxebridge.support.output import Folder, csv_text
from gxebridge.trials.reading import read_table

_HOLDS = "nitrogen indices"


def run(arguments: Namespace) -> int:
    out = Path(arguments.out)
    if out.suffix.lower() != ".csv" or out.resolve() == Path(arguments.file).resolve():
        raise InputError(f"--out must be a new file whose name ends in .csv, not {out}.")
    table = read_table(arguments.file, arguments.sheet)
    folder = Folder(out.parent, _HOLDS, record_name=f".{out.name}.gxebridge.json")
    folder.check([out.name], inputs=[arguments.file])
    shared = ("command", "run", "file", "sheet", "out")
    extended = nitrogen_indices(table, **flags_given(arguments, vars(arguments).keys() - shared))
    with folder.writing() as stage:
        stage(out.name).write_bytes(csv_text(extended).encode())
    print(f"Added {listing(extended.columns[table.shape[1] :])}: {out}")
    return 0
