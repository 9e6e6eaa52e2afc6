"""The vocabulary of figures: what to draw, never how. Text is plain and may be users' own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from regsift._arrays import Floats

Coordinates: TypeAlias = Sequence[float] | Floats
Tone = Literal["main", "second", "third", "muted", "alert"]
"""A role in the palette. A mark with a `label` gets an entry in the legend."""


class Points(NamedTuple):
    """A scatter. `names`, if given, are written beside the points."""

    x: Coordinates
    y: Coordinates
    tone: Tone = "main"
    label: str = ""
    names: Sequence[str] = ()


class Line(NamedTuple):
    """A path through the points; NaN breaks it."""

    x: Coordinates
    y: Coordinates
    tone: Tone = "main"
    label: str = ""
    dashed: bool = False
    with_points: bool = False


class Band(NamedTuple):
    """The shaded region between two curves."""

    x: Coordinates
    low: Coordinates
    high: Coordinates
    tone: Tone = "muted"
    label: str = ""


class Rule(NamedTuple):
    """A reference line right across the panel, where `axis` equals `at`."""

    axis: Literal["x", "y"]
    at: float
    tone: Tone = "muted"
    label: str = ""


class Histogram(NamedTuple):
    """Counts between edges."""

    edges: Coordinates
    counts: Coordinates
    tone: Tone = "main"
    label: str = ""


class Bars(NamedTuple):
    """A horizontal bar for each of the panel's `rows`. Several `Bars` stand side by side."""

    values: Coordinates
    tone: Tone = "main"
    label: str = ""


class PointRanges(NamedTuple):
    """A dot, and an interval if given, for each of the panel's `rows`. An end may be infinite."""

    values: Coordinates
    low: Coordinates | None = None
    high: Coordinates | None = None
    tone: Tone = "main"
    label: str = ""


class Grid(NamedTuple):
    """A cell for each of the panel's `rows` and `columns`: signed in [-1, 1], or else in [0, 1]."""

    values: Floats
    signed: bool = True
    annotated: bool = True


class Contours(NamedTuple):
    """Labelled level curves of z[i, j] at (x[j], y[i])."""

    x: Coordinates
    y: Coordinates
    z: Floats


Mark: TypeAlias = Points | Line | Band | Rule | Histogram | Bars | PointRanges | Grid | Contours


class Panel(NamedTuple):
    """One pair of axes. `rows` names the y positions from the top, and `columns` the x ones."""

    marks: Sequence[Mark]
    x_label: str = ""
    y_label: str = ""
    title: str = ""
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    x_scale: Literal["linear", "log", "integer"] = "linear"
