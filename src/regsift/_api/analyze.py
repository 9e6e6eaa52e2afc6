"""The whole study."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from regsift._analyses.experiment.selection import ExperimentSelection, block_terms
from regsift._api.calls import written
from regsift._api.experiment import (
    can_test_effects,
    designed,
    is_dot,
    require_experiment,
    select_effects,
)
from regsift._api.inputs import MODEL_OPTIONS, respecified, sample_of, takes_model_options
from regsift._api.methods import Method, method_named, refuse_search_options, select
from regsift._api.validate import MAX_REPEATS
from regsift._options import require_whole
from regsift._sample.sample import Sample
from regsift._search.lookahead import is_cheap
from regsift._selection.selection import Selection
from regsift._study.experiment import ExperimentStudy
from regsift._study.view import StudyView
from regsift._wording import option
from regsift.errors import OptionError

_RULES = {"p_enter", "p_remove", "criterion", "max_terms", "preset"}
_FOR_EFFECTS = {"keep", "level"}
# A searched experiment with more runs than this has enough of them to hold some out.
_MOST_RUNS_UNFOLDED = 40


@takes_model_options
def analyze(
    data: Any,
    model: Any = None,
    *,
    method: Method = "stepwise",
    lookahead: bool | None = None,
    shapes: bool = False,
    experiment: bool | None = None,
    repeats: int | None = None,
    new: Any = None,
    seed: int = 0,
    **options: Any,
) -> StudyView:
    """Select, compare methods, explain, validate and diagnose, and write it up as a report.

    `data`, `model` and the options of a model are as in `fit`. Any other
    `options` go to the method: see `stepwise` and `best_subsets`. `data` may also be a selection.

    Args:
        method: How terms are chosen.
        lookahead: Let the stepwise method try pairs of terms where it stalls. The default is to
            do so unless there is a preset, or the terms are too many or too wide.
        shapes: Also try a curve for each number, and interactions among the chosen terms.
        experiment: Whether the rows are the runs of a designed experiment. The default is to judge
            that from the settings of the factors.
        repeats: Bootstrap resamples, and runs on noise. The default is 1000, or fewer if slow.
        new: New rows with their responses, to confirm the model on.
        seed: Another seed gives other folds and resamples.

    Example:
        >>> study = rs.analyze("examples/stores.csv", "Sales")
        >>> study.solid
        ('Advertising', 'Retention', 'Promotion')
    """
    require_whole(20, MAX_REPEATS, repeats=repeats)
    require_whole(0, seed=seed)
    method = method_named(method)
    of_model = {name: options.pop(name) for name in MODEL_OPTIONS if name in options}
    if isinstance(data, Selection):
        own = {"shapes": shapes or None, "lookahead": lookahead or None, "experiment": experiment}
        refuse_search_options(options | own, method)
        selection, shown = data, of_model
        sample = respecified(data.sample, model, of_model)
    else:
        if shapes and method != "stepwise":
            raise OptionError(f"{option('shapes', True)} needs {option('method', 'stepwise')}.")
        sample = sample_of(data, model, of_model)
        sample = sample if experiment is None else replace(sample, is_designed=experiment)
        is_searched = (
            method != "stepwise" or lookahead is not None or bool(options.keys() - _FOR_EFFECTS)
        )
        sample = designed(data, model, sample, of_model, is_searched=is_searched)
        if experiment:
            require_experiment(sample)
        # The terms that a design can estimate are its shapes.
        if shapes and not (sample.experiment and is_dot(model, sample)):
            options, is_searched = options | {"shapes": True}, True
        if can_test_effects(sample) and not is_searched:
            selection, named = select_effects(sample, seed, **options), {}
        else:
            selection = _search(sample, method, options, lookahead=lookahead)
            named = {"method": method, "lookahead": lookahead}
        sample, shown = selection.sample, {**named, "experiment": experiment, **options, **of_model}
    selection = selection.rerun_with(sample, seed)
    given = written(data, [model], shown | {"repeats": repeats, "new": new, "seed": seed})
    call = f"import regsift as rs\n\nstudy = rs.analyze({given})"
    is_small = sample.audit.used <= _MOST_RUNS_UNFOLDED and sample.columns is not None
    if isinstance(selection, ExperimentSelection) or (is_small and sample.experiment):
        return ExperimentStudy(selection, call, repeats=repeats, new=new, seed=seed)
    return StudyView(selection, call, repeats=repeats, new=new, seed=seed)


def _search(
    sample: Sample, method: str, options: dict[str, Any], *, lookahead: bool | None
) -> Selection:
    """A threshold that it sets is added to `options`, so that the report's call shows it."""
    takes_steps = method in ("stepwise", "forward", "backward") and "shapes" not in options
    if sample.summary.is_saturated and takes_steps and not _RULES & options.keys():
        # The usual threshold would fit the response exactly. This one lets in noise rarely.
        options["p_enter"] = float(f"{min(0.5 / len(sample.design.terms), 0.15):.1g}")
    if lookahead is None:
        enters = method == "stepwise" and options.get("direction") != "backward"
        lookahead = enters and not options.get("preset") and is_cheap(sample)
    more: dict[str, Any] = {"lookahead": True} if lookahead else {}
    if sample.experiment and (blocks := block_terms(sample)):
        kept = [*blocks, *sample.design.find(options.get("keep"), "keep")]
        more["keep"] = [sample.design.term_names[term] for term in kept]
    return select(sample, None, method, options | more)
