"""Panels as HTML, in a few milliseconds, so that a picture can follow a slider.

Positions are shares of the plot, which the style sheet stretches to any size while the text keeps
its own. What is drawn is a `Figure`, as in every other format.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from regsift._arrays import Floats
from regsift._report import marks
from regsift._report.document import Figure
from regsift._report.marks import Coordinates, Mark, Panel
from regsift._report.plots.axes import TickFormatter, extent_of
from regsift._report.plots.drawing import COLOURS

_SIDE = 2000
_MARGIN = 0.05
_LAYERS = 8
"""Dots are drawn as this many translucent paths, which darken where they overlap."""

AxisLimits = tuple[float, float]


class Ranges(NamedTuple):
    x: AxisLimits
    y: AxisLimits


def ranges_of(figure: Figure) -> list[Ranges]:
    """For each panel, the axes that hold its marks."""
    panels = figure.panels()
    every = [mark for panel in panels for mark in panel.marks]
    return [_ranges(panel, every if figure.shared else panel.marks) for panel in panels]


def _ranges(panel: Panel, in_view: Sequence[Mark]) -> Ranges:
    def around(axis: int) -> AxisLimits:
        values = np.concatenate([part for mark in in_view for part in extent_of(mark)[axis]])
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        margin = _MARGIN * (high - low or 1)
        return low - margin, high + margin

    y = (len(panel.rows) - 0.5, -0.5) if panel.rows else panel.y_range or around(1)
    return Ranges(panel.x_range or around(0), y)


def panels_html(figure: Figure) -> list[str]:
    """An element for each panel."""
    pairs = zip(figure.panels(), ranges_of(figure), strict=True)
    return [_Plot(panel, ranges).html() for panel, ranges in pairs]


class _Plot:
    def __init__(self, panel: Panel, ranges: Ranges) -> None:
        self.panel, self.ranges = panel, ranges

    def html(self) -> str:
        panel = self.panel
        axes = " against ".join(filter(None, (panel.y_label, panel.x_label)))
        described = escape(": ".join(filter(None, (panel.title, axes))))
        drawn = "".join(
            f'<g class="{type(mark).__name__.lower()} {mark.tone}" color="{COLOURS[mark.tone]}">'  # type: ignore[union-attr]
            f"{self._mark(mark)}</g>"
            for mark in panel.marks
        )
        return (
            f'<div class="live{" rows" * bool(panel.rows)}" role="img" aria-label="{described}">'
            f"<b>{escape(panel.title)}</b><div class=legend>{self._legend()}</div>"
            f"<div class=y-label>{escape(panel.y_label)}</div>"
            f'<div class=plot style="--levels:{sum(map(bool, panel.columns))}">'
            f'<svg viewBox="0 0 {_SIDE} {_SIDE}" preserveAspectRatio="none">{drawn}</svg>'
            f"{''.join(self._labels())}</div><div class=x-label>{escape(panel.x_label)}</div></div>"
        )

    def _at(self, x: Coordinates, y: Coordinates) -> Floats:
        """Points as rows, measured from the top left, without those that are not finite."""
        (left, right), (bottom, top) = self.ranges
        across, down = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        shares = np.column_stack([(across - left) / (right - left), (top - down) / (top - bottom)])
        return np.rint(_SIDE * shares[np.isfinite(shares).all(axis=1)].clip(-1e3, 1e3)).astype(int)

    def _path(self, x: Coordinates, y: Coordinates) -> str:
        return f'<path d="M{" ".join(map(str, self._at(x, y).ravel().tolist()))}"/>'

    def _dots(self, x: Coordinates, y: Coordinates, size: float, opacity: float) -> str:
        """A dot is a very short line with round ends, so it stays round when it is stretched."""
        at = self._at(x, y)
        at = at[((at >= 0) & (at <= _SIDE)).all(axis=1)]
        layers = (at[first::_LAYERS].tolist() for first in range(min(_LAYERS, len(at))))
        paths = ("".join([f"M{across} {down}h.1" for across, down in layer]) for layer in layers)
        style = f'class="dots" style="--size:{size:.2f};stroke-opacity:{opacity:.2f}"'
        return "".join(f'<path {style} d="{path}"/>' for path in paths)

    def _mark(self, mark: Mark) -> str:
        match mark:
            case marks.Points():
                n = max(len(mark.x), 1)
                return self._dots(mark.x, mark.y, max(n**-0.15, 0.3), min(2.6 * n**-0.25, 0.95))
            case marks.Line():
                return self._path(mark.x, mark.y).replace(" ", " class=dashed ", mark.dashed)
            case marks.Rule(axis="x"):
                return self._path([mark.at], self.ranges.y)
            case marks.Rule():
                return self._path(self.ranges.x, [mark.at])
            case marks.Band():
                return self._path([*mark.x, *mark.x[::-1]], [*mark.low, *mark.high[::-1]])
            case marks.Histogram():
                return self._path(np.repeat(mark.edges, 2), [0, *np.repeat(mark.counts, 2), 0])
            case marks.PointRanges():
                alike = [other for other in self.panel.marks if type(other) is type(mark)]
                lane = next(at for at, other in enumerate(alike) if other is mark)
                y = np.arange(len(mark.values)) - 0.1 + 0.5 * (lane + 0.5) / len(alike)
                lines = ""
                if mark.low is not None and mark.high is not None:
                    ends = np.column_stack([mark.low, mark.high, y])
                    lines = "".join(self._path(end[:2], end[2:]) for end in ends)
                return lines + self._dots(mark.values, y, 0.9, 1)
        raise NotImplementedError(type(mark))

    def _legend(self) -> str:
        keys: dict[str, str] = {}
        for mark in self.panel.marks:
            if label := getattr(mark, "label", ""):
                kind, colour = type(mark).__name__.lower(), COLOURS[mark.tone]  # type: ignore[union-attr]
                keys.setdefault(label, f'<i class="{kind}" style="color:{colour}"></i>')
        return "".join(f"<span>{key}{escape(label)}</span>" for label, key in keys.items())

    def _labels(self) -> Iterator[str]:
        panel, ((left, right), (bottom, top)) = self.panel, self.ranges
        for x, text in [] if panel.columns else _ticks(left, right, panel.x_scale == "integer"):
            yield self._label("x-tick", x, bottom, text)
        for column, text in enumerate(panel.columns):
            yield self._label("x-tick level", column, bottom, text)
        for row, text in enumerate(panel.rows):
            yield self._label("row", left, row - 0.5, text)
        for y, text in [] if panel.rows else _ticks(bottom, top, False):
            yield self._label("y-tick", left, y, text)
        for mark in panel.marks:
            if isinstance(mark, marks.Points):
                for x, y, text in zip(mark.x, mark.y, mark.names, strict=False):
                    if left <= x <= right and bottom <= y <= top:
                        yield self._label("name", x, y, text)

    def _label(self, kind: str, x: float, y: float, text: str) -> str:
        [(left, top)] = self._at([x], [y]) * 100 / _SIDE
        return f'<span class="{kind}" style="left:{left:g}%;top:{top:g}%">{escape(text)}</span>'


def _ticks(low: float, high: float, are_whole: bool) -> list[tuple[float, str]]:
    found = MaxNLocator(6, steps=[1, 2, 5, 10], integer=are_whole).tick_values(low, high)
    values = [float(value) for value in found if low <= value <= high]
    return list(zip(values, TickFormatter(even=True).format_ticks(values), strict=True))
