"""Nitrogen efficiencies, protein and harvest index, as new traits."""

from typing import TypeVar

import numpy as np
import pandas as pd

from gxebridge.errors import InputError, check_between, listing, missing_column, warn
from gxebridge.trials.trial import Trial, book_of, with_data
from gxebridge.trials.values import numbers

Measure = tuple[str, str]  # a column and its unit
_Table = TypeVar("_Table", Trial, pd.DataFrame)

_GRAMS = {"mg": 1e-3, "g": 1.0, "kg": 1e3, "dt": 1e5, "q": 1e5, "t": 1e6, "Mg": 1e6, "lb": 453.59237}
_BASES = {
    "m2": ("area", 1.0),
    "ha": ("area", 1e4),
    "ac": ("area", 4046.8564224),
    "plot": ("plot", 1),
    "plant": ("plant", 1),
}
_FRACTIONS = {"%": 1e-2, "g/kg": 1e-3, "mg/g": 1e-3, "g/g": 1.0}
_NEEDS = (
    "nuse needs seed_mass and n_supply; harvest_index needs seed_mass and the straw or total mass; nute needs those "
    "two and the N in seed and straw; nupe needs n_supply too; protein needs seed_n."
)


def nitrogen_indices(
    data: _Table,
    *,
    seed_mass: Measure | None = None,
    straw_mass: Measure | None = None,
    total_mass: Measure | None = None,
    n_supply: Measure | None = None,
    seed_n: Measure | None = None,
    seed_protein: Measure | None = None,
    straw_n: Measure | None = None,
    seed_moisture: float = 0,
    protein_factor: float = 6.25,
    prefix: str = "",
) -> _Table:
    """A copy of a Trial or DataFrame with every index that the given measures allow (Moll et al. 1982).

    | Column | Definition | Unit |
    |---|---|---|
    | `nupe` | plant N / N supplied | kg/kg |
    | `nute` | dry seed / plant N | kg/kg |
    | `nuse` | dry seed / N supplied | kg/kg |
    | `protein` | `protein_factor` × seed N | % |
    | `harvest_index` | dry seed / total dry mass | kg/kg |

    An index is missing in the plots that lack one of its measures.

    Parameters
    ----------
    data
        A row for each plot.
    seed_mass, straw_mass, total_mass, n_supply
        A column and its unit, such as ("yield", "kg/ha"): mg, g, kg, dt, q, t or lb, per m2, ha, ac, plot or plant.
        Give the straw (all of the shoot but the seed) or the total, both dry.
    seed_n, seed_protein, straw_n
        A column and its unit, as a share of the dry mass: %, g/kg, mg/g or g/g. Give the seed's N or its protein.
    seed_moisture
        The water in `seed_mass`, in percent.
    protein_factor
        The mass of protein for each unit of nitrogen.
    prefix
        Put before each new column's name.

    Returns
    -------
    Trial or DataFrame
        Of the same kind as `data`. A warning names any measure that no index could use.

    Examples
    --------
    >>> plots = pd.DataFrame({"yield": [3.0, 2.4], "n": [100, 60]})
    >>> gx.nitrogen_indices(plots, seed_mass=("yield", "t/ha"), n_supply=("n", "kg/ha"))["nuse"].round(1).tolist()
    [30.0, 40.0]
    """
    if not isinstance(data, Trial | pd.DataFrame):
        raise InputError(f"data must be a Trial or a DataFrame, not {type(data).__name__}.")
    table = data.data if isinstance(data, Trial) else data.copy()
    if (straw_mass and total_mass) or (seed_n and seed_protein):
        raise InputError("Give one of straw_mass and total_mass, and one of seed_n and seed_protein.")
    dry = 1 - (seed_moisture and check_between("seed_moisture", seed_moisture, 1, 100)) / 100
    factor = check_between("protein_factor", protein_factor, 1, 100)
    masses = {"seed_mass": seed_mass, "straw_mass": straw_mass, "total_mass": total_mass, "n_supply": n_supply}
    contents = {"seed_n": seed_n, "seed_protein": seed_protein, "straw_n": straw_n}
    if isinstance(data, Trial):
        book = book_of(data)
        for measure in (masses | contents).values():
            if isinstance(measure, tuple | list) and measure and book.has(measure[0]):
                book.column(measure[0], "")  # raises what the reader found wrong with it
    given = _masses(table, masses) | {name: _content(table, name, m) for name, m in contents.items() if m}
    indices, used = _indices(given, dry, factor, table.index)
    idle = [name for name in given if name not in used]
    if not indices:
        cause = f"No index can be made from {listing(given)}." if given else "No measure was given."
        raise InputError(f"{cause} {_NEEDS}")
    if idle:
        warn(f"Only {listing(indices)} can be made, with no use for {listing(idle)}. {_NEEDS}")
    taken = [prefix + name for name in indices if prefix + name in table.columns]
    if taken:
        raise InputError(f"The data already have the columns {listing(taken)}. Give a prefix for the new ones.")
    for name, values in indices.items():
        table[prefix + name] = values
    return with_data(data, table) if isinstance(data, Trial) else table


def _indices(
    given: dict[str, np.ndarray], dry: float, factor: float, rows: pd.Index
) -> tuple[dict[str, np.ndarray], set[str]]:
    """The indices, and the measures that went into them."""
    indices = {}
    used = set()

    def ratio(name: str, above: np.ndarray, below: np.ndarray, what: str) -> None:
        zero = below == 0
        if zero.any():
            warn(f"{name} is left missing where {what} is zero: rows {listing(rows[zero], quote=False)}.")
        indices[name] = above / np.where(zero, np.nan, below)

    if "seed_mass" in given:
        seed = dry * given["seed_mass"]
        supply = given.get("n_supply")
        straw = given["total_mass"] - seed if "total_mass" in given else given.get("straw_mass")
        seed_n = given["seed_protein"] / factor if "seed_protein" in given else given.get("seed_n")
        if straw is not None and (straw < 0).any():
            raise InputError(
                f"The seed weighs more than the total in rows {listing(rows[straw < 0], quote=False)}. Check the "
                "units, and that both come from the same sample."
            )
        if straw is not None and seed_n is not None and "straw_n" in given:
            plant_n = seed * seed_n + straw * given["straw_n"]
            used |= {"seed_protein", "straw_n"}
            if supply is not None:
                ratio("nupe", plant_n, supply, "the N supply")
            ratio("nute", seed, plant_n, "the plant's N")
        if supply is not None:
            ratio("nuse", seed, supply, "the N supply")
        if straw is not None:
            ratio("harvest_index", seed, seed + straw, "the total mass")
        if indices:
            used |= {"seed_mass", "straw_mass", "total_mass", "n_supply"}
    if "seed_n" in given:
        indices["protein"] = 100 * factor * given["seed_n"]
    return indices, used | {"seed_n"}


def _column(table: pd.DataFrame, name: str, measure: Measure) -> tuple[np.ndarray, str]:
    if not isinstance(measure, tuple | list) or len(measure) != 2 or not isinstance(measure[1], str):
        unit = "kg/ha" if name.endswith(("mass", "supply")) else "%"
        raise InputError(f"{name} must be a column and its unit, such as ('{name}', '{unit}'), not {measure!r}.")
    if measure[0] not in table.columns:
        raise missing_column(measure[0], f"given as {name}", table.columns)
    values = numbers(table[measure[0]].astype(object)).to_numpy(dtype=float)
    negative = values < 0
    if negative.any():
        warn(f"{measure[0]!r} is negative in rows {listing(table.index[negative], quote=False)}: they get no index.")
        values = np.where(negative, np.nan, values)
    return values, measure[1].replace(" ", "").replace("²", "2")


def _masses(table: pd.DataFrame, measures: dict[str, Measure | None]) -> dict[str, np.ndarray]:
    """In grams per square metre, plot or plant."""
    grams = {}
    bases = {}
    for name, measure in measures.items():
        if measure:
            values, unit = _column(table, name, measure)
            mass, _, per = unit.partition("/")
            if mass not in _GRAMS or per not in _BASES:
                raise InputError(
                    f"The unit of {name} must be one of {listing(_GRAMS)} per one of {listing(_BASES)}, such as "
                    f"'kg/ha', not {measure[1]!r}."
                )
            bases[name], size = _BASES[per]
            grams[name] = values * _GRAMS[mass] / size
    if len(set(bases.values())) > 1:
        kinds = ", ".join(f"{name} per {basis}" for name, basis in bases.items())
        raise InputError(f"The masses can't be compared: {kinds}. Convert them to one basis.")
    return grams


def _content(table: pd.DataFrame, name: str, measure: Measure) -> np.ndarray:
    values, unit = _column(table, name, measure)
    if unit not in _FRACTIONS:
        raise InputError(f"The unit of {name} must be one of {listing(_FRACTIONS)}, not {measure[1]!r}.")
    values = values * _FRACTIONS[unit]
    most = 1 if name == "seed_protein" else 0.12
    if (values > most).any():
        raise InputError(
            f"{measure[0]!r} in {unit} puts {name} above {most:.0%} of the dry mass, in rows "
            f"{listing(table.index[values > most], quote=False)}. Check the unit, and whether it is N or protein."
        )
    return values
