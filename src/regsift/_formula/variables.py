"""The values of a formula's variables in a dataset, and which rows have them all."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import reduce
from typing import Any

import numpy as np

from regsift._arrays import Bools, Floats
from regsift._formula.syntax import Call, Expression, Quoted, columns_in, spell
from regsift._formula.transforms.registry import TRANSFORMS
from regsift._formula.transforms.transform import Learnt
from regsift._io.cells.marks import key_of
from regsift._io.dataset import Dataset, Factor, Values
from regsift._wording import count, listing, number, option
from regsift.errors import DataError, FormulaError

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": lambda *values: reduce(np.add, values),
    "*": lambda *values: reduce(np.multiply, values),
    "-": np.negative,
    "/": np.divide,
    "^": np.power,
    "(": np.asarray,
}


def evaluate(variable: Expression, dataset: Dataset, learnt: Learnt) -> Values:
    """A single variable's value in every row."""
    return evaluate_all([variable], dataset, learnt)[variable]


def evaluate_all(
    variables: Iterable[Expression], dataset: Dataset, learnt: Learnt
) -> dict[Expression, Values]:
    """As `evaluate`. The columns of a basis are worked out together."""
    bases: dict[Call, dict[str, Floats]] = {}
    return {variable: _values(variable, dataset, learnt, bases) for variable in variables}


def _values(
    variable: Expression, dataset: Dataset, learnt: Learnt, bases: dict[Call, dict[str, Floats]]
) -> Values:
    """As a closure this would refer to itself, and so keep every streamed batch alive."""
    match variable:
        case str():
            return dataset.column(variable)
        case Call("factor", (column, *_)):
            return as_factor(_values(column, dataset, learnt, bases))
        case Call("[", (Call() as call, Quoted(name))):
            if call not in bases:
                names = TRANSFORMS[call.function].column_names(call)
                bases[call] = dict(zip(names, _computed(call, dataset, learnt), strict=True))
            return bases[call][name]
    return arithmetic(variable, dataset, learnt)


def arithmetic(expression: Expression, dataset: Dataset, learnt: Learnt) -> Floats:
    """The value in every row of an expression that must be a number."""
    return np.broadcast_to(_computed(expression, dataset, learnt), dataset.n_rows)


@np.errstate(all="ignore")
def _computed(expression: Expression, dataset: Dataset, learnt: Learnt) -> Any:
    if not isinstance(expression, Call):
        return numbers(expression, dataset) if isinstance(expression, str) else expression
    function, arguments = expression
    if function in _OPERATORS:
        return _OPERATORS[function](*(_computed(part, dataset, learnt) for part in arguments))
    x = arithmetic(arguments[0], dataset, learnt)
    return TRANSFORMS[function].apply(expression, x, learnt.get(expression, {}))


def untransform(response: Expression, values: Floats, learnt: Learnt) -> Floats | None:
    """Values of a transformed response, such as log(y + 1), as values of its one column.

    None if the transform cannot be undone. Powers are undone for a positive column.
    """
    if not isinstance(response, Call):
        return values
    function, arguments = response
    inner = [part for part in arguments if columns_in(part)]
    if len(inner) != 1 or function == "factor":
        return None
    if function in TRANSFORMS:
        undone = TRANSFORMS[function].invert(response, values, learnt.get(response, {}))
    else:
        constants = [arithmetic(p, Dataset({}, 1), learnt)[0] for p in arguments if p not in inner]
        undone = _solved(function, values, constants, leads=inner[0] is arguments[0])
    return None if undone is None else untransform(inner[0], undone, learnt)


def _solved(operator: str, values: Floats, constants: list[float], *, leads: bool) -> Any:
    """The one unknown operand, which either `leads` the constants or follows them."""
    if operator == "+":
        return values - np.sum(constants)
    if operator == "*":
        return values / np.prod(constants)
    if operator == "/":
        return values * constants[0] if leads else constants[0] / values
    if operator == "^":
        positive = np.maximum(values, 0)
        return positive ** (1 / constants[0]) if leads else np.log(positive) / np.log(constants[0])
    # A minus sign and brackets undo themselves.
    return _OPERATORS[operator](values)


def numbers(name: str, dataset: Dataset) -> Floats:
    """A column that must be numeric, as floats. True counts as 1."""
    values = dataset.column(name)
    if not isinstance(values, Factor):
        return values.astype(float, copy=False)
    if {"False", "True"}.issuperset(values.levels):
        return np.array([*(level == "True" for level in values.levels), np.nan])[values.codes]
    raise FormulaError(
        f"'{name}' is used as a number, but it holds text: {listing(values.levels, most=4)}."
        + codes_hint(dataset.name)
    )


def codes_hint(file: str) -> str:
    """For text where numbers are wanted, in a file whose text may be only value labels."""
    if not file.lower().endswith((".sav", ".zsav", ".por", ".dta")):
        return ""
    return f" {option('keep_codes', True)} reads the numbers behind value labels."


def as_factor(values: Values) -> Factor:
    """Each distinct number as a level, in rising order."""
    if isinstance(values, Factor):
        return values
    present = ~missing(values)
    distinct, inverse = np.unique(values[present], return_inverse=True)
    codes = np.full(len(values), -1, dtype=np.int32)
    codes[present] = inverse
    return Factor(codes, tuple(spell(float(value) + 0.0) for value in distinct))


def matched(factor: Factor, known: tuple[str, ...], *, verbatim: bool = False) -> Factor:
    """The factor with the `known` levels first.

    Unless `verbatim`, another spelling counts if it can mean only one: basel, or 1 for 01.
    """
    exact = {level: code for code, level in enumerate(known)}
    alike: dict[float | str, list[int]] = {}
    for code, level in enumerate(() if verbatim else known):
        alike.setdefault(key_of(level), []).append(code)
    levels, recoded = list(known), []
    for level in factor.levels:
        codes = [exact[level]] if level in exact else alike.get(key_of(level), [])
        recoded.append(codes[0] if len(codes) == 1 else len(levels))
        levels += [level] * (len(codes) != 1)
    return Factor(np.array([*recoded, -1])[factor.codes], tuple(levels))


def in_order(found: Collection[str], column: Values) -> tuple[str, ...]:
    """Levels that were met batch by batch, as they would stand in memory.

    `column` need have no rows. If it is a factor, it gives the order; numbers go by value.
    """
    from regsift._io.cells.levels import sorted_levels

    wanted = set(found)
    known = tuple(level for level in getattr(column, "levels", ()) if level in wanted)
    return known if len(known) == len(wanted) else sorted_levels(list(found))


def missing(values: Values) -> Bools:
    """Where a column has no value."""
    return values.codes < 0 if isinstance(values, Factor) else np.isnan(values)


def require_finite(variable: Expression, values: Values, used: Bools, dataset: Dataset) -> None:
    """Refuse an infinite value, or one that a transform is not defined for, in the rows used."""
    bad = used & (missing(values) if isinstance(values, Factor) else ~np.isfinite(values))
    if not bad.any():
        return
    row, rows = int(bad.argmax()), count(int(bad.sum()), "row")
    rows = rows if dataset.cells is None else f"at least {rows}"
    if isinstance(variable, str):
        raise DataError(
            f"'{variable}' is infinite on {dataset.place(row)} ({rows} in all). "
            "Correct the value, or make it missing."
        )
    names = dict.fromkeys(columns_in(variable))
    inputs = listing(f"{name} is {number(numbers(name, dataset)[row])}" for name in names)
    raise DataError(
        f"{spell(variable)} has no finite value on {dataset.place(row)}, where {inputs} "
        f"({rows} in all). Use a transform that suits these values, or leave those rows out."
    )


def interval_about(fit: Floats, one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Untransformed limits in order. Across the pole of 1/y, the fit's side is unbounded."""
    low, high = np.minimum(one, other), np.maximum(one, other)
    above, below = fit > high, fit < low
    return np.select([above, below], [high, -np.inf], low), np.select(
        [above, below], [np.inf, low], high
    )
