"""The variables of a model that predicts, each with the values that its control offers."""

from __future__ import annotations

import math
import pickle
from typing import NamedTuple

import numpy as np

from regsift._analyses.effects.averages import Averages
from regsift._analyses.effects.variables import Variable, levels_in, names_in, variables_of
from regsift._formula.design import Level
from regsift._formula.syntax import Call, columns_in, spell
from regsift._formula.variables import untransform
from regsift._model.blocks import blocks_in
from regsift._model.fit import Fit
from regsift._model.predictor import Predictor
from regsift._model.ranges import MOST_ROUNDED, numbers_in
from regsift._model.saved import SavedModel
from regsift._web.protocol import Message
from regsift.errors import RegsiftError

_STEPS = 100
_SDS = 2
"""Where a saved model lacks its ranges, sliders go this far to either side of the mean."""


class Model(NamedTuple):
    """What the server keeps, so that any worker can predict at once from the model on screen.

    The data may go beyond each range by `slack`, as a share of it.
    """

    predictor: Predictor
    variables: list[Variable]
    has_ranges: bool
    slack: float


def offered(source: Fit | SavedModel) -> Message:
    """The model to be kept and its controls, or else why it cannot predict."""
    try:
        model = model_of(source)
    except RegsiftError as error:
        return {"unable": str(error)}
    blocks, of_terms = blocks_in(model.predictor), names_in(model.predictor.design)
    controls = [
        _control(v) | {"is_block": v.name in blocks, "is_exposure": v.name not in of_terms}
        for v in model.variables
    ]
    return {"predictor": pickle.dumps(model), "inputs": controls, "has_ranges": model.has_ranges}


def model_of(source: Fit | SavedModel) -> Model:
    predictor = source.predictor
    levels = levels_in(predictor.design)
    if isinstance(source, Fit):
        averages = Averages.of(source)
        known, has_ranges = variables_of(averages, levels), averages.has_rows
    else:
        computed, has_ranges = numbers_in(predictor), bool(source.ranges)
        known = _from_moments(predictor)
        for name, (low, high, is_switch) in source.ranges.items():
            mean = known[name].mean if name in known else math.nan
            start = mean if low <= mean <= high else (low + high) / 2
            known[name] = Variable(name, (), start, 0.5 * is_switch, low, high)
        known |= {
            name: Variable(name, own, is_coded=name in computed) for name, own in levels.items()
        }
        has_ranges |= not computed
    # What is left, such as an exposure, has no range and starts at one unit.
    variables = [known.get(name, Variable(name, mean=1.0)) for name in predictor.inputs]
    slack = 0 if isinstance(source, Fit) else MOST_ROUNDED / (1 - 2 * MOST_ROUNDED)
    return Model(predictor, list(map(_two_valued, variables)), has_ranges, slack)


def _two_valued(variable: Variable) -> Variable:
    if variable.levels or not variable.is_binary:
        return variable
    return Variable(variable.name, (spell(variable.low), spell(variable.high)), is_coded=True)


@np.errstate(all="ignore")
def _from_moments(predictor: Predictor) -> dict[str, Variable]:
    """The spread of each number, from the columns' cross-products or from a transform's knots."""
    design, found = predictor.design, {}
    for call, learnt in design.learnt.items():
        ends = learnt.get("knots", learnt.get("limits"))
        if ends is not None and isinstance(name := call.arguments[0], str):
            low, high = float(ends[0]), float(ends[-1])
            found[name] = Variable(name, (), (low + high) / 2, 0.0, low, high)
    sizes = np.linalg.norm(predictor.region, axis=1)
    if not sizes[0]:
        return found
    root = np.linalg.pinv(predictor.region / np.where(sizes, sizes, 1)[:, None]) / sizes
    offsets = root[:, 0] @ root / (root[:, 0] @ root[:, 0])
    sds = np.linalg.norm(root - np.outer(root[:, 0], offsets), axis=0) / np.linalg.norm(root[:, 0])
    for (part, *others), mean, sd in zip(
        design.recipes, (predictor.shift[:-1] + offsets[1:]).tolist(), sds[1:].tolist(), strict=True
    ):
        if others or isinstance(part, Level) or (isinstance(part, Call) and part.function == "["):
            continue
        three = untransform(part, mean + sd * np.array([-_SDS, 0, _SDS]), design.learnt)
        if three is None or not np.isfinite(three).all() or three[0] == three[2]:
            continue
        name, (low, centre, high) = columns_in(part)[0], sorted(three.tolist())
        if part == name and math.isclose(sd**2, mean * (1 - mean), rel_tol=1e-6):
            found[name] = Variable(name, ("0", "1"), is_coded=True)
        elif part == name or name not in found:
            found[name] = Variable(name, (), centre, 0.0, low, high)
    return found


def _step(variable: Variable) -> float:
    """A power of ten, with which a slider has from a hundred to a thousand stops."""
    return 10.0 ** math.floor(math.log10((variable.high - variable.low) / _STEPS))


def _rounded(value: float) -> float:
    return float(f"{value:.14g}")


def start_of(variable: Variable) -> float:
    """The first level, or the stop nearest to the mean."""
    if not variable.low < variable.high:
        return 0 if variable.levels else variable.mean
    return _rounded(round(variable.mean / _step(variable)) * _step(variable))


def _control(variable: Variable) -> Message:
    control = {"name": variable.name, "start": variable.label(start_of(variable))}
    if variable.levels:
        return control | {"levels": variable.levels}
    if not variable.low < variable.high:
        return control
    step = _step(variable)
    low, high = (_rounded(end / step) for end in (variable.low, variable.high))
    ends = {"min": math.ceil(low) * step, "max": math.floor(high) * step}
    return control | {key: _rounded(value) for key, value in (ends | {"step": step}).items()}
