"""Seeds, and what goes into fits and comes out of them."""

import re
from typing import Any

import numpy as np
import pandas as pd

import gxebridge as gx
from gxebridge.numerics.estimates import kernel_mode
from gxebridge.scripts.translate.prelude.factors import r_relevel
from gxebridge.scripts.translate.prelude.lists import r_values

R_SEEDS: list[int] = []


def r_check_levels(data: pd.DataFrame, formula: str, contrasts: Any = (), means: Any = ()) -> pd.DataFrame:
    """MCMCglmm keeps a factor's unused levels, and gxebridge drops them.

    Without rows in the first level, R's `contrasts` are with the last. A factor that has `means` is not affected.
    """
    for name in data.columns.intersection(re.findall(r"[\w.]+", formula.partition("~")[2])):
        column = data[name]
        if column.dtype != "category" or name in means:
            continue
        used = column.cat.remove_unused_categories()
        lacks_the_first = not (column.cat.codes == 0).any()
        if lacks_the_first and name in contrasts and not column.cat.ordered:
            data = data.assign(**{name: r_relevel(used, used.cat.categories[-1])})
        elif lacks_the_first or (column.cat.ordered and len(used.cat.categories) < len(column.cat.categories)):
            raise ValueError(
                f"{name} has levels without rows, from which R makes other effects than the translation can. "
                "Add droplevels() to the R script, or use `gxebridge run`."
            )
    return data


def r_aov_table(fit: Any) -> pd.DataFrame:
    """R pads the names of the rows with spaces, as if the intercept were among them."""
    table = gx.lme4.anova(fit)
    width = max(map(len, [*table.index, *fit.coef.index.intersection(["(Intercept)"])]))
    return table.rename(lambda name: name.ljust(width))


def r_prior(prior: Any) -> Any:
    """MCMCglmm gives the priors in G and R to the terms by position, whatever their names."""
    if prior is None:
        return None
    numbered = dict(prior)
    for part in numbered.keys() & {"G", "R"}:
        entries = r_values(prior[part])
        if all(isinstance(entry, dict) for entry in entries):
            numbered[part] = {f"{part}{position}": entry for position, entry in enumerate(entries, 1)}
    return numbered


def r_ginverse(inverses: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """MCMCglmm takes the levels from the names of the rows alone."""
    pairs = {}
    for name, inverse in inverses.items():
        matrix = inverse.sparse.to_coo() if hasattr(inverse, "sparse") else inverse.to_numpy(float)
        pairs[name] = (matrix, list(inverse.index))
    return pairs


def r_with_variables(data: pd.DataFrame, variables: dict[str, Any]) -> pd.DataFrame:
    """A name in a formula that is no column is a variable of the script. For one that is lost, a stop stands in."""
    for name in sorted(variables.keys() - set(data.columns)):
        if isinstance(variables[name], SystemExit):
            raise variables[name]
        columns = pd.DataFrame(variables[name])
        if columns.shape[1] > 1:
            raise ValueError(f"The formula has the matrix {name}, which only `gxebridge run` covers.")
        data = data.assign(**{name: columns.iloc[:, 0].array})
    return data


def r_chosen_rows(data: pd.DataFrame, subset: Any) -> pd.DataFrame:
    """A model's argument subset. A row whose test is NA is left out."""
    return data[pd.Series(subset, dtype="boolean").to_numpy(bool, na_value=False)]


def r_posterior_mode(draws: Any, adjust: float = 0.1) -> pd.Series:
    return pd.DataFrame(draws).apply(lambda column: kernel_mode(column.to_numpy(), adjust))


def r_posterior_cor(draws: pd.DataFrame) -> pd.DataFrame:
    size = round(draws.shape[1] ** 0.5)
    sd = np.sqrt(draws.to_numpy()[:, :: size + 1])
    return draws / (sd[:, :, None] * sd[:, None, :]).reshape(len(draws), -1)


def r_coefficients(fit: Any) -> pd.DataFrame:
    """The draws of an rstanarm fit's fixed effects."""
    return fit.draws.filter(regex=r"^(?!(sigma|shape|lambda|reciprocal_dispersion)$|b\[|Sigma\[)")


def r_set_seed(seed: float) -> None:
    R_SEEDS[:] = [int(seed)]


def r_next_seed() -> int | None:
    """The first fit after set.seed() has R's very draws. Each later one gets a seed of its own."""
    if not R_SEEDS:
        return None
    R_SEEDS.append(int(np.random.default_rng(R_SEEDS[-1]).integers(2**31 - 1)))
    return R_SEEDS[-2]


def r_stan_seed(seed: int | None) -> int | None:
    """The seed that Stan draws from R's generator, the Mersenne Twister, right after set.seed(seed)."""
    if seed is None:
        return None
    words = [int(seed)]
    for _ in range(51 + 624):
        words.append((69069 * words[-1] + 1) % 2**32)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(words[-624:], np.uint32), "pos": 624}}
    high, low = (int(word) >> 16 for word in twister.random_raw(2))
    return (high << 16 | low) % 2**31 + 1
