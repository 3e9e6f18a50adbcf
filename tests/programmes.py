"""A clean simulated series, for tests that spoil or disguise it."""

import numpy as np
import pandas as pd


def series(seed=0, *, sites="ABC", years=(2022, 2023), genotypes=12, blocks=3):
    """Randomised complete blocks. A block is two rows of its field."""
    rng = np.random.default_rng(seed)
    names = np.array(["Check", *(f"G{number}" for number in range(1, genotypes))])
    merit = rng.normal(0, 3, genotypes)
    width = (genotypes + 1) // 2
    rows = []
    for year in years:
        for site in sites:
            level = rng.normal(50, 6) + rng.normal(0, 1, genotypes)
            for block in range(blocks):
                for plot, entry in enumerate(rng.permutation(genotypes)):
                    y = level[entry] + merit[entry] + 0.5 * block + rng.normal(0, 1.5)
                    position = (2 * block + plot // width + 1, plot % width + 1)
                    rows.append((site, year, block + 1, *position, str(names[entry]), round(y, 1)))
    return pd.DataFrame(rows, columns=["site", "year", "rep", "row", "col", "gen", "yield"])
