"""The procedures that `analyze` compares, and that `method` may name.

A new one is a file beside this, and a line here.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from regsift._search.procedure import Procedure
from regsift._search.screening import Screening
from regsift._search.stepwise import Stepwise
from regsift._search.subsets.procedure import BestSubset

PROCEDURES: dict[str, Callable[[Stepwise], Procedure]] = {
    "screening": lambda rule: Screening(rule.scope, dispersion=rule.dispersion),
    "forward": lambda rule: replace(rule, direction="forward"),
    "backward": lambda rule: replace(rule, direction="backward", start=(*range(len(rule.scope)),)),
    "stepwise": lambda rule: rule,
    "best_subsets": lambda rule: BestSubset(rule.scope, most_work=7e7, dispersion=rule.dispersion),
}
"""Each is made from the plain stepwise rule, which has the scope and any thresholds."""


def plain_rule(procedure: Procedure) -> Stepwise:
    """Stepwise in both directions, with this procedure's scope and any thresholds."""
    scope = procedure.scope
    default = Stepwise(scope, dispersion=procedure.dispersion)
    rule = procedure if isinstance(procedure, Stepwise) else default
    return replace(rule, lookahead=False, start=scope.keep, direction="both")
