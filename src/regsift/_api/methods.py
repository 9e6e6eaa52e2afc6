"""Running a selection that is named by its method, as `analyze` and `validate` do."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from regsift._api.best_subsets import best_subsets
from regsift._api.stepwise import stepwise
from regsift._options import one_of, require_between
from regsift._sample.sample import Sample
from regsift._search.batches import problems_of
from regsift._search.options import make_scope, make_stepwise
from regsift._search.registry import PROCEDURES
from regsift._selection.selection import Selection
from regsift._wording import listing, option, suggestion
from regsift.errors import OptionError

if TYPE_CHECKING:
    Method = str
else:
    Method = Literal[tuple(PROCEDURES)]

# The procedures that have a function, with options and tables, of their own.
_FUNCTIONS: dict[str, Callable[..., Selection]] = {
    "stepwise": stepwise,
    "forward": partial(stepwise, direction="forward"),
    "backward": partial(stepwise, direction="backward"),
    "best_subsets": best_subsets,
}


def method_named(method: Any) -> str:
    """A method's name, however its words were joined."""
    return one_of("method", str(method).replace("-", "_").replace(" ", "_"), *PROCEDURES)


def refuse_search_options(given: Mapping[str, Any], method: str) -> None:
    """A fit or selection has been made, so no option of a search can change it."""
    named = [name for name, value in given.items() if value is not None]
    if named := named + ["method"] * (method != "stepwise"):
        raise OptionError(
            "A fit or selection brings its own model and method. Give it alone, or for "
            f"{listing(map(option, named))} give the data again."
        )


def select(data: Any, model: Any, method: str, options: Mapping[str, Any]) -> Selection:
    """Run the method, refusing an option that it does not take."""
    method = method_named(method)
    function = _FUNCTIONS.get(method) or partial(_registered, method)
    known = list(inspect.signature(function).parameters)[2:]
    for name in options.keys() - known:
        advice = suggestion(name, known)
        raise OptionError(f"{option('method', method)} takes no {option(name)}. {advice}")
    return function(data, model, **options)


def _registered(
    method: str,
    sample: Sample,
    model: None,
    *,
    keep: Sequence[str] | None = None,
    hierarchy: bool = True,
    level: float = 0.95,
) -> Selection:
    require_between(0, 1, ends=False, level=level)
    scope = make_scope(sample, sample.design.find(keep, "keep"), hierarchy=hierarchy)
    procedure = PROCEDURES[method](make_stepwise(sample, scope))
    procedure.check(sample)
    chosen = np.flatnonzero(procedure.select(problems_of(sample))[0]).tolist()
    return Selection(sample, procedure, chosen, level)
