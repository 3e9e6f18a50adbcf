"""Peak memory under the papers' protocols: python benchmarks/protocols.py [--literal]

Memory depends on the draws that are kept, not on those that are skipped. So unless --literal is given, which takes
hours on R, the bean paper's chains keep their number of draws without its thinning and burn-in.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import DATA, ROLES, command

import gxebridge as gx

SHORTENED = """
import dataclasses, importlib, sys
from gxebridge.cli.main import main
module = importlib.import_module(f"gxebridge.analyses.{sys.argv[1]}.analysis")
module.PAPER = dataclasses.replace(module.PAPER, warmup=500, thin=1)
sys.exit(main())
"""
TRAITS = {"interactions": [], "ammi": [], "progress": [], "correlations": ["straw"], "pca": ["straw", "seed_n"]}


def main(folder: Path) -> None:
    gx.examples.simulate_bean().trial.data.to_csv(folder / "bean.csv", index=False)
    start = ["-m", "gxebridge"] if "--literal" in sys.argv else ["-c", SHORTENED]
    print("| Analysis | R, GB | PyMC, GB |\n|---|---|---|")
    for name, others in TRAITS.items():
        flags = [folder / "bean.csv", *(f"--trait={trait}" for trait in ("yield", *others)), "--protocol=paper"]
        flags += ["--seed=1", "--out", folder / name, "--backend"]
        r, pymc = (command([*start, name, *flags, backend], memory=True)[1] for backend in ("r", "pymc"))
        print(f"| `{name}` | {r:.2f} | {pymc:.2f} |", flush=True)
    plots = pd.read_csv(DATA / "maize_dasilva2015.csv")
    plots[plots["gen"].isin(plots["gen"].unique()[:43])].to_csv(folder / "43.csv", index=False)
    paper = ["-m", "gxebridge", "bisegmented", folder / "43.csv", *ROLES, "--protocol=paper"]
    paper += ["--out", folder / "bisegmented"]
    r, pymc = (command([*paper, "--backend", backend], memory=True)[1] for backend in ("r", "pymc"))
    print(f"| `bisegmented` | {r:.2f} | {pymc:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
