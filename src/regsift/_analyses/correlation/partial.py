"""Correlations of what covariables leave of some columns, and their inference."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._formula.columns import Columns
from regsift._formula.design import make_design
from regsift._io.dataset import MatrixColumns
from regsift._linalg.projection import residualise
from regsift._linalg.summary import Summary
from regsift._sample.sample import Sample, summarise
from regsift._wording import option
from regsift.errors import OptionError

CorrelationMethod = Literal["pearson", "spearman"]


class Partial(NamedTuple):
    """Partial correlations, which are NaN for a column with no variance left.

    Attributes:
        residual_sd: The share of each column's standard deviation that the covariables leave.
        rank: The df that the covariables took.
    """

    r: Floats
    residual_sd: Floats
    rank: int


def partial(summary: Summary, columns: Ints, given: Ints) -> Partial:
    """The correlations among `columns` of the summary, once `given` are regressed out."""
    if len(given):
        net = residualise(summary, columns, given)
        cross, noise, rank = net.residuals.T @ net.residuals, net.noise, len(net.kept)
    else:
        cross, noise, rank = summary.cross_products(columns), 0.0, 0
    sd = np.sqrt(cross.diagonal())
    sd = np.where(sd > noise, sd, np.nan)
    r = cross / sd / sd[:, None]
    return Partial(np.where(abs(r) > 1 - 1e-15, np.sign(r), r), sd, rank)


@np.errstate(divide="ignore")
def t_ratio(r: Floats, df: float) -> Floats:
    return r * np.sqrt(df / ((1 - r) * (1 + r)))


@np.errstate(divide="ignore")
def interval(
    r: Floats, df: float, critical: Any, method: CorrelationMethod
) -> tuple[Floats, Floats]:
    """By Fisher's z. For ranks, its variance is that of Bonett and Wright (2000).

    It reaches `critical` classical standard errors each way.
    """
    variance = (1 + r**2 / 2 if method == "spearman" else 1) / (df - 1 if df > 1 else np.nan)
    half_width = critical * np.sqrt(variance)
    return np.tanh(np.arctanh(r) - half_width), np.tanh(np.arctanh(r) + half_width)


def centred_summary(sample: Sample, method: CorrelationMethod) -> Summary:
    """The sample's columns, or their ranks, about their means whatever the model's intercept."""
    summary = sample.summary
    if method == "spearman":
        if "weights" in sample.roles:
            raise OptionError(
                f"Ranks cannot take precision weights. If they count cases, give them as "
                f"{option('frequencies')}; or use {option('method', 'pearson')}."
            )
        return summarise(_ranked(sample.rows("Spearman's correlation")))
    if summary.intercept:
        return summary
    if summary.is_wide:
        return summarise(replace(sample.rows(""), design=replace(sample.design, intercept=True)))
    return Summary(summary.moments, summary.rows, intercept=True)


def _ranked(rows: Columns) -> Columns:
    names = [str(column) for column in range(len(rows.design.recipes))]
    ranks = np.empty((len(rows), len(names) + 1), order="F")
    for column in range(len(names) + 1):
        ranks[:, column] = _midranks(rows.block(np.array([column])).values[:, 1], rows.counts)
    design = make_design("", list(zip(names, strict=True)), {}, intercept=True, plain=True)
    values = MatrixColumns(ranks[:, :-1], names)
    response = ranks[:, -1]
    return replace(
        rows, design=design, values=values, response=response, used=None, fingerprint=None
    )


def _midranks(values: Floats, counts: Floats | None) -> Floats:
    """Ties share their mean rank, and so do the cases that one row stands for."""
    position = np.unique(values, return_inverse=True)[1]
    tied = np.bincount(position, counts)
    return (tied.cumsum() - (tied - 1) / 2)[position]
