"""The command `nitrogen_indices`."""

from argparse import Namespace
from pathlib import Path

from gxebridge._files import write_text
from gxebridge.analyses.nitrogen import nitrogen_indices
from gxebridge.errors import InputError, listing
from gxebridge.trials.reading import read_table


def run(arguments: Namespace) -> int:
    out = Path(arguments.out)
    if out.suffix.lower() != ".csv" or out.resolve() == Path(arguments.file).resolve():
        raise InputError(f"--out must be a new file whose name ends in .csv, not {out}.")
    table = read_table(arguments.file, arguments.sheet)
    options = {k: v for k, v in vars(arguments).items() if k not in ("command", "run", "file", "sheet", "out")}
    extended = nitrogen_indices(table, **options)
    write_text(out, extended.to_csv(index=False, lineterminator="\n"))
    print(f"Added {listing(extended.columns[table.shape[1] :])}: {out}")
    return 0
