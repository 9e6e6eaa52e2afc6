"""The Monte Carlo lab."""

from __future__ import annotations

import inspect
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, overload

import regsift
from regsift._api.inputs import MODEL_OPTIONS
from regsift._lab import scenario
from regsift._lab.catalogue import Catalogue, lesson_named
from regsift._lab.engine import require_size
from regsift._lab.lesson import LessonSimulation
from regsift._lab.populations import Distribution, Empirical, predictors_in
from regsift._lab.power import PowerAnalysis, ScenarioSimulation
from regsift._lab.power_view import ScenarioSimulationView
from regsift._lab.truth import Noise, Truth
from regsift._model.fit import Fit
from regsift._options import one_of, require_between, require_whole
from regsift._selection.selection import Selection
from regsift._signatures import checked
from regsift._wording import listing, option, suggestion
from regsift.errors import OptionError

Select = Literal["stepwise", "best_subsets"]
MAX_SIZES = 50
REPEATS, SEED = 1000, 1


class Scenario:
    """Your own truth, and the analysis to try on it. Give it to `simulate`.

    Args:
        coefficients: The true slopes, by term: "x1", "x1:x2", "I(x1^2)", and any "Intercept".
            A predictor with no effect has a slope of 0.
        correlations: One for all pairs; a mapping such as {("x1", "x2"): 0.8}; or a matrix.
        distribution: The predictors' shape: one for all, or a mapping by name.
        means: Likewise. The default is 0, but a binary predictor is 0 or 1.
        sds: Likewise. The default is 1.
        sigma: The SD of the noise.
        noise: Its shape: normal, heavy (t on 5 df) or skewed (exponential).
        n: The rows in a sample, or several sizes to compare.
        model: The formula to fit, or to select from. The default is the terms of `coefficients`.
        select: The function that chooses terms in each sample.
        options: That function's options, such as {"p_enter": 0.05}.
        level: The confidence level of the intervals, and so 1 less the level of the tests.
        power: The power that counts as enough.

    Example:
        >>> plan = rs.Scenario({"dose": 0.3, "age": 0.3}, correlations=0.6, n=[50, 200])
        >>> rs.simulate(plan).rows_needed["n"].to_list()
        [142, 142]
    """

    @checked
    def __init__(
        self,
        coefficients: Mapping[str, float],
        *,
        correlations: Any = 0.0,
        distribution: Distribution | Mapping[str, Distribution] = "normal",
        means: float | Mapping[str, float] | None = None,
        sds: float | Mapping[str, float] | None = None,
        sigma: float = 1.0,
        noise: Noise = "normal",
        n: int | Sequence[int] = 100,
        model: str | None = None,
        select: Select | None = None,
        options: Mapping[str, Any] | None = None,
        level: float = 0.95,
        power: float = 0.8,
    ) -> None:
        require_between(0, math.inf, ends=False, sigma=sigma)
        require_between(0, 1, ends=False, level=level, power=power)
        real, intercept = scenario.real_terms(coefficients)
        design, candidates = scenario.design_for(list(real), model)
        if intercept and not design.intercept:
            raise OptionError("The truth has an intercept, so give the model one too.")
        names = predictors_in(real)
        population = scenario.population_for(names, correlations, distribution, means, sds)
        slopes, noise = scenario.slopes_for(design, real), one_of("noise", noise, Noise)
        truth = Truth(population, design, slopes, float(sigma), intercept, noise)
        origin = f"The predictors are {listing(dict.fromkeys(population.shapes))}."
        self._analysis = PowerAnalysis(
            truth, candidates, _sizes(n), origin, level=level, power=power
        )
        if select is not None:
            self._analysis = _selecting(self._analysis, select, options or {})
        elif options:
            raise OptionError(f"{option('options')} are for {option('select')}. Give that too.")

    @classmethod
    @checked
    def from_fit(
        cls, fit: Any, *, n: int | Sequence[int] | None = None, power: float = 0.8
    ) -> Scenario:
        """Take a fit as the truth, with predictors drawn from its own rows and normal noise.

        For a selection, the chosen model is the truth, and each sample goes through the same
        selection from the same candidates. `n` is by default the fit's own.

        Example:
            >>> pilot = rs.fit("examples/stores.csv", "Sales ~ Advertising + Promotion")
            >>> rs.simulate(rs.Scenario.from_fit(pilot, n=[20, 40])).scenarios
            ('n = 20', 'n = 40')
        """
        if not isinstance(fit, Fit | Selection):
            raise OptionError(
                "Scenario.from_fit takes the result of fit, stepwise or best_subsets."
            )
        require_between(0, 1, ends=False, power=power)
        model = fit.fit if isinstance(fit, Selection) else fit
        terms = fit.chosen if isinstance(fit, Fit) else range(len(fit.sample.design.terms))
        truth = scenario.truth_of(model, terms)
        origin = "The predictors are normal, with your correlations."
        if isinstance(truth.population, Empirical):
            origin = f"The predictors are drawn at random from {fit.sample.name or 'your rows'}."
        notes = [*fit.notes, _TAKEN_AS_TRUE[model.after_selection]]
        if model.robust or model.options.adjust:
            notes.append("The simulated tests are the usual ones, neither robust nor adjusted.")
        analysis = PowerAnalysis(
            truth, len(terms), _sizes(round(model.n) if n is None else n), origin
        )
        if isinstance(fit, Selection):
            analysis = analysis._replace(procedure=fit.procedure, method=fit.method)
        made = cls.__new__(cls)
        made._analysis = analysis._replace(
            level=model.options.level, power=power, flavour=fit.flavour, notes=notes
        )
        return made

    def __repr__(self) -> str:
        analysis = self._analysis
        sizes = listing(f"{n:,}" for n in analysis.sizes)
        return f"<Scenario of {listing(analysis.truth.names[1:])}; n = {sizes}>"


_TAKEN_AS_TRUE = {
    False: "The fit's slopes are taken as true. They are estimates, so allow a margin of rows.",
    True: "The selected slopes are taken as true. Selection flatters them, so these figures are "
    "optimistic.",
}


def _sizes(n: Any) -> list[int]:
    sizes = list(n) if isinstance(n, Iterable) and not isinstance(n, str) else [n]
    if not 0 < len(sizes) <= MAX_SIZES or None in sizes:
        raise OptionError(f"{option('n')} takes from 1 to {MAX_SIZES} sample sizes.")
    for size in sizes:
        require_whole(3, n=size)
    return sorted(set(map(int, sizes)))


def _selecting(
    analysis: PowerAnalysis, select: Select, options: Mapping[str, Any]
) -> PowerAnalysis:
    """The procedure is the one that the public function builds, here for an example sample."""
    function = getattr(regsift, one_of("select", str(select).replace("-", "_"), Select))
    fixed = {"data", "model", "level", *MODEL_OPTIONS}
    known = [name for name in inspect.signature(function).parameters if name not in fixed]
    if unknown := [str(name) for name in options if name not in known]:
        advice = suggestion(unknown[0], known)
        raise OptionError(f"A simulated {select} has no option '{unknown[0]}'. {advice}")
    require_size(analysis.truth, analysis.sizes[0])
    rows = analysis.truth.example(analysis.sizes[0]).dataset
    selection = function(rows, analysis.truth.design.formula(range(analysis.candidates)), **options)
    return analysis._replace(procedure=selection.procedure, method=selection.method)


@overload
def simulate() -> Catalogue: ...
@overload
def simulate(
    lesson: str, *, repeats: int = ..., seed: int = ..., **settings: Any
) -> LessonSimulation: ...
@overload
def simulate(
    lesson: Scenario, *, repeats: int = ..., seed: int = ..., **settings: Any
) -> ScenarioSimulation: ...
def simulate(
    lesson: str | Scenario | None = None,
    *,
    repeats: int = REPEATS,
    seed: int = SEED,
    **settings: Any,
) -> Catalogue | LessonSimulation | ScenarioSimulation:
    """Draw many samples from a known truth, refit each, and set the results beside theory.

    Args:
        lesson: A lesson's name, or a `Scenario`. With neither, the lessons are listed.
        repeats: How many samples to draw of each scenario.
        seed: The same seed gives the same samples.
        settings: The lesson's own, such as `n`. A `Scenario` takes only `n`.

    Example:
        >>> lab = rs.simulate("collinearity", w=20, n=100, repeats=1000, seed=1)
        >>> lab.scenarios, lab.draws.height
        (('independent', 'collinear'), 2000)
    """
    if lesson is None:
        changed = [*settings, *["repeats"] * (repeats != REPEATS), *["seed"] * (seed != SEED)]
        if changed:
            raise OptionError(
                f"Name a lesson or a Scenario for {listing(map(option, changed))}. With neither, "
                "simulate only lists the lessons."
            )
        return Catalogue()
    if repeats is None or seed is None:
        raise OptionError(f"{option('repeats')} and {option('seed')} take whole numbers, not None.")
    require_whole(1, repeats=repeats)
    require_whole(0, seed=seed)
    if isinstance(lesson, str):
        return LessonSimulation(lesson_named(lesson), settings, int(repeats), int(seed))
    if not isinstance(lesson, Scenario):
        raise OptionError(
            "simulate takes a lesson's name or a Scenario. For a fit, use Scenario.from_fit(fit)."
        )
    analysis = lesson._analysis
    if (n := settings.pop("n", None)) is not None:
        analysis = analysis._replace(sizes=_sizes(n))
    if settings:
        raise OptionError(f"Give {listing(map(option, settings))} to Scenario, not to simulate.")
    return ScenarioSimulationView(analysis, int(repeats), int(seed))
