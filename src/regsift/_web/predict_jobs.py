"""Predicting from the model on screen: at one setting, at the best, and for a file of new rows."""

from __future__ import annotations

import pickle
from collections.abc import Iterator

from regsift._api.optimize import optimize
from regsift._io.dataset import Dataset
from regsift._io.load import load
from regsift._io.source import Source
from regsift._model.blocks import blocks_in
from regsift._model.prediction import Prediction
from regsift._model.scoring import predicted_csv
from regsift._report.document import Figure
from regsift._web import limits
from regsift._web.analyze_jobs import loading, python_for, study_of
from regsift._web.choices import CONTROLS
from regsift._web.exchange import checked, shown
from regsift._web.inputs import Model
from regsift._web.live_figure import panels_html
from regsift._web.profile import Profile
from regsift._web.protocol import Job, Message
from regsift._web.read_jobs import is_saved_model, require_modest, saved_model
from regsift.errors import DataError, OptionError


def profile(job: Job) -> Iterator[Message]:
    """`values` has one for each variable, in order. A block with None is averaged over."""
    model: Model = pickle.loads(job.snapshot)
    values, blocks = job.request.get("values"), blocks_in(model.predictor)
    if not isinstance(values, list) or len(values) != len(model.variables):
        raise OptionError("Give a value for each variable of the model.")
    setting = {
        variable.name: float(variable.given([value])[0])
        for variable, value in zip(model.variables, values, strict=True)
        if value is not None or variable.name not in blocks
    }
    found = Profile(model, setting)
    panels = found.panels()
    plots = panels_html(Figure("profile", "", lambda: list(panels.values())))
    yield {
        "figures": found.figures(),
        "warning": found.warning(),
        "plots": list(zip(panels, plots, strict=True)),
    }


def best_setting(job: Job) -> Iterator[Message]:
    """Each of the `limits` is a low and a high, of which either may be None; or else levels."""
    options = checked(job.request.get("options"), {"goal": str | int | float, "limits": dict})
    if is_saved_model(job):
        result, start, name = optimize(saved_model(job), **options), loading(job), "model"
    else:
        study = study_of(job)
        result, start, name = optimize(study, **options), study.call, "study"
    arguments = ", ".join([name, *(f"{key}={value!r}" for key, value in options.items())])
    call = python_for(job, start, f"rs.optimize({arguments})")
    yield shown(result, call, CONTROLS) | {"setting": list(result.setting.items())}


def new_rows(job: Job) -> Iterator[Message]:
    """The upload is the new file. Its CSV has its own columns beside the predictions."""
    assert job.upload is not None
    predictor = pickle.loads(job.snapshot).predictor
    source = Source(job.upload.content, name=job.upload.name)
    require_modest(source)
    rows = load(source, predictor.wanted, predictor.reading)
    assert isinstance(rows, Dataset)
    if rows.n_rows > limits.NEW_ROWS:
        raise DataError(
            f"This page predicts up to {limits.NEW_ROWS:,} rows. For more, download the model as "
            "JSON, and see 'regsift predict --help'."
        )
    result = Prediction(predictor, rows)
    files = {"csv": predicted_csv(predictor, source, result.level)}
    yield shown(result, "", CONTROLS, files=files)
