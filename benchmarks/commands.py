"""Every sampled analysis as a whole command, at the default ESS: python benchmarks/commands.py

The trials are four published ones, from 500 plots to 14,000, with each analysis that can take them. R is stopped
once it has taken a quarter longer than PyMC, and at least 6 s, which settles which is faster.
"""

import math
import os
import tempfile
from pathlib import Path

from common import DATA, command

BLOCKS, LARGE, NITROGEN = ["--block=rep"], "maize_barrero2013_large", "wheat_briwecs_gxnxe"
TRIALS = {
    "potato_cip_plrv": BLOCKS,
    "wheat_buntaran2020_zones": [*BLOCKS, "--subblock=subblock", "--zone=zone"],
    NITROGEN: [*BLOCKS, "--treatment=nitrogen"],
    LARGE: BLOCKS,
}
TWO_TRAITS = {NITROGEN: ["--trait=protein"], LARGE: ["--trait=moisture"]}
CASES = {
    "bisegmented": {name: [] for name in TRIALS},
    "interactions": {name: [] for name in TRIALS},
    "ammi": {name: [] for name in TRIALS if name != LARGE},
    "recommend": {name: ["--no-sensitivity"] for name in TRIALS if name != LARGE},
    "progress": {NITROGEN: [], LARGE: ["--release-year=first_test_year"]},
    "correlations": TWO_TRAITS,
    "pca": TWO_TRAITS,
}
OF_A_SERIES = {
    "blup": [],
    "select": ["--price", "yield", "0.22"],
    "progress": [],
    "plan": ["--cost", "plot", "40", "--cost", "site", "3000", "--budget=100000"],
}


def arguments(analysis: str, trial: str, folder: Path) -> list[object]:
    flags = [
        "--genotype=gen",
        "--environment=env",
        "--trait=yield",
        "--seed=1",
        *TRIALS[trial],
        *CASES[analysis][trial],
    ]
    return ["-m", "gxebridge", analysis, DATA / f"{trial}.csv", *flags, "--out", folder / trial / analysis, "--backend"]


def of_the_californian_series(analysis: str, folder: Path) -> str:
    flags = ["--trait=yield", "--seed=1", *OF_A_SERIES[analysis], "--out", folder / "california" / analysis]
    seconds = command(["-m", "gxebridge", analysis, DATA / "wheat_george2019_years.csv", *flags])[0]
    return f"`{analysis}` {seconds:.0f} s"


def cell(analysis: str, trial: str, folder: Path) -> str:
    pymc = command([*arguments(analysis, trial, folder), "pymc"])[0]
    r = command([*arguments(analysis, trial, folder), "r"], limit=max(1.25 * pymc, 6))[0]
    return f"{pymc:.1f}" if math.isinf(r) else f"{pymc:.1f} (R {r:.1f})" if r > pymc else f"**{pymc:.1f} (R {r:.1f})**"


def main(folder: Path) -> None:
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "numba")
    cold = [command([*arguments(name, "wheat_briwecs_gxnxe", folder), "pymc"])[0] for name in ("ammi", "progress")]
    print(f"| Trial | {' | '.join(f'`{name}`' for name in CASES)} |\n|---{'|---' * len(CASES)}|")
    for trial in TRIALS:
        cells = [cell(analysis, trial, folder) if trial in trials else "" for analysis, trials in CASES.items()]
        print(f"| `{trial}` | {' | '.join(cells)} |", flush=True)
    series = ", ".join(of_the_californian_series(analysis, folder) for analysis in OF_A_SERIES)
    print(f"\nOn the 13,953 plots of `wheat_george2019_years`, and with prices for `select`: {series}.")
    print(
        f"\nWith nothing compiled yet, `ammi` on `wheat_briwecs_gxnxe` takes {cold[0]:.0f} s, and `progress`, which "
        f"needs the sparse factorisation, {cold[1]:.0f} s."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
