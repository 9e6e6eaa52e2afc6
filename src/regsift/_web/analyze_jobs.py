"""The study of an upload, and what follows from its model."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import regsift
from regsift._analyses.reading import Reading
from regsift._api.analyze import analyze
from regsift._api.calls import keywords, written
from regsift._api.simulate import Scenario, simulate
from regsift._result import Result
from regsift._study.study import Study
from regsift._web.assets import example_like
from regsift._web.buttons import Buttons
from regsift._web.choices import ANALYSES, CONTROLS, Choices, of_model
from regsift._web.exchange import checked, shown
from regsift._web.inputs import offered
from regsift._web.protocol import Job, Message
from regsift._web.read_jobs import saved_model
from regsift.errors import OptionError

# Those that are of the report's model, with the part of the study that each is given.
_OF_THE_MODEL = {
    **dict.fromkeys(("effects", "diagnose", "importance", "surface"), "fit"),
    **dict.fromkeys(("validate", "compare"), "selection"),
}


def report(job: Job) -> Iterator[Message]:
    """Each part as soon as it is known, so that a change shows before the report is drawn."""
    choices = Choices.of(job)
    yield {"terms": list(choices.terms())}
    study = study_of(job)
    yield {
        "selected": study.selected,
        "response": study.response,
        "baseline": _baseline(study),
        "r2_label": study.sample.spec.share_label,
        "n": float(study.n),
        "r2": _figure(study.r2),
        "auc": getattr(study.fit, "auc", None),
    }
    cv_auc = None if math.isnan(study.cv_r2) or not study.validation else study.validation.cv_auc
    yield {"cv_r2": _figure(study.cv_r2), "cv_auc": cv_auc and _figure(cv_auc)}
    buttons, call = Buttons(study.fit, choices.asked), python_for(job, study.call, "study")
    yield shown(study, call, CONTROLS, buttons) | {"offers": buttons.for_event()}
    yield offered(study.fit)


def open_model(job: Job) -> Iterator[Message]:
    """A saved model, in the place of a report."""
    model = saved_model(job)
    yield shown(model, python_for(job, loading(job), "model"), CONTROLS)
    yield offered(model)


def rows_needed(job: Job) -> Iterator[Message]:
    """The rows that another study would need, if the chosen model is the truth."""
    study = study_of(job)
    power = checked({"power": job.request.get("power")}, {"power": float})
    result = simulate(Scenario.from_fit(study.fit, **power))
    scenario = f"rs.Scenario.from_fit({', '.join(['study.fit', *keywords(power)])})"
    call = python_for(job, study.call, f"rs.simulate({scenario})")
    yield shown(result, call, CONTROLS, title="How many rows do I need?")


def another_analysis(job: Job) -> Iterator[Message]:
    """One of the library's other functions, on the report's model or on all of its candidates."""
    if (name := str(job.request.get("analysis"))) not in ANALYSES:
        raise OptionError(f"This page has no analysis '{name}'.")
    study, choices = study_of(job), Choices.of(job)
    own, function = checked(job.request.get("options"), ANALYSES[name]), getattr(regsift, name)
    result: Result
    if name in _OF_THE_MODEL and "models" not in own:
        result = function(getattr(study, part := _OF_THE_MODEL[name]), **own)
        start, given = study.call, ", ".join([f"study.{part}", *keywords(own)])
    else:
        formula, options = choices.arguments()
        models = own.pop("models", [formula])
        own |= of_model(options)
        own |= (
            {"keep": options["keep"]} if "keep" in options and "penalty" in ANALYSES[name] else {}
        )
        result = function(choices.reading, *map(str, models), **own)
        start, given = "import regsift as rs\n", written(choices.reading, models, own)
    call = python_for(job, start, f"rs.{name}({given})")
    yield shown(result, call, CONTROLS, Buttons(study.fit, choices.asked, name))


def study_of(job: Job) -> Study:
    choices = Choices.of(job)
    formula, options = choices.arguments()
    return _study(choices.reading, formula, **options)


@lru_cache(maxsize=2)
def _study(reading: Reading, formula: str, **options: Any) -> Study:
    return analyze(reading, formula, **options)


def _baseline(study: Study) -> str:
    """R² is measured against a model with no terms. Two studies share that if this is the same."""
    sample = study.sample
    roles = {role: value for role, value in sample.roles.items() if role not in ("groups", "time")}
    mean = f"{sample.summary.means[-1]:.9g}"
    return repr((study.fit.family, roles, sample.design.intercept, float(study.n), mean))


def loading(job: Job) -> str:
    """The Python that opens the job's saved model."""
    assert job.upload is not None
    return f"import regsift as rs\n\nmodel = rs.load({written(job.upload.name, [], {})})"


def python_for(job: Job, start: str, result: str) -> str:
    """A program that prints the result. It has an example's whole path, as the user has no copy."""
    assert job.upload is not None
    program = f"{start}\nprint({result})"
    if (path := example_like(job.upload)) is None:
        return program
    return program.replace(f'"{path.name}"', json.dumps(str(path), ensure_ascii=False), 1)


def _figure(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
