"""The trend in each field: random rows and columns, and a smooth surface.

The surface is a sum of cosine waves over the field. A wave's SD falls with the square of its frequency, which is the
prior of a thin-plate smoothing spline. Or it is AR1 × AR1. The fields share the variances, in proportion to their own
spread, and each has effects of its own.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np
import pandas as pd

from gxebridge.models.mixed.structures.ar1 import AR1
from gxebridge.models.mixed.structures.diagonal import Diagonal, Identical
from gxebridge.models.mixed.term import Term
from gxebridge.models.rsyntax import Call, Name, Node
from gxebridge.trials.factors import combined

AXES = ("row", "column")
_FEWEST_POSITIONS = 4  # along an axis
_WAVES = 40


@dataclass(frozen=True, eq=False)
class Design:
    """Terms by the names of their variances, and the further columns that they need."""

    terms: dict[str, Term]
    columns: dict[str, np.ndarray | pd.Categorical]


@dataclass(frozen=True, eq=False)
class _Axis:
    place: np.ndarray  # of each plot, between 0 and 1
    loading: np.ndarray  # 0 where a plot has no trend along this axis
    is_unknown: np.ndarray  # where a plot lacks the position that its field's others have
    step: np.ndarray  # of each plot, from its field's first position
    length: int  # the most positions in a field

    def wave(self, frequency: int) -> np.ndarray:
        return np.cos(np.pi * frequency * self.place)


def trend(plots: pd.DataFrame, spread: np.ndarray, kind: str) -> Design:
    """`spread` is the relative SD of each plot's field."""
    axes = {name: _axis(plots, name, spread) for name in AXES if name in plots and kind != "none"}
    axes = {name: axis for name, axis in axes.items() if axis.loading.any() and not is_unrandomised(plots, name)}
    design = Design({}, {})
    for name, axis in axes.items():
        lines = combined([plots["environment"], plots[name].fillna(-1).map("{:g}".format).astype("category")])
        if len(lines.categories) < len(plots):
            design.columns.update({f"field_{name}": lines, f"in_{name}": axis.loading})
            design.terms[name] = Term(Diagonal(f"in_{name}"), f"field_{name}")
    if axes:
        is_unplaced = np.any([axis.is_unknown for axis in axes.values()], axis=0)
        fields = ("environment",) if plots["environment"].nunique() > 1 else ()
        surface = (_autoregression if kind == "ar1" else _spline)(axes, ~is_unplaced, fields)
        design.terms.update(surface.terms)
        design.columns.update(surface.columns)
        if is_unplaced.any():  # such a plot has its share of the trend too, which must not pass for the field's error
            design.columns.update(unplaced=is_unplaced * spread, plot=pd.Categorical(np.arange(len(plots)).astype(str)))
            design.terms["trend of unplaced plots"] = Term(Diagonal("unplaced"), "plot")
    return design


def is_unrandomised(plots: pd.DataFrame, axis: str) -> bool:
    """Whether each genotype's replicates all lie in one row, or one column. A trend across those is confounded."""
    placed = plots.dropna(subset=axis)
    by_cell = placed.groupby(["environment", "genotype"], observed=True)[axis]
    return bool(by_cell.size().median() > 1 and (by_cell.nunique() == 1).all())


def _spline(axes: dict[str, _Axis], is_placed: np.ndarray, fields: tuple[str, ...]) -> Design:
    waves = {name: wave * is_placed for name, wave in _waves(list(axes.values())).items()}
    names: list[Node] = [Name(name) for name in waves]
    term = Term(Identical(reduce(lambda left, right: Call("+", (left, right)), names)), *fields)
    return Design({"surface": term}, dict(waves))


def _autoregression(axes: dict[str, _Axis], is_placed: np.ndarray, fields: tuple[str, ...]) -> Design:
    """AR1 × AR1. The residual beside it is the nugget."""
    columns: dict[str, np.ndarray | pd.Categorical] = {f"{name}_step": axis.step for name, axis in axes.items()}
    term = Term(Diagonal("placed"), *fields, *map(AR1, columns))
    loading = np.max([axis.loading for axis in axes.values()], axis=0)
    return Design({"surface": term}, columns | {"placed": loading * is_placed})


def _axis(plots: pd.DataFrame, name: str, spread: np.ndarray) -> _Axis:
    by_field = plots.groupby("environment", observed=True)[name]
    first, last, count = (by_field.transform(summary) for summary in ("min", "max", "nunique"))
    step = (last - first) / (count - 1)
    place = (plots[name] - first + step / 2) / (last - first + step)
    has_trend = (count >= _FEWEST_POSITIONS).to_numpy()
    placed = place.notna().to_numpy() & has_trend
    steps = np.where(placed, plots[name] - first, 0.0)
    return _Axis(np.where(placed, place, 0.0), placed * spread, has_trend & ~placed, steps, int(count.max()))


def _waves(axes: list[_Axis]) -> dict[str, np.ndarray]:
    """The slowest, scaled so that their term's variance is that of the surface at an average plot."""
    _, *frequencies = product(*(range(min(axis.length, _WAVES)) for axis in axes))
    waves = []
    for own in sorted(frequencies, key=lambda own: np.square(own).sum())[:_WAVES]:
        factors = [axis.wave(frequency) for axis, frequency in zip(axes, own, strict=True)]
        waves.append(np.prod(factors, axis=0) / np.square(own).sum())
    loading = np.max([axis.loading for axis in axes], axis=0)
    size = np.sqrt(np.square(waves).sum(axis=0)[loading > 0].mean())
    return {f"wave{number}": loading * wave / size for number, wave in enumerate(waves, start=1)}
