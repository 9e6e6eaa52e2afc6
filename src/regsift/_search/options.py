"""From the user's options, and any vendor's preset, to a scope and a stepwise procedure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from regsift._model.comparable import require_comparable
from regsift._sample.sample import Sample
from regsift._search.dispersion import search_dispersion
from regsift._search.scope import Scope, with_parents
from regsift._search.stepwise import Direction, Stepwise
from regsift._stats.criteria import Criterion
from regsift._wording import count, option
from regsift.errors import OptionError

PresetName = Literal["spss", "sas", "minitab", "r"]


class Preset(NamedTuple):
    """Thresholds for both directions (enter, remove), for forward alone and for backward alone."""

    both: tuple[float, float] = (0.15, 0.15)
    forward: float = 0.15
    backward: float = 0.15
    criterion: Literal["p"] | Criterion = "p"
    min_tolerance: float = 0.0
    starts_full: bool = False


PRESETS: dict[PresetName | None, Preset] = {
    None: Preset(),
    "spss": Preset((0.05, 0.10), 0.05, 0.10, min_tolerance=1e-4),
    "sas": Preset((0.15, 0.15), 0.50, 0.10),
    "minitab": Preset((0.15, 0.15), 0.25, 0.10),
    # Given no scope and no direction, R's step starts full and only removes.
    "r": Preset(criterion="aic", starts_full=True),
}
_PROC_LOGISTIC = Preset((0.05, 0.05), 0.05, 0.05)


def make_scope(
    sample: Sample,
    keep: Iterable[int] = (),
    max_terms: int | None = None,
    *,
    hierarchy: bool = True,
) -> Scope:
    """The legal models. Keeping an interaction keeps its parents too."""
    design = sample.design
    needs = design.needs if hierarchy else np.empty((0, 2), dtype=np.intp)
    kept = with_parents(keep, needs)
    require_comparable(design, kept)
    if max_terms is not None and max_terms < len(kept):
        raise OptionError(
            f"At most {count(max_terms, 'term')} may be chosen, but {len(kept):,} must be kept."
        )
    return Scope(design.starts, needs, kept, max_terms)


def make_stepwise(
    sample: Sample,
    scope: Scope,
    *,
    direction: Direction | None = None,
    criterion: Literal["p"] | Criterion | None = None,
    p_enter: float | None = None,
    p_remove: float | None = None,
    start: Sequence[int] | None = None,
    lookahead: bool = False,
    preset: PresetName | None = None,
) -> Stepwise:
    """Options that the user gave come before the preset's."""
    vendor = _PROC_LOGISTIC if preset == "sas" and sample.family.is_yes_no else PRESETS[preset]
    only_removes = vendor.starts_full and start is None and not lookahead
    direction = direction or ("backward" if only_removes else "both")
    has_thresholds = p_enter is not None or p_remove is not None
    criterion = criterion or ("p" if has_thresholds else vendor.criterion)
    if has_thresholds and criterion != "p":
        raise OptionError(
            f"{option('p_enter')} and {option('p_remove')} do not apply with "
            f"{option('criterion', criterion)}. Give either thresholds or a criterion."
        )
    enter, remove = vendor.both if direction == "both" else (vendor.forward, vendor.backward)
    # One threshold given alone takes the other with it, so that terms do not go in and out.
    if p_enter is None:
        p_enter = enter if p_remove is None else min(enter, p_remove)
    if p_remove is None:
        p_remove = max(remove, p_enter) if direction == "both" else remove
    if start is None:
        is_full = direction == "backward" or (vendor.starts_full and direction == "both")
        start = range(len(scope)) if is_full else ()
    first = with_parents([*scope.keep, *start], scope.needs)
    procedure = Stepwise(
        scope, direction, criterion, p_enter, p_remove, first, lookahead, vendor.min_tolerance
    )
    procedure = replace(procedure, by_score_and_wald=vendor is _PROC_LOGISTIC and criterion == "p")
    procedure.check(sample)
    # A preset does as its vendor does, which is to take the family's own variance.
    return procedure if preset else replace(procedure, dispersion=search_dispersion(sample, scope))
