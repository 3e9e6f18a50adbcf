"""Every report's chapter on the data: how they were read, what they lack, and who was tested where."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.patches import Patch

from gxebridge.report import page, style
from gxebridge.report.page import FigureOf, Section
from gxebridge.report.style import Picture
from gxebridge.results.result import Result
from gxebridge.trials.summary import unpacked

FIGURE = "who_was_tested_where"
_SHADES = ("#c6dbef", "#8bbbdc", "#4f97c7", "#1f6cae", "#08306b")
_HEADERS = {
    "trait": "Trait",
    "values": "Values",
    "mean": "Mean",
    "least": "Least",
    "greatest": "Greatest",
    "lost": "Lost plots",
    "empty_cells": "Empty cells",
    "suspects": "Suspect values",
}


def sections(result: Result) -> list[Section]:
    """None for a result that was saved without a description of its data."""
    data = result.provenance.get("data")
    if not data:
        return []
    read = Section("What was read", [text for text in (data["source"], *data["remarks"], data["roles"]) if text])
    design = Section("Design", [f"{data['design']} Plots: {data['rows']:,}. Duplicate plots: {data['duplicates']:,}."])
    traits = pd.DataFrame([facts | {"trait": trait} for trait, facts in data["traits"].items()])
    if len(traits):
        caption = "A lost plot is a row with no value. A cell is a genotype in one place, and is empty with no value."
        design.parts.append(page.table(traits, _HEADERS, caption))
        details = [(row.trait, "Lost plots", row.lost_rows) for row in traits.itertuples() if row.lost]
        details += [(row.trait, "Suspect value", text) for row in traits.itertuples() for text in row.suspect_values]
        if details:
            headers = {"trait": "Trait", "what": "What", "where": "Where"}
            listed = pd.DataFrame(details, columns=list(headers))
            design.parts.append(page.table(listed, headers, "The rows of lost plots and suspect values.", folded=True))
    return [read, design, *([Section("Who was tested where", [FigureOf(FIGURE)])] if data["incidence"] else [])]


def picture(result: Result, trait: str | None = None) -> Picture | None:
    stored = result.provenance.get("data", {}).get("incidence")
    if not stored:
        return None
    counts = unpacked(stored)
    down, across = ([style.short(name, 24) for name in stored[key]] for key in ("genotypes", "places"))
    height = float(np.clip(0.15 * len(counts), 1.2, 18 if down else 8))
    left = 0.35 + 0.066 * max(map(len, down), default=6)
    width = min(style.WIDTH - left - 1.1, 0.55 * counts.shape[1])
    column = width / counts.shape[1]
    longest = max(map(len, across), default=3)
    upright = 0.082 * longest < column or not across
    step = int(np.ceil(0.12 / column))
    top = 0.5 + (0.1 if upright else 0.068 * longest)
    figure = style.canvas(height + top + 0.15, left=left, right=style.WIDTH - left - width, top=top, bottom=0.15)
    ax = figure.subplots()
    steps, colours = _steps(counts)
    shades: dict[str, Any] = {"cmap": ListedColormap(["white", *colours]), "interpolation": "none", "aspect": "auto"}
    genotypes, places = stored["sizes"]
    extent = (0.5, places + 0.5, genotypes + 0.5, 0.5)
    ax.imshow(counts, norm=BoundaryNorm([0, *steps, 256], len(steps) + 1), extent=extent, **shades)
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.set(xlabel=stored["across"].capitalize(), ylabel="Genotype")
    ax.spines[:].set(visible=True, color=style.GREY)
    ax.tick_params(length=0)
    if across:
        ax.set_xticks(range(1, places + 1, step), across[::step], rotation=0 if upright else 90, size=8)
        ax.vlines(np.arange(1, places) + 0.5, 0.5, genotypes + 0.5, "white", lw=0.5)
    if down:
        ax.set_yticks(range(1, genotypes + 1), down, size=8)
        ax.hlines(np.arange(1, genotypes) + 0.5, 0.5, places + 0.5, "white", lw=0.5)
    names = [f"{step} or more" if step == steps[-1] < counts.max() else str(step) for step in steps]
    keys = [Patch(facecolor=colour, edgecolor=style.GREY) for colour in ("white", *colours)]
    ax.legend(keys, ["none", *names], title="Plots", loc="upper left", bbox_to_anchor=(1, 1), alignment="left")
    caption = f"Plots with a value, for {genotypes:,} genotypes by {stored['across']}."
    if not counts.all():
        caption += " The genotypes are in the order of their first test."
    if across and step > 1:
        caption += f" One column in {step} is named."
    if counts.shape != (genotypes, places):
        caption += " Neighbours share a line, which shows their largest count."
    return Picture(figure, caption)


def _steps(counts: np.ndarray) -> tuple[list[int], list[str]]:
    """The smallest counts that occur, each with its colour. The last stands for all larger ones too."""
    steps = np.unique(counts[counts > 0]).tolist()[: len(_SHADES)] or [1]
    chosen = [2] if len(steps) == 1 else np.linspace(0, len(_SHADES) - 1 - (len(steps) < 4), len(steps)).round()
    return steps, [_SHADES[int(i)] for i in chosen]
