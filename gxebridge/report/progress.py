"""The report on genetic progress."""

from gxebridge.report import page, sampled, style, trial_model
from gxebridge.report import progress_series as series
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import Picture
from gxebridge.results.result import Result

TITLE = "Genetic progress"
TABLES = ("slopes", "intercepts", "comparisons", "means", "trend", *series.TABLES, *sampled.TABLES)


def trend(result: Result, trait: str) -> Picture:
    tables = page.of_trait(result, trait)
    if "trends" in tables:
        return series.trends(tables, trait)
    lines = tables["trend"].groupby("treatment", sort=False)
    figure = style.canvas(4.8, left=0.9, right=0.2, top=0.45, bottom=0.55)
    ax = figure.subplots()
    for position, (level, line) in enumerate(lines):
        look = sampled.look(position)
        points = tables["means"][tables["means"]["treatment"] == level]
        ax.fill_between(line["release_year"], line["lower"], line["upper"], color=look["color"], alpha=0.18, lw=0)
        ax.plot(line["release_year"], line["median"], color=look["color"])
        ax.plot(points["release_year"], points["mean"], ls="", ms=4, alpha=0.8, label=level, **look)
    ax.set(xlabel="Year of release", ylabel=f"Mean {style.short(trait)}")
    ax.locator_params(axis="x", integer=True)
    if len(lines) > 1:
        sampled.legend(ax)
    return Picture(figure, "Each point is a genotype's mean. The band is the 95% interval of the fitted line.")


FIGURES = {"trend": trend}


def sections(result: Result, trait: str) -> list[Section]:
    tables = page.of_trait(result, trait)
    if "trends" in tables:
        return series.sections(tables, trait)
    slopes = tables["slopes"]
    slopes = slopes.assign(treatment=slopes["contrast"].where(slopes["contrast"] != "", slopes["treatment"]))
    caption = (
        "The slope is the change per year, in the trait's units. The percentage is of the fitted value in "
        f"{tables['trend']['release_year'].min():g}, the first year of release."
    )
    gains = sampled.estimates(slopes, {"treatment": "Treatment", "parameter": "Gain per year"}, caption)
    headers = {"treatment": "Treatment", "genotype": "Genotype", "release_year": "Released", "mean": "Mean"}
    means = tables["means"].assign(release_year=tables["means"]["release_year"].map("{:g}".format))
    chapter = [
        Section("Gain per year", [FigureOf("trend", trait), gains, page.table(means, headers, "Means.", folded=True)])
    ]
    if "intercepts" in tables:
        caption = f"Intercepts: the fitted values in {tables['trend']['release_year'].min():g}."
        chapter[0].parts.insert(2, sampled.estimates(tables["intercepts"], {"treatment": "Treatment"}, caption))
    if "comparisons" in tables:
        headers = {"contrast": "Slopes", **sampled.INTERVAL, "p_positive": "Probability above zero"}
        headers |= {"established": "Difference established", "intervals_overlap": "Own intervals overlap"}
        caption = (
            "The paper asks only whether the two slopes' own intervals overlap. That rule misses real differences; "
            "the interval of the difference is the one to read."
        )
        chapter.append(Section("Do the treatments differ?", [page.table(tables["comparisons"], headers, caption)]))
    return chapter


def methods(result: Result) -> list[Section]:
    if "trends" in result.tables:
        return sampled.methods(result, [f"{series.MODEL} {trial_model.extras(result)}"])
    model = (
        "Each genotype's mean over environments (its least-squares mean, where cells are empty) is regressed on its "
        f"year of release, with normal errors, as in {sampled.BEAN_PAPER}. Treatments are fitted together, with "
        "correlated errors, because they share their genotypes."
    )
    if "field" in result.provenance["options"]:
        model += f" The plots are first freed of their blocks and any field trend. {trial_model.extras(result)}"
    return sampled.methods(result, [model])
