"""Is reading linear? Times simulated trials of growing size. Usage: python benchmarks/reading.py [MOST_ROWS]"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import command, cpu_seconds

import gxebridge as gx

SHEET_ROWS = 1_048_575  # all that an xlsx sheet holds below its header


def simulated(rows: int) -> pd.DataFrame:
    """1,000 genotypes in 3 blocks, in as many environments as it takes. No two yields are the same text."""
    plot = np.arange(rows)
    labels = {"env": np.char.add("Site ", (plot // 3000).astype(str)), "rep": plot // 1000 % 3 + 1}
    labels["gen"] = np.char.add("Catuaí ", (plot % 1000).astype(str))
    return pd.DataFrame(labels | {"yield": np.random.default_rng(1).normal(5000, 500, rows)})


FORMS = {
    "CSV": ("csv", lambda table, path: table.to_csv(path, index=False)),
    "Windows-1252, decimal commas": (
        "csv",
        lambda table, path: table.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252"),
    ),
    "xlsx": ("xlsx", lambda table, path: table.to_excel(path, index=False)),
}


def main(most: int) -> None:
    warnings.simplefilter("ignore", gx.GxEWarning)
    read = gx.Trial.read  # imported here, outside the timing
    print("| Form | Rows | `Trial.read`, CPU s | µs per row | `gxebridge read`, s | Peak GB |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for form, (suffix, save) in FORMS.items():
            for rows in (most // 100, most // 10, min(most, SHEET_ROWS) if suffix == "xlsx" else most):
                table, path = simulated(rows), Path(folder, f"trial.{suffix}")
                save(table, path)
                trial, seconds = cpu_seconds(lambda path=path: read(path))
                np.testing.assert_allclose(trial.data["yield"], table["yield"], rtol=1e-14)
                wall, peak = command(["-m", "gxebridge", "read", path], memory=True)
                print(f"| {form} | {rows:,} | {seconds:.2f} | {1e6 * seconds / rows:.1f} | {wall:.1f} | {peak:.2f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500_000)
