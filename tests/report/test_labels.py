"""Names in biplots, as matplotlib draws them."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from gxebridge.report import style

pytestmark = pytest.mark.quick


def test_wide_names_cover_neither_each_other_nor_unnamed_points():
    points = np.random.default_rng(0).normal(size=(80, 2))
    figure = style.canvas(5, left=0.5, right=0.2, top=0.2, bottom=0.5)
    ax = figure.subplots()
    ax.plot(*points.T, "o")
    named = style.label_points(ax, *points[:30].T, [f"WM-MOW {i}" for i in range(30)], arrows=3)
    FigureCanvasAgg(figure).draw()
    boxes = [Text.get_window_extent(text) for text in ax.texts]
    assert named == len(boxes) >= 20
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert not any(box.count_contains(ax.transData.transform(points)) for box in boxes)
