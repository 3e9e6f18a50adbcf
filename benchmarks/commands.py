"""Every sampled analysis as a whole command, at the default ESS: python benchmarks/commands.py

The trials are the published ones of 500 to 2,000 plots that each analysis can take. R is stopped once it has taken
half as long again as PyMC, which settles which is faster.
"""

import math
import os
import tempfile
from pathlib import Path

from common import DATA, command

BLOCKS = ["--block=rep"]
TRIALS = {
    "potato_cip_plrv": BLOCKS,
    "wheat_perry1989_release": [],
    "maize_crossa2011": BLOCKS,
    "rice_maciel2025": BLOCKS,
    "wheat_buntaran2020_zones": [*BLOCKS, "--subblock=subblock", "--zone=zone"],
    "soy_zobel1988": [],
    "maize_dasilva2015": BLOCKS,
    "wheat_briwecs_gxnxe": [*BLOCKS, "--treatment=nitrogen"],
}
REPLICATED = {name: [] for name in TRIALS if "perry" not in name}
TWO_TRAITS = {"rice_maciel2025": ["--trait=height"], "wheat_briwecs_gxnxe": ["--trait=protein"]}
CASES = {
    "bisegmented": {name: [] for name in TRIALS},
    "interactions": REPLICATED,
    "ammi": REPLICATED | {"wheat_perry1989_release": ["--axes=2"]},
    "recommend": {name: ["--no-sensitivity"] for name in REPLICATED},
    "progress": {"wheat_perry1989_release": [], "wheat_briwecs_gxnxe": []},
    "correlations": TWO_TRAITS,
    "pca": TWO_TRAITS,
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
    return ["-m", "gxebridge", analysis, DATA / f"{trial}.csv", *flags, "--out", folder / analysis, "--backend"]


def main(folder: Path) -> None:
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "numba")
    first = {
        name: command([*arguments(name, "potato_cip_plrv", folder), "pymc"])[0] for name in ("interactions", "ammi")
    }
    first["progress"] = command([*arguments("progress", "wheat_briwecs_gxnxe", folder), "pymc"])[0]
    print(f"| Trial | {' | '.join(f'`{name}`' for name in CASES)} |\n|---{'|---' * len(CASES)}|")
    for trial in TRIALS:
        cells = []
        for analysis, trials in CASES.items():
            if trial not in trials:
                cells.append("")
                continue
            pymc = command([*arguments(analysis, trial, folder), "pymc"])[0]
            r = command([*arguments(analysis, trial, folder), "r"], limit=1.5 * pymc)[0]
            cells.append(
                f"{pymc:.1f}"
                if math.isinf(r)
                else f"{pymc:.1f} (R {r:.1f})"
                if r > pymc
                else f"**{pymc:.1f} (R {r:.1f})**"
            )
        print(f"| `{trial}` | {' | '.join(cells)} |", flush=True)
    print(
        f"\nWith nothing compiled yet, `ammi` on the potatoes takes {first['ammi']:.0f} s, and `progress` on "
        f"`wheat_briwecs_gxnxe`, which needs the sparse factorisation, {first['progress']:.0f} s."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
