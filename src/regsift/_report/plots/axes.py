"""The limits, ticks and titles of a panel's axes."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, Locator, LogLocator, MaxNLocator, NullLocator

from regsift._report import marks
from regsift._report.marks import Coordinates, Mark
from regsift._report.plots.sizing import AxisNames, SizedPanel, grid_of
from regsift._report.plots.text import (
    FONT_SIZE,
    INK,
    LINE_HEIGHT,
    text_style,
    text_width,
    title_style,
)

GREY = "#8b949e"
_TICK_SIZE = FONT_SIZE - 0.5


class TickFormatter(Formatter):
    """Plain numbers with no offset and no mathtext. Ticks that are `even` share their decimals."""

    def __init__(self, *, even: bool = False) -> None:
        self.even = even

    def __call__(self, x: float, pos: int | None = None) -> str:
        return (f"{x:z,.10g}" if abs(x) < 1e7 else f"{x:.3g}").replace("-", "−")

    def format_ticks(self, values: list[float]) -> list[str]:
        if not self.even or len(values) < 2:
            return [self(value) for value in values]
        step = abs(values[1] - values[0])
        last = math.floor(math.log10(step * 1.001))
        first = math.floor(math.log10(max(abs(values[0]), abs(values[-1]))))
        scientific = first < -4 or (first > 6 and last > 3)
        spec = f"z.{max(first - last + 1, 1)}g" if scientific else f"z,.{max(-last, 0)}f"
        return [format(v * (abs(v) > step / 9), spec).replace("-", "−") for v in values]


def set_up(axes: Axes, sized: SizedPanel) -> None:
    """Give the axes everything but their marks and legend."""
    panel = sized.panel
    _set_limits(axes, sized)
    for axis, names in ((axes.xaxis, sized.columns), (axes.yaxis, sized.rows)):
        ruled = axis is (axes.xaxis if panel.rows else axes.yaxis)
        axis.set_minor_locator(NullLocator())
        axis.set_tick_params(
            tick1On=not (ruled or names.at), length=2.5, width=0.6, pad=2.5, color=GREY,
            labelsize=_TICK_SIZE, labelcolor=INK,
            gridOn=ruled, grid_color=INK, grid_alpha=0.1, grid_linewidth=0.6,
        )  # fmt: skip
    if panel.columns:
        _name_ticks(axes.xaxis, sized.columns)
    else:
        _number_ticks(axes.xaxis, panel.x_scale, 9 if panel.x_scale == "integer" else 7)
        _thin_ticks(axes.xaxis, panel.x_scale, sized.width)
    if panel.rows:
        _name_ticks(axes.yaxis, sized.rows)
    else:
        _number_ticks(axes.yaxis, "linear", 6)
    axes.set_axisbelow(True)
    axes.patch.set_visible(False)
    for side, spine in axes.spines.items():
        spine.set_visible(side == "bottom" and not grid_of(panel))
    axes.spines["bottom"].set(color=GREY, linewidth=0.6)
    axes.set_xlabel(panel.x_label, **text_style())
    axes.set_ylabel(panel.y_label, **text_style())
    above_legend = 7 + LINE_HEIGHT * sized.legend_lines if panel.title else 0
    axes.set_title(panel.title, loc="left", y=1, pad=above_legend, **title_style(panel.title))


def extent_of(mark: Mark) -> tuple[list[Coordinates], list[Coordinates]]:
    """The values that a mark needs to have in view, along x and along y."""
    match mark:
        case marks.Points() | marks.Line() | marks.Contours():
            return [mark.x], [mark.y]
        case marks.Band():
            return [mark.x], [mark.low, mark.high]
        case marks.Rule():
            return ([[mark.at]], []) if mark.axis == "x" else ([], [[mark.at]])
        case marks.Histogram():
            return [mark.edges], [mark.counts, [0]]
        case marks.Bars():
            return [mark.values, [0]], []
        case marks.PointRanges():
            return [v for v in (mark.values, mark.low, mark.high) if v is not None], []
    return [], []


def _set_limits(axes: Axes, sized: SizedPanel) -> None:
    """Fix the limits before any mark is drawn, as an infinite interval has to end at the edge."""
    panel, kinds = sized.panel, set(map(type, sized.in_view))
    extents = [extent_of(mark) for mark in sized.in_view]
    if panel.x_scale == "log":
        axes.set_xscale("log")
    for i, scale in enumerate((panel.x_scale, "linear")):
        values = np.concatenate([[], *(part for extent in extents for part in extent[i])])
        values = values[values > 0] if scale == "log" else values
        axes.update_datalim(np.column_stack([values, values]), updatex=i == 0, updatey=i == 1)
    axes.margins(0 if marks.Contours in kinds else 0.05)
    axes.autoscale_view()
    axes.set_autoscale_on(False)
    if marks.Bars in kinds and axes.dataLim.x0 == 0:
        axes.set_xlim(left=0)
    if marks.Histogram in kinds and axes.dataLim.y0 == 0:
        axes.set_ylim(bottom=0)
    x_range = (-0.5, len(panel.columns) - 0.5) if panel.columns else panel.x_range
    y_range = (len(panel.rows) - 0.5, -0.5) if panel.rows else panel.y_range
    for given, set_range in ((x_range, axes.set_xlim), (y_range, axes.set_ylim)):
        if given and np.isfinite(given).all() and given[0] != given[1]:
            set_range(given)


def _name_ticks(axis: Axis, names: AxisNames) -> None:
    turned = {"rotation": 90, "rotation_mode": "anchor", "ha": "right", "va": "center_baseline"}
    style = text_style(names.size, **(turned if names.turned else {}))
    axis.set_ticks(list(names.at), list(names.at.values()), **style)


def _number_ticks(axis: Axis, scale: str, intervals: int) -> None:
    low, high = sorted(axis.get_view_interval())
    locator: Locator
    if scale == "log" and (decades := math.log10(high) - math.log10(low)) > 0.8:
        locator = LogLocator(subs=(1,) if decades > 2.2 else (1, 2, 5), numticks=intervals + 2)
    else:
        whole = scale == "integer"
        locator = MaxNLocator(
            intervals, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 2
        )
    axis.set_major_locator(locator)
    axis.set_major_formatter(TickFormatter(even=scale != "log"))


def _thin_ticks(axis: Axis, scale: str, width: float) -> None:
    """Take fewer ticks where their labels would run into each other."""
    labels = axis.get_major_formatter().format_ticks(list(axis.get_majorticklocs()))
    room_for = int(width / (text_width(max(labels, key=len, default=""), _TICK_SIZE) + 10))
    if room_for < len(labels) - 1:
        _number_ticks(axis, scale, max(room_for, 2))
