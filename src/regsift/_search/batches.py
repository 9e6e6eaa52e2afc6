"""Batches of problems, for least squares or for maximum likelihood: making, scoring, fitting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._glm import firth
from regsift._glm.batch import fit_columns
from regsift._glm.problems import GlmProblems
from regsift._linalg.problems import Problems
from regsift._linalg.sweep import HISTORY
from regsift._model.likelihood import Likelihood
from regsift._model.tame import FOR_MANY_FITS, require_tame
from regsift._sample.sample import Sample
from regsift._search.dense_scorer import is_worth_compiling, least_squares_scorer
from regsift._search.likelihood_scorer import GlmScorer
from regsift._search.scorer import LeastSquaresScorer, Scorer
from regsift._threads import cores, side_by_side

Batch: TypeAlias = Problems | GlmProblems

_PIECE_CELLS, _FEWEST_SHARED = 2**21, 2**18


class FittedModels(NamedTuple):
    """For each problem: its terms, the coefficients of its scaled columns, and its loss.

    By maximum likelihood, the intercept follows the slopes.
    """

    members: Bools
    coef: Floats
    loss: Floats


def problems_of(sample: Sample) -> Batch:
    """The data as observed: a batch of one."""
    if sample.family.is_linear:
        return Problems.of(sample.summary)
    return glm_problems_of(sample)


def glm_problems_of(sample: Sample) -> GlmProblems:
    """The same, for a sample that is known to need maximum likelihood."""
    sample = sample.stacked.in_memory(purpose := f"Comparing {sample.family.adjective} models")
    summary = sample.summary
    require_tame(sample, np.arange(summary.width), FOR_MANY_FITS)
    block = sample.rows(purpose).block(np.arange(summary.width + 1))
    family = sample.family
    if family.has_shape and family.shape is None:
        family = Likelihood(sample).null.model.family
    problems = GlmProblems.of(family, summary, block, sample.offset)
    return replace(problems, firth=sample.spec.firth)


def scorer_for(
    problems: Batch,
    starts: Ints,
    min_tolerance: float = 0.0,
    sides: Bools | Sequence[bool] = (True, True),
) -> Scorer:
    """A scorer that holds the empty model. `sides` says if [entries, removals] are wanted."""
    if isinstance(problems, GlmProblems):
        return GlmScorer(problems, starts, min_tolerance, sides)
    return least_squares_scorer(problems, starts, min_tolerance)


def in_pieces(work: Callable[[Batch], Bools], problems: Batch, starts: Ints) -> Bools:
    """`work` on pieces of the batch that are small enough to stay in the cache."""
    if isinstance(problems, GlmProblems):
        return np.vstack(side_by_side(work, problems.pieces()))
    width = max(problems.width, 1)
    size = max(_PIECE_CELLS // (width * max(width // 8, HISTORY)), 1)
    if problems.gram is None and len(problems.as_rows()[0]) == 1:
        # Each step reads all of a wide table, so more problems should share that.
        size = max(size, min(16 * _PIECE_CELLS // (problems.width * HISTORY), 64))
    if is_worth_compiling(problems, starts):
        # Compiled code frees the other cores, so even a small batch is shared out.
        size = min(size, max(-(-len(problems) // cores()), _FEWEST_SHARED // width**2, 1))
    firsts = range(0, len(problems), size)
    return np.vstack(side_by_side(lambda at: work(problems.take(slice(at, at + size))), firsts))


def fit_models(problems: Batch, starts: Ints, members: Bools) -> FittedModels:
    """Fit each problem's terms. A column that is aliased, as for a level it lacks, does no harm."""
    if isinstance(problems, GlmProblems):
        fits = fit_columns(problems, columns := members.repeat(np.diff(starts), axis=1))
        coef = firth.fit_columns(problems, columns) if problems.firth else fits.coef
        return FittedModels(members, coef, fits.deviance)
    if problems.gram is not None and not problems.is_ill_conditioned:
        return FittedModels(members, *problems.fitted(members.repeat(np.diff(starts), axis=1)))
    scorer = LeastSquaresScorer(problems, starts)
    scorer.toggle(members)
    return FittedModels(members, scorer.matrix.response * scorer.matrix.swept, scorer.loss)
