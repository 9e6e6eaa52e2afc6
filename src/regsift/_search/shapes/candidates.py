"""Which curves and products a shape search may try, added to the sample as terms.

The response has a say only where there are too many to form. Then shapes go to the strongest main
effects, which are all but independent of the evidence for a shape, and the penalties still count
every term that might have had one. With very many rows, a pilot search makes a short list.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from regsift._arrays import Bools
from regsift._formula.design import Design
from regsift._formula.syntax import Expression, columns_in
from regsift._formula.terms import Term, members
from regsift._linalg.problems import Problems
from regsift._sample.sample import Sample
from regsift._sample.widening import frequency_tables, thinned, widened
from regsift._search.batches import problems_of
from regsift._search.shapes.forms import PIECES
from regsift._search.shapes.guards import FEW_CASES, RowEvidence
from regsift._search.shapes.penalties import inflated, lenient, penalties_of
from regsift._search.shapes.procedure import ShapeSearch
from regsift._search.shapes.terms import curves_of, has_wild_values, in_product, learnt_from
from regsift._search.stepwise import Stepwise

MOST_SQUARED, MOST_CURVED, MOST_CROSSED = 100, 20, 12
"""How many numbers get a square, how many get every curve, and how many terms are crossed."""
PILOT_ROWS = 10_000
_MOST_LEVELS, _MOST_PRODUCT_COLUMNS, _CASES_PER_LEVEL = 6, 6, 10
# Numbers that correlate beyond this may have large slopes that cancel, as in a spectrum.
_NEAR_COPY = 0.995
_MOST_PAIRED = 1_200


class Offer(NamedTuple):
    """A sample with its candidate shapes after the user's own terms, and the search of them."""

    sample: Sample
    search: ShapeSearch


def with_shapes(sample: Sample, rule: Stepwise) -> Offer:
    """The search extends this rule."""
    return guarded(offer_of(sample, rule))


def offer_of(sample: Sample, rule: Stepwise) -> Offer:
    """The candidates, with a search that is not yet `guarded`."""
    if sample.summary.rows is None:
        sample.rows("A search for shapes")
    return (_short_list if sample.audit.used > 2 * PILOT_ROWS else _long_list)(sample, rule)


def guarded(offer: Offer, member: Bools | None = None) -> Offer:
    """Against unequal variance and far rows. `member` is what the search chooses, if known."""
    wide, search = offer
    own, is_small = len(search.straight.scope), wide.summary.n <= FEW_CASES
    inflates = wide.spec.robust != "none"
    if own == len(search.scope) or not (wide.family.is_linear and (inflates or is_small)):
        return offer
    problems, rows = Problems.of(wide.summary), RowEvidence(wide)
    if inflates:
        member = search.select(problems) if member is None else member
        is_shape = np.arange(len(search.scope)) >= own
        factors = rows.inflations(member[0], search.present(member)[0] & ~is_shape)
        penalties = inflated(search.penalties, search.pieces, np.where(is_shape, factors, 1))
        search = replace(search, penalties=penalties)
    if is_small and search.has_shapes(model := search.select(problems)[0]):
        search = replace(search, bends=rows.hold_up(model, search.lines(problems)[0]))
    return Offer(wide, search)


def _long_list(sample: Sample, rule: Stepwise) -> Offer:
    design, alone = sample.design, _main_effects(sample.design)
    numbers = [term for term in alone if design.terms[term][0] not in design.levels]
    if len(numbers) > MOST_SQUARED:
        numbers = _strongest(_Offering(sample, rule, ()).offer(), numbers, MOST_SQUARED)
    offering = _Offering(sample, rule, numbers)
    if len(numbers) > MOST_CURVED:
        offering.add_curves(numbers, ["square"])
        numbers = _strongest(offering.offer(), numbers, MOST_CURVED)
    offering.add_curves(numbers)
    crossed = sorted([*numbers, *(term for term in alone if _has_few_levels(sample, term))])
    if len(crossed) > MOST_CROSSED:
        crossed = _strongest(offering.offer(), crossed, MOST_CROSSED)
    offering.add_products(combinations(crossed, 2))
    return offering.offer()


def _short_list(sample: Sample, rule: Stepwise) -> Offer:
    """Only the shapes that a lenient search of some of the rows has any use for."""
    pilot, search = _long_list(thinned(sample, PILOT_ROWS), rule)
    search = replace(search, penalties=lenient(rule, search.scope, pilot.summary.n))
    member = np.append(search.select(problems_of(pilot))[0], False)
    curved = search.pieces[member[search.pieces[:, 1:]].any(axis=1), 0].tolist()
    pairs = search.products[member[search.products[:, 0]], 1:].tolist()
    used = sorted({*curved, *(term for pair in pairs for term in pair)})
    numbers = [term for term in used if sample.design.terms[term][0] not in sample.design.levels]
    offering = _Offering(sample, rule, numbers)
    offering.add_curves(curved)
    offering.add_products(pairs)
    return offering.offer()


class _Offering:
    """An offer in the making, of shapes in these `numbers` and in factors."""

    def __init__(self, sample: Sample, rule: Stepwise, numbers: Sequence[int]) -> None:
        self._straight, self._wide, self._rule = sample, sample, rule
        self._terms: list[Term] = list(sample.design.terms)
        tables = zip(numbers, frequency_tables(sample, numbers), strict=True)
        self._tables = {self._terms[term][0]: table for term, table in tables}
        self._wild = [t for t in numbers if has_wild_values(self._tables[self._terms[t][0]])]
        self._is_wild = bool(self._wild)
        self._needs_pairs = False
        self._pieces: dict[int, list[int]] = {}
        self._products: list[list[int]] = []

    def add_curves(self, numbers: Sequence[int], wanted: Sequence[str] = PIECES) -> None:
        copies = _has_near_copy(self._straight, numbers)
        # Where a large part is common to near-copies, only their differences may tell anything.
        self._needs_pairs |= bool(copies.any()) and self._straight.summary.width <= _MOST_PAIRED
        for term, is_copy in zip(numbers, copies, strict=True):
            x = self._terms[term][0]
            curves = curves_of(x, self._tables[x], keeps_line=is_copy, is_wild=self._is_wild)
            for piece in filter(wanted.__contains__, curves):
                own = self._pieces.setdefault(term, [term] + [-1] * len(PIECES[1:]))
                if own[at := PIECES.index(piece)] < 0:
                    own[at] = len(self._terms)
                    self._terms.append((curves[piece],))

    def add_products(self, pairs: Iterable[Sequence[int]]) -> None:
        """But for those of too many columns, and those that the user has written."""
        design = self._straight.design
        known = {_columns_of(term) for term in design.terms if len(term) > 1}
        for pair in pairs:
            own = [design.terms[term][0] for term in pair]
            width = math.prod(len(design.columns_of([term])) for term in pair)
            if width <= _MOST_PRODUCT_COLUMNS and _columns_of(own) not in known:
                self._products.append([len(self._terms), *pair])
                self._terms.append(tuple(in_product(v, self._tables.get(v)) for v in own))

    def offer(self) -> Offer:
        rule, summary = self._rule, self._straight.summary
        if new := self._terms[len(self._wide.design.terms) :]:
            learnt = learnt_from(self._tables, new, self._wide.design.learnt)
            self._wide = widened(self._wide, new, learnt)
            if not (wide := self._wide.summary).is_saturated:
                # The forms of one number are nearly dependent, but no model holds them together.
                wide.is_ill_conditioned = summary.is_ill_conditioned
        scope = replace(rule.scope, starts=self._wide.design.starts, needs=self._wide.design.needs)
        pieces = np.array([*self._pieces.values()], dtype=np.intp).reshape(-1, len(PIECES))
        products = np.array(self._products, dtype=np.intp).reshape(-1, 3)
        search = ShapeSearch(
            scope,
            start=rule.start,
            criterion=rule.criterion,
            lookahead=rule.lookahead or self._needs_pairs,
            dispersion=rule.dispersion,
            straight=rule,
            pieces=pieces,
            products=products,
            wild=np.flatnonzero(np.isin(pieces[:, 0], np.setdiff1d(self._wild, rule.scope.keep))),
            penalties=penalties_of(rule, scope, summary.n, pieces, products, self._is_wild),
        )
        return Offer(self._wide, search)


def _columns_of(parts: Iterable[Expression]) -> frozenset[str]:
    return frozenset(name for part in parts for name in columns_in(part))


def _main_effects(design: Design) -> list[int]:
    """The single variables whose columns the user has put in no other main effect."""
    if design.is_plain:
        return list(range(len(design.terms)))
    mains = {at: term[0] for at, term in enumerate(design.terms) if len(term) == 1}
    uses = Counter(name for part in mains.values() for name in set(columns_in(part)))
    return [
        at
        for at, part in mains.items()
        if members(part) == [part] and all(uses[name] == 1 for name in columns_in(part))
    ]


def _has_few_levels(sample: Sample, term: int) -> bool:
    """Whether it is a factor whose every level has cases enough for a slope of its own."""
    design, summary = sample.design, sample.summary
    levels = design.levels.get(design.terms[term][0], ())
    if not 2 <= len(levels) <= _MOST_LEVELS:
        return False
    shares = summary.means[design.columns_of([term])]
    shares = np.append(shares, 1 - shares.sum())[: len(levels)]
    return bool(shares.min() * summary.n >= _CASES_PER_LEVEL)


def _has_near_copy(sample: Sample, numbers: Sequence[int]) -> Bools:
    summary, own = sample.summary, sample.design.columns_of(numbers)
    r = summary.root[:, own].T @ summary.root if summary.is_wide else summary.gram[own]
    return np.sum(np.abs(r[:, :-1]) > _NEAR_COPY, axis=1) > 1


def _strongest(offer: Offer, terms: Sequence[int], most: int) -> list[int]:
    """By what each is worth to the straight model of least squares, in or out of it."""
    problems, search = Problems.of(offer.sample.summary), offer.search
    scorer = search.holding(problems, search.lines(problems))
    worth = np.append(np.abs(np.nan_to_num(scorer.moves()[0][0], neginf=0)), 0)
    worth[search.pieces[:, 0]] += worth[search.pieces[:, 1:]].max(axis=1)
    return sorted(sorted(terms, key=lambda term: -worth[term])[:most])
