"""Calibrate both backends on each model family, and print the manual's table.

python benchmarks/calibration.py [MODEL ...]
"""

import sys

import gxebridge as gx
from gxebridge.validation.calibration.run import MODELS


def main(models: list[str]) -> int:
    print(
        "| Model | Backend | Simulations | Quantities | Largest bias | Spreads | Largest bound | Smallest p | Verdict |"
    )
    print("|---" * 9 + "|")
    verdicts = []
    for model in models:
        for backend in ("r", "pymc"):
            found = gx.calibrate(backend, model, seed=1)
            table = found.table
            cells = [model, backend, len(found.ranks), len(table), f"{table['bias'].abs().max():.2f}"]
            cells += [f"{table['spread'].min():.2f} to {table['spread'].max():.2f}", f"{table['bound'].max():.2f}"]
            print("|", " | ".join(map(str, [*cells, f"{table['p'].min():.2f}", found.verdict])), "|", flush=True)
            verdicts.append(found.verdict)
            if found.verdict != "agree":
                print(found, file=sys.stderr)
    return int(set(verdicts) != {"agree"})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(MODELS)))
