"""The figures of an AMMI analysis."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from gxebridge.analyses.ammi.fit import KINDS, AmmiFit, draws_of, levels_of
from gxebridge.report import page, sampled, style
from gxebridge.report.style import BLUE, GREY, ORANGE, VERMILION, Picture
from gxebridge.results.result import Result

_MOST_REGIONS = 8
_MOST_NAMED = 16
_MOST_MAPPED = 40
_MOST_LISTED = 60
_REGION_DRAWS = 4000


def _stability(result: Result, trait: str, kind: str) -> pd.DataFrame:
    table = page.of_trait(result, trait)["stability"]
    return table[table["kind"] == kind].set_index("level")


def _genotype_points(ax: Axes, x: pd.Series, y: pd.Series, stable: pd.Series) -> None:
    size = 4 if len(x) <= 80 else 2.5
    for own, label, fill in ((stable, "stable genotype", "white"), (~stable, "interacting genotype", BLUE)):
        ax.plot(x[own], y[own], "o", ms=size, color=BLUE, mfc=fill, label=label)


def _spread_round(points: pd.DataFrame) -> pd.Index:
    """The outermost point in each direction, so that their regions cover each other little."""
    sector = np.floor(np.arctan2(points.iloc[:, 1], points.iloc[:, 0]) / (2 * np.pi) * _MOST_REGIONS)
    return points.index if len(points) <= _MOST_REGIONS else points.index[~sector.duplicated()]


def biplot(result: Result, trait: str) -> Picture:
    fit = result.fits[trait]
    assert isinstance(fit, AmmiFit)
    share = page.of_trait(result, trait)["axes"].query("parameter == 'share'")["median"]
    draws = {}
    points = {}
    for kind in KINDS:
        scores = draws_of(fit, f"{kind}_score")
        pair = scores[:2] if len(share) > 1 else np.stack([draws_of(fit, kind), scores[0]])
        draws[kind] = pair.reshape(2, pair.shape[1], -1)[..., :: max(1, len(fit.draws) // _REGION_DRAWS)]
        own = pd.DataFrame(np.median(draws[kind], axis=2).T, levels_of(fit, kind))
        points[kind] = own.loc[(own**2).iloc[:, 0 if len(share) > 1 else 1 :].sum(axis=1).sort_values().index[::-1]]
    genotypes, environments = points.values()
    figure = style.canvas(5.3, left=0.7, right=0.15, top=0.7, bottom=0.55)
    axes = figure.subplots(1, 2, gridspec_kw={"wspace": 0.2})
    for ax, kind, colour in zip(axes, KINDS, (BLUE, VERMILION), strict=True):
        _genotype_points(
            ax, genotypes[0], genotypes[1], _stability(result, trait, "genotype")["stable"][genotypes.index]
        )
        ax.plot(environments[0], environments[1], "^", ms=5, color=VERMILION, label="environment")
        clear = points[kind][~_stability(result, trait, kind)["stable"][points[kind].index]]
        outlined = _spread_round(clear if len(clear) and len(points[kind]) > _MOST_REGIONS else points[kind])
        for level in outlined:
            sampled.region(ax, draws[kind][:, levels_of(fit, kind).index(level)], colour)
        ax.autoscale_view()
        if len(share) > 1:
            sampled.equal_scales(ax, ax.dataLim.get_points(), room=0.52)
            ax.set(xlabel=f"Axis 1 ({share.iloc[0]:.0%})", ylabel=f"Axis 2 ({share.iloc[1]:.0%})")
        else:
            ax.set(xlabel="Main effect", ylabel="Axis 1")
        ax.set_title(f"{kind.capitalize()}s named")
        sampled.origin(ax)
        named = points[kind].loc[outlined.append(points[kind].index[:_MOST_NAMED]).unique()]
        style.label_points(ax, named[0].to_numpy(), named[1].to_numpy(), list(named.index))
    sampled.legend(axes[0])
    reading = (
        "Points near the centre interact little. A genotype does better than its main effect predicts in the "
        "environments that lie in its direction."
        if len(share) > 1
        else "Points near the horizontal line interact little. A genotype gains in the environments on its side of it."
    )
    regions = f"Ellipses are 95% credible regions; among more than {_MOST_REGIONS}, of the outermost that interact."
    return Picture(figure, f"{reading} {regions}")


def mean_and_stability(result: Result, trait: str) -> Picture:
    table = _stability(result, trait, "genotype")
    figure = style.canvas(5, left=0.85, right=0.2, top=0.45, bottom=0.55)
    ax = figure.subplots()
    _genotype_points(ax, table["effect"], table["interaction_sd"], table["stable"])
    ax.axvline(0, color=GREY, lw=0.8, ls="--")
    ax.margins(0.08)
    ax.set(xlabel=f"{style.short(trait)}, above the trial mean", ylabel="Typical size of the interaction")
    ax.set_ylim(bottom=0)
    named = table.head(40)
    style.label_points(ax, named["effect"].to_numpy(), named["interaction_sd"].to_numpy(), list(named.index))
    sampled.legend(ax)
    return Picture(
        figure, "Genotypes that are both high and steady lie at the lower right. Height counts all fitted axes."
    )


def shares(result: Result, trait: str) -> Picture:
    tables = page.of_trait(result, trait)
    table = tables["axes"].query("parameter == 'share'")
    values = tables["classical"]["singular_value"].dropna().to_numpy()[: len(table)]
    titles = ["Singular value", "Share of the fitted interaction"]
    figure, axes = style.rows([f"Axis {k}" for k in table["axis"]], titles, legend=True)
    classical = (values, values**2 / (values @ values or 1))
    for ax, own, points in zip(axes, (tables["axes"].query("parameter != 'share'"), table), classical, strict=True):
        sampled.mark(ax, own, label="Bayesian, 95% interval")
        ax.plot(points, np.arange(len(points)), "x", color=ORANGE, label="least squares")
        ax.set_xlim(left=0)
    axes[1].xaxis.set_major_formatter(PercentFormatter(1, 0))
    sampled.legend(axes[0])
    return Picture(figure, "Least squares counts noise as interaction, so its later axes are larger than the Bayesian.")


def effects(result: Result, trait: str) -> Picture:
    table = page.of_trait(result, trait)["effects"].query("kind == 'genotype'").sort_values("median", ascending=False)
    cut = f" Of {len(table):,} genotypes, these are the {_MOST_LISTED} highest." if len(table) > _MOST_LISTED else ""
    table = table.head(_MOST_LISTED)
    scores = page.of_trait(result, trait)["scores"].query("kind == 'genotype' and axis <= 2").set_index("level")
    panels = {"Main effect": table} | {
        f"Score on axis {k}": own.loc[table["level"]] for k, own in scores.groupby("axis")
    }
    figure, axes = style.rows(list(table["level"]), list(panels))
    for ax, own in zip(axes, panels.values(), strict=True):
        sampled.mark(ax, own)
        ax.axvline(0, color=GREY, lw=0.8, ls="--")
    return Picture(
        figure, "Medians and 95% intervals. A genotype is stable if its scores' intervals all cover zero." + cut
    )


def adaptations(result: Result, trait: str) -> Picture:
    table = page.of_trait(result, trait)["adaptations"]
    shown = {k: _stability(result, trait, k).nlargest(_MOST_MAPPED, "interaction_sd")["effect"] for k in KINDS}
    rows, columns = (own.sort_values(ascending=False).index for own in shown.values())
    wide = table.pivot(index="genotype", columns="environment", values=["median", "lower", "upper"])
    median, lower, upper = (wide[name].loc[rows, columns].to_numpy() for name in ("median", "lower", "upper"))
    left, bottom = (0.3 + 0.07 * max(len(style.short(name, 22)) for name in names) for names in (rows, columns))
    width = min(style.WIDTH, left + 1.3 + max(0.5 * len(columns), 2))
    figure = style.canvas(
        max(0.19 * len(rows), 1.5) + bottom + 0.15, left=left, right=0.3, top=0.15, bottom=bottom, width=width
    )
    ax = figure.subplots()
    limit = np.abs(median).max()
    edges = (np.arange(len(names) + 1) - 0.5 for names in (columns, rows))
    mesh = ax.pcolormesh(*edges, median, cmap="RdBu", vmin=-1.3 * limit, vmax=1.3 * limit, ec="white", lw=0.5)
    for cells, marker in ((lower > 0, "+"), (upper < 0, "_")):
        ax.plot(*np.nonzero(cells)[::-1], marker, color=style.INK, ms=5)
    ax.set_xticks(range(len(columns)), [style.short(name, 22) for name in columns], rotation=90, size=8)
    ax.set_yticks(range(len(rows)), [style.short(name, 22) for name in rows], size=8)
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    ax.tick_params(length=0)
    figure.colorbar(mesh, fraction=0.9 / width, aspect=30, label=f"Interaction in {style.short(trait)}")
    cut = f" Only the {_MOST_MAPPED} that interact most are shown." if median.size < len(table) else ""
    caption = (
        "How far each genotype lies above (blue) or below (red) what its main effect predicts, best genotypes and "
        f"environments first. A sign marks a 95% interval that leaves out zero.{cut}"
    )
    return Picture(figure, caption)
