"""The one stepwise search. It runs a whole batch of problems at once, a move at a time."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._glm.problems import GlmProblems
from regsift._linalg.summary import Summary
from regsift._sample.sample import Sample
from regsift._search import lookahead
from regsift._search.batches import Batch, in_pieces, scorer_for
from regsift._search.best_moves import best_moves
from regsift._search.dense_scorer import suits_dense
from regsift._search.likelihood_scorer import ScoreWaldScorer
from regsift._search.procedure import Procedure, require_criterion, require_residual_df
from regsift._search.scorer import Scorer, enter_all
from regsift._stats.criteria import Criterion
from regsift._wording import count, listing, option
from regsift.errors import ModelError, OptionError

Direction = Literal["both", "forward", "backward"]

_TITLES = {"both": "Stepwise", "forward": "Forward", "backward": "Backward"}
_SIDES = np.array([[1.0], [-1.0]])
_AGAINST = -_SIDES
# A criterion must improve by more than rounding, or a tie could be taken for a gain.
_IMPROVEMENT = 1e-11


class Step(NamedTuple):
    """The terms that moved (padded with -1), and the model after, for each running problem.

    `statistic` is the first problem's, where a step was not decided by its change in loss.
    """

    terms: Ints
    loss: Floats
    rank: Ints
    statistic: float = math.nan


@dataclass(frozen=True, eq=False)
class Stepwise(Procedure):
    """Enter or remove one term at a time, by its p-value or by a criterion.

    A `p_enter` above 1 enters every term in turn, and a `p_remove` of 0 removes every term.
    """

    direction: Direction = "both"
    criterion: Literal["p"] | Criterion = "p"
    p_enter: float = 0.15
    p_remove: float = 0.15
    start: tuple[int, ...] = ()
    lookahead: bool = False
    min_tolerance: float = 0.0
    by_score_and_wald: bool = False

    @property
    def title(self) -> str:
        return _TITLES[self.direction]

    @property
    def name(self) -> str:
        return self.title + ", look-ahead" * (self.lookahead and self.direction == "both")

    @property
    def phrase(self) -> str:
        enter, remove = f"p < {self.p_enter:g} to enter", f"p > {self.p_remove:g} to remove"
        rules = {"forward": enter, "backward": remove, "both": f"{enter}, {remove}"}
        rule = rules[self.direction] if self.criterion == "p" else self.label(self.criterion)
        pairs = ", testing pairs of terms jointly, with a Bonferroni correction, where it stalled"
        return f"{self.title.lower()} selection ({rule}){pairs * self.lookahead}"

    def describe(self, names: Sequence[str]) -> str:
        scope, direction = self.scope, self.direction
        if self.criterion == "p":
            enters, leaves = f"enters at p < {self.p_enter:g}", f"leaves at p > {self.p_remove:g}"
            moves = {"forward": enters, "backward": leaves, "both": f"{enters} and {leaves}"}
            rule = f"a term {moves[direction]}"
        else:
            rule = f"each step makes the move that most improves {self.label(self.criterion)}"
        text = f"{self.title} selection from {count(len(scope), 'candidate term')}: {rule}."
        if self.by_score_and_wald:
            text += " Entries are judged by score tests, and removals by Wald tests."
        if self.lookahead:
            text += " Where it stalls, it looks ahead at pairs."
        text += self._always_in(names)
        if direction != "backward" and self.start != scope.keep:
            is_full = len(self.start) == len(scope)
            first = "every term" if is_full else listing(names[term] for term in self.start)
            text += f" It starts with {first}."
        if scope.max_terms is not None:
            text += f" At most {count(scope.max_terms, 'term')}."
        return text

    @property
    def reasons(self) -> tuple[str | None, str | None]:
        if self.direction != "backward":
            return None, None
        return (
            "useful only beside other terms, which a search from the empty model misses",
            "dropped early, while other terms stood in",
        )

    @property
    def removes_terms(self) -> bool:
        return self.direction != "forward"

    def _steps(self, size: int) -> int:
        return len(self.start) + abs(size - len(self.start)) + 2

    def cost(self, summary: Summary, size: int) -> float:
        terms, columns, steps = len(self.scope), summary.width, self._steps(size)
        pivots = steps * columns / max(terms, 1)
        blocks = float((np.diff(self.scope.starts) ** 2).sum() - terms)
        if not (summary.is_wide or summary.is_ill_conditioned) and suits_dense(self.scope.starts):
            cubes = float((np.diff(self.scope.starts) ** 3).sum())
            step = columns**2 / 6 + 6 * blocks + cubes / 25 + 200 * terms + 3000
            pairs = terms * (60 * terms + 5 * blocks) * self.lookahead
            return pivots * columns**2 / 12 + steps * step + pairs
        each = min(pivots, 64) + 40
        if summary.is_ill_conditioned:
            each = 300 + columns * (5 + pivots / 2 + 2 * len(self.start))
        pairs = (60 * columns**2 + 20 * terms * blocks) * self.lookahead
        return pivots * (columns + 10) * each + 40 * steps * blocks + pairs

    def refits(self, size: int) -> float:
        return 3 * self._steps(size) + len(self.scope) * self.lookahead

    def check(self, sample: Sample) -> None:
        require_residual_df(sample, self.start)
        require_criterion(sample, self.criterion)
        if self.lookahead and self.direction == "backward":
            raise OptionError(
                f"{option('lookahead', True)} enters pairs, and a backward search enters nothing. "
                "It does not need to: it starts with every pair in."
            )
        if self.lookahead and sample.summary.width > (most := lookahead.most_columns(sample)):
            raise ModelError(
                f"Look-ahead tests every pair, so it takes at most {most:,} candidate "
                f"columns, not {sample.summary.width:,}."
            )

    def keeping(self, terms: Iterable[int]) -> Self:
        other = super().keeping(terms)
        return replace(other, start=tuple(sorted({*self.start, *other.scope.keep})))

    def select(self, problems: Batch) -> Bools:
        return in_pieces(lambda piece: self.run(self.scorer(piece)), problems, self.scope.starts)

    def scorer(self, problems: Batch) -> Scorer:
        """A scorer for these problems, holding the first model."""
        problems, sides = self.scaled(problems), np.isfinite(self._bar)
        if self.by_score_and_wald and isinstance(problems, GlmProblems):
            scorer: Scorer = ScoreWaldScorer(problems, self.scope.starts)
        else:
            scorer = scorer_for(problems, self.scope.starts, self.min_tolerance, sides)
        enter_all(scorer, self.start)
        return scorer

    def run(self, scorer: Scorer, trace: list[Step] | None = None) -> Bools:
        """Move until nothing moves. With one problem, `scorer` is left at the final model."""
        final, running = scorer.member.copy(), np.arange(len(scorer.n))
        visited = _Visited(scorer.member) if self.direction == "both" else None
        returned: Bools = False
        has_removed = False
        while len(self.scope):
            terms, moving, leaving = self._next_move(scorer)
            if self.lookahead and not moving.all():
                terms, moving = self._with_pairs(scorer, terms, moving)
            if has_removed:
                moving &= np.logical_not(returned)
            has_removed = has_removed or bool(np.count_nonzero(leaving))
            if np.count_nonzero(moving) < len(moving):
                final[running] = scorer.member
                if not len(going := moving.nonzero()[0]):
                    break
                scorer.retain(going)
                running, terms = running[going], terms[going]
                if visited:
                    visited.retain(going)
            if terms.shape[1] == 1:
                scorer.move(terms[:, 0])
            else:
                for term in terms.T:
                    scorer.move(np.maximum(term, 0), term >= 0)
            if visited:
                returned = visited.again(scorer.member, can_be=has_removed)
            if trace is not None:
                step = Step(terms, scorer.loss, scorer.rank)
                if isinstance(scorer, ScoreWaldScorer) and terms.shape[1] == 1:
                    step = step._replace(statistic=scorer.statistics[0, terms[0, 0]])
                trace.append(step)
        return final

    @cached_property
    def _bar(self) -> Floats:
        """The merit that [an entry, a removal] must exceed."""
        enter = remove = _IMPROVEMENT
        if self.criterion == "p":
            enter = -math.log(self.p_enter) if self.p_enter else math.inf
            remove = math.log(self.p_remove) if self.p_remove else -1e300
        forward, backward = self.direction == "forward", self.direction == "backward"
        return np.array([math.inf if backward else enter, math.inf if forward else remove])

    def _next_move(self, scorer: Scorer) -> tuple[Ints, Bools, Bools]:
        """The term that each problem would move, as a column; if it moves; and if it leaves."""
        legal = self.scope.legal(scorer.member)
        drop, df = scorer.moves(legal)
        loss, df_resid = scorer.loss[:, None, None], (scorer.n - scorer.rank)[:, None, None]
        best = best_moves(drop, df, legal, scorer.resolution)
        signed_df = _SIDES * best.df
        if self.criterion == "p":
            merit = scorer.test(best.drop, signed_df, loss, df_resid)[1] * _AGAINST
        else:
            rank = scorer.rank[:, None, None]
            after = scorer.score(self.criterion, loss - best.drop, rank + signed_df)
            merit = scorer.score(self.criterion, loss, rank) - after
        merit = np.where(best.found & (signed_df < df_resid), merit, -np.inf)
        if merit.shape[2] == 1:
            term, merit = best.move[..., 0], merit[..., 0]
        else:
            winner = merit.argmax(axis=2)[..., None]
            term, merit = np.take_along_axis(best.move, winner, 2)[..., 0], merit.max(axis=2)
        passes = merit > self._bar
        enter, leave = passes[:, 0], passes[:, 1]
        if self.criterion != "p":
            leave &= ~enter | (merit[:, 1] >= merit[:, 0])
        if self.scope.max_terms is not None and self.direction != "forward":
            # A model that began too large sheds its weakest terms, whatever they are worth.
            leave |= (scorer.member.sum(axis=1) > self.scope.max_terms) & (merit[:, 1] > -np.inf)
        if df is not None and self.direction != "forward":
            # A term that adds nothing goes first: the last such, so that the first copy stays.
            idle = legal[:, 1] & (df == 0)
            any_idle = idle.any(axis=1)
            term[any_idle, 1] = len(self.scope) - 1 - idle[any_idle, ::-1].argmax(axis=1)
            leave |= any_idle
        return np.where(leave, term[:, 1], term[:, 0])[:, None], enter | leave, leave

    @property
    def pair_alpha(self) -> float:
        """The level at which a pair must pass, before dividing by the number of pairs."""
        return min(lookahead.ALPHA, self.p_enter) if self.criterion == "p" else lookahead.ALPHA

    def _with_pairs(self, scorer: Scorer, terms: Ints, moving: Bools) -> tuple[Ints, Bools]:
        """The same moves, but with a pair for each stalled problem that has one."""
        stalled = np.flatnonzero(~moving)
        entry = lookahead.best_joint_entry(scorer, self.scope, stalled)
        if not (passes := entry.passes(self.pair_alpha)).any():
            return terms, moving
        terms = np.pad(terms, [(0, 0), (0, entry.terms.shape[1] - 1)], constant_values=-1)
        terms[stalled], moving[stalled] = entry.terms, passes
        return terms, moving


class _Visited:
    """The models that each problem has held, packed eight terms to a byte."""

    def __init__(self, member: Bools) -> None:
        self._held = [np.packbits(member, axis=1)]

    def again(self, member: Bools, *, can_be: bool) -> Bools:
        """Record these models, and say which had been held before, if any `can_be`."""
        self._held.append(np.packbits(member, axis=1))
        return can_be and (np.array(self._held[:-1]) == self._held[-1]).all(axis=2).any(axis=0)

    def retain(self, chosen: Ints) -> None:
        self._held = list(np.array(self._held)[:, chosen])
