"""Stepwise selection in which a number may change its form, and chosen terms may interact."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._glm.batch import BatchFits, fit_columns
from regsift._glm.problems import GlmProblems
from regsift._glm.working import finite_predictors, linearised, overdispersion
from regsift._linalg.problems import Problems
from regsift._linalg.summary import Summary
from regsift._search.batches import Batch, in_pieces
from regsift._search.dense_scorer import least_squares_scorer, suits_dense
from regsift._search.likelihood_scorer import GlmScorer
from regsift._search.scope import Scope, with_parents
from regsift._search.scorer import LeastSquaresScorer, Scorer
from regsift._search.shapes.forms import FORMS, PARABOLA, form_drops
from regsift._search.stepwise import Step, Stepwise
from regsift._wording import count

# A score is on the scale of -2 log-likelihood, and a move must lower it by more than rounding.
_IMPROVEMENT = 1e-6
_MOST_LINEARISATIONS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class ShapeSearch(Stepwise):
    """Each move is the one that most lowers -2 log-likelihood plus the terms' penalties.

    The straight rule goes first, so that near-copies keep the cancellation between them, and its
    model is the answer if no shape enters.
    Logistic and count models are searched by least squares about their current fit.

    Attributes:
        straight: The rule for the user's own terms, which come first among the candidates.
        pieces: For each number that may bend, its terms: see `form_drops`.
        products: Rows of (product, one of the user's terms, another).
        penalties: Each term's.
        wild: Rows of `pieces` whose line may take no square, as wild rows alone would set it.
        bends: False to stop once the straight lines have settled.
        is_hasty: Whether other families are linearised just once for lines, and once for shapes.
    """

    straight: Stepwise
    pieces: Ints
    products: Ints
    penalties: Floats
    wild: Ints
    bends: bool = True
    is_hasty: bool = False
    can_be_linearised = False

    @property
    def name(self) -> str:
        return "Stepwise, with shapes"

    @property
    def phrase(self) -> str:
        return (
            "stepwise selection by penalised likelihood, which also tried a logarithm, a square "
            "and natural splines for each number, and interactions among the chosen terms"
        )

    @property
    def dispersion_note(self) -> str:
        text = " For overdispersion, each move's gain was divided by its model's dispersion."
        return text * (self.dispersion > 1)

    def describe(self, names: Sequence[str]) -> str:
        own = len(self.straight.scope)
        shapes = count(len(self.scope) - own, "curve or interaction", "curves and interactions")
        text = (
            f"Stepwise selection from {count(own, 'candidate term')}, with {shapes} to try. "
            "A shape must gain more than a line to enter."
        )
        most = self.scope.max_terms
        return text + self._always_in(names) + f" At most {count(most or 0, 'term')}." * bool(most)

    def cost(self, summary: Summary, size: int) -> float:
        pairs = 60 * int(self.straight.scope.starts[-1]) ** 2 * self.lookahead
        forms = self._steps(size) * 3_000 * len(self.pieces)
        return Stepwise(self.scope, start=self.start).cost(summary, size) + forms + pairs

    def refits(self, size: int) -> float:
        return 2 * _MOST_LINEARISATIONS

    def keeping(self, terms: Iterable[int]) -> Self:
        """A kept product does not say which form its numbers have, so it keeps none."""
        kept = with_parents([*self.scope.keep, *terms], self.straight.scope.needs)
        return replace(self, scope=replace(self.scope, keep=kept), start=kept)

    def select(self, problems: Batch) -> Bools:
        return in_pieces(self._select, problems, self.straight.scope.starts)

    def run(self, scorer: Scorer, trace: list[Step] | None = None) -> Bools:
        """The moves of the one problem are found, and then made by `scorer`, which is exact."""
        assert isinstance(scorer, GlmScorer | LeastSquaresScorer)
        problems = scorer.problems if isinstance(scorer, GlmScorer) else scorer.matrix.problems
        moves: list[int] = []
        self._select(problems, moves)
        for term in moves:
            scorer.move(np.array([term]))
            if trace is not None:
                trace.append(Step(np.array([[term]]), scorer.loss, scorer.rank))
        return scorer.member

    def _select(self, problems: Batch, moves: list[int] | None = None) -> Bools:
        if isinstance(problems, GlmProblems):
            return self._by_likelihood(problems, moves)
        lines, made = self.lines(problems, moves), list[int]()
        bent = self._descend(problems, lines, made) if self.bends else lines
        return self._if_shaped(bent, lines, made, moves)

    def lines(self, problems: Problems, moves: list[int] | None = None) -> Bools:
        """What the straight rule chooses, beside any shapes that are kept."""
        terms, rule = self._first_stage
        # Curves may explain overdispersion away, so `_by_likelihood` measures it as it goes.
        rule = replace(rule, dispersion=1.0)
        if rule.scope.starts[-1] < problems.width:
            is_used = np.isin(np.arange(len(self.scope)), terms)
            problems = problems.restricted(np.flatnonzero(is_used.repeat(self._widths)))
        member, steps = np.zeros((len(problems), len(self.scope)), dtype=bool), list[Step]()
        member[:, terms] = rule.run(rule.scorer(problems), None if moves is None else steps)
        if moves is not None:
            moves += [int(terms[t]) for step in steps for t in step.terms[0] if t >= 0]
        return member

    def without_shapes(self) -> Self:
        """The first stage alone, for a sample that has only the user's terms."""
        return replace(self, scope=self.straight.scope, bends=False)

    def has_shapes(self, member: Bools) -> Bools:
        return np.asarray(member[..., len(self.straight.scope) :].any(axis=-1))

    def _if_shaped(
        self, bent: Bools, lines: Bools, made: list[int], moves: list[int] | None
    ) -> Bools:
        """The moves `made` from the straight lines stand only if they end with some shape."""
        if moves is not None and self.has_shapes(bent[0]):
            moves += made
        return np.where(self.has_shapes(bent)[:, None], bent, lines)

    def _by_likelihood(self, problems: GlmProblems, moves: list[int] | None) -> Bools:
        lines = self.scope.members(self.start)[None]
        if not self.is_hasty:
            lines = self.lines(_about(problems, self._fitted(problems, lines)))
        lines = self.lines(_about(problems, self._fitted(problems, lines)), moves)
        if not self.bends:
            return lines
        each = (slice(at, at + 1) for at in range(len(problems)))
        return np.vstack([self._bent(problems.take(one), lines[one], moves) for one in each])

    def _fitted(self, problems: GlmProblems, members: Bools) -> BatchFits:
        return fit_columns(problems, members.repeat(self._widths, axis=1))

    def _bent(self, problem: GlmProblems, lines: Bools, moves: list[int] | None) -> Bools:
        """A search of the linearised problem stands only if its refit has a lower score.

        After one that does not, each linearisation makes one move. No shape may bring separation.
        """
        member, fit, made, most = lines, self._fitted(problem, lines), list[int](), None
        working = _about(problem, fit)
        for _ in range(_MOST_LINEARISATIONS):
            tried: list[int] = []
            other = self._descend(working, member, tried, most)
            if not tried:
                break
            refit = self._fitted(problem, other)
            gain = (fit.deviance - refit.deviance) / overdispersion(problem, fit)
            if gain > (other * 1.0 - member) @ self.penalties and refit.separated <= fit.separated:
                member, fit, made = other, refit, made + tried
                if self.is_hasty and most is None:
                    break
                working = _about(problem, fit)
            elif most is None:
                most = 1
            else:
                break
        return self._if_shaped(member, lines, made, moves)

    def holding(self, problems: Problems, members: Bools) -> LeastSquaresScorer:
        """A scorer with these models. The blocks of splines alone do not repay compiled code."""
        is_plain = not suits_dense(self.straight.scope.starts)
        make = LeastSquaresScorer if is_plain else least_squares_scorer
        scorer = make(problems, self.scope.starts)
        scorer.toggle(members)
        return scorer

    def _descend(
        self, problems: Problems, first: Bools, moves: list[int], most: int | None = None
    ) -> Bools:
        """From the `first` models, move until nothing gains, or the `most` times."""
        scorer = self.holding(problems, first)
        final, running = scorer.member.copy(), np.arange(len(problems))
        # Every move lowers the score, so only rounding could use up these steps.
        for _ in range(most or 4 * len(self.scope)):
            toggled = self._best_move(scorer)
            if not len(going := np.flatnonzero(toggled.any(axis=1))):
                break
            if len(going) < len(running):
                scorer.retain(going)
            running, toggled = running[going], toggled[going]
            for terms in (toggled & scorer.member, toggled & ~scorer.member):
                if terms.any():
                    scorer.toggle(terms)
                    moves += np.flatnonzero(terms[0]).tolist()
            final[running] = scorer.member
        return final

    @cached_property
    def _first_stage(self) -> tuple[Ints, Stepwise]:
        """The user's terms with any shapes that are in from the start, and the rule for them."""
        terms = np.union1d(np.arange(len(self.straight.scope)), self.start).astype(np.intp)
        keep, start = (
            tuple(terms.searchsorted(some).tolist()) for some in (self.scope.keep, self.start)
        )
        starts = np.append(0, self._widths[terms].cumsum())
        scope = replace(self.straight.scope, starts=starts, keep=keep)
        return terms, replace(self.straight, scope=scope, start=start, lookahead=self.lookahead)

    @cached_property
    def _widths(self) -> Ints:
        return np.diff(self.scope.starts)

    @cached_property
    def _own_rules(self) -> Scope:
        """The kept terms, and the hierarchy among the user's own."""
        return replace(self.scope, needs=self.straight.scope.needs, max_terms=None)

    def _best_move(self, scorer: LeastSquaresScorer) -> Bools:
        """The terms that each problem would enter or remove together, if any."""
        member, problem = scorer.member, np.arange(len(scorer.n))
        may_enter, may_leave = self._own_rules.legal(member).swapaxes(0, 1)
        in_product = self._in_product(member)
        may_toggle = may_enter | (may_leave & ~in_product)
        may_toggle[:, self.pieces[self.pieces >= 0]] = False
        product, one, other = self.products.T
        present = self.present(member)
        may_toggle[:, product] &= member[:, product] | (present[:, one] & present[:, other])
        gains = np.where(may_toggle, self._term_gains(scorer, may_toggle), -np.inf)
        toggled = np.zeros((len(member), member.shape[1] + 1), dtype=bool)
        toggled[problem, gains.argmax(axis=1)] = (best := gains.max(axis=1)) > _IMPROVEMENT
        if len(self.pieces):
            changed = (member[:, self.pieces] & (self.pieces >= 0))[:, :, None] ^ FORMS
            is_fixed = (member & ~may_leave)[:, self.pieces][:, :, None]
            gains = np.where(
                (changed & is_fixed & (self.pieces >= 0)[:, None]).any(axis=3),
                -np.inf,
                self._form_gains(scorer, changed),
            )
            gains[..., 0][in_product[:, self.pieces[:, 0]]] = -np.inf
            gains[:, self.wild, PARABOLA] = -np.inf
            flat = gains.reshape(len(member), -1)
            wins = np.flatnonzero(flat.max(axis=1) > np.maximum(best, _IMPROVEMENT))
            number, form = np.divmod(flat[wins].argmax(axis=1), len(FORMS))
            toggled[wins] = False
            toggled[wins[:, None], self.pieces[number]] = changed[wins, number, form]
        return toggled[:, :-1]

    def present(self, member: Bools) -> Bools:
        """Whether each of the user's terms is in the model, in any form."""
        present = member.copy()
        present[:, self.pieces[:, 0]] = (member[:, self.pieces] & (self.pieces >= 0)).any(axis=2)
        return present

    def _in_product(self, member: Bools) -> Bools:
        found = np.zeros(member.shape, dtype=bool)
        problem, product = np.nonzero(member[:, self.products[:, 0]])
        found[problem[:, None], self.products[product, 1:]] = True
        return found

    def _term_gains(self, scorer: LeastSquaresScorer, wanted: Bools) -> Floats:
        """Of entering or removing each term alone. A product must not be aliased even in part."""
        drop, df = scorer.moves(wanted[:, None])
        df = np.isfinite(drop).astype(np.intp) if df is None else df
        least = np.where(np.arange(len(self.scope)) < len(self.straight.scope), 1, self._widths)
        drop, sign = np.where(scorer.member | (df >= least), drop, -np.inf), 1 - 2 * scorer.member
        return self._gains(scorer, drop, sign * df, sign * self.penalties, sign)

    def _form_gains(self, scorer: LeastSquaresScorer, changed: Bools) -> Floats:
        """Of giving each number each form. `changed` is problem × number × form × piece."""
        matrix = scorer.matrix
        drop, df = form_drops(matrix, self.pieces, self.scope.starts, matrix.problems.floor)
        signs = changed * (2.0 * FORMS - 1)
        penalty = np.vecdot(signs, self.penalties[self.pieces][:, None])
        flat = (part.reshape(len(drop), -1) for part in (drop, df, penalty, signs.sum(axis=3)))
        return self._gains(scorer, *flat).reshape(drop.shape)

    def _gains(
        self, scorer: LeastSquaresScorer, drop: Floats, df: Ints, penalty: Floats, terms: Floats
    ) -> Floats:
        """How far moves lower the score, given their changes in loss, rank, penalty and size.

        Where the variance is estimated, penalties grow as the residual df run out, as in AICc.
        """
        n, loss, member = scorer.n[:, None], scorer.loss[:, None], scorer.member
        left = n - scorer.rank[:, None] - 1
        fits = (left - df > 0) | (df < 0)
        if (most := self.scope.max_terms) is not None:
            fits &= (member.sum(axis=1, keepdims=True) + terms <= most) | (terms < 0)
        if (known := scorer.matrix.problems.dispersion) is not None:
            return np.where(fits, drop / known - penalty, -np.inf)
        held = (member @ self.penalties)[:, None]
        penalty = (held + penalty) / np.maximum(left - df, 0.5) - held / np.maximum(left, 0.5)
        after = np.maximum(loss - drop, scorer.resolution)
        return np.where(fits, n * (np.log(loss) - np.log(after) - penalty), -np.inf)


def _about(problems: GlmProblems, fits: BatchFits) -> Problems:
    """Responses that vary more than their family says must not pass that off as shapes."""
    return linearised(problems, finite_predictors(problems, fits), overdispersion(problems, fits))
