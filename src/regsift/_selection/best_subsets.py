"""The result of a best-subsets search."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from regsift._arrays import Floats
from regsift._model.fit import Fit
from regsift._model.fitting import fit_terms
from regsift._model.goodness import Goodness
from regsift._model.linear import LinearFit
from regsift._options import require_whole
from regsift._report.document import Block, Column, Figure, Finding, Table, stacked
from regsift._report.marks import Grid, Line, Mark, Panel, Points
from regsift._result import table
from regsift._sample.sample import Sample
from regsift._search.registry import plain_rule
from regsift._search.subsets.procedure import BestSubset
from regsift._selection.losses import loss_of
from regsift._selection.selection import Selection
from regsift._wording import listing, number, option

# Predicted R² takes a pass over the rows for each model, so it is given up to this much work.
_PRESS_WORK = 3e9
_MOST_NAMED, _MOST_MARKED, _MOST_PLOTTED = 8, 30, 60


class SubsetSelection(Selection):
    """The result of `best_subsets`. `proved` is False if time ran out first."""

    kind = "best_subsets"
    fields = ("models", "proved", "criterion", *Selection.fields)
    procedure: BestSubset

    def __init__(
        self,
        sample: Sample,
        procedure: BestSubset,
        nbest: int = 1,
        level: float = 0.95,
        *,
        each_size: bool = True,
    ) -> None:
        self._losses = loss_of(sample, procedure)
        found = procedure.search(self._losses.problems, nbest, each_size=each_size)
        self._found, self._each_size = found, each_size
        self.proved, self.is_final = found.proved, found.choice_is_proved
        self.criterion, self._label = procedure.criterion, procedure.label(procedure.criterion)
        super().__init__(
            sample, procedure, np.flatnonzero(found.members[found.choice]).tolist(), level
        )

    @property
    def method(self) -> str:
        return super().method + " Time ran out, so it is the best that was found." * (
            not self.is_final
        )

    @cached_property
    def _listed(self) -> list[int]:
        """The models in the table: the empty one only where it is the choice."""
        found = self._found
        return [at for at, member in enumerate(found.members) if member.any() or at == found.choice]

    @table
    def models(self) -> Table:
        """The best models, and how well each fits."""
        found, listed, summary = self._found, self._listed, self.sample.summary
        terms = [np.flatnonzero(member).tolist() for member in found.members[listed]]
        goodness = self._losses.goodness_of(found.loss[listed], found.rank[listed])
        keys = ("deviance", "r2", "adj_r2", "cp", "aic", "aicc", "bic", "sigma", "rss")
        figures = goodness.figures(*keys)
        if isinstance(goodness, Goodness):
            figures.insert(2, Column("pred_r2", "Pred. R²", self._predicted(terms), "fraction"))
        hidden = {"aic", "aicc", "rss"} - {self.criterion}
        gap = 1 - np.minimum(found.bounds[listed] / np.maximum(found.values[listed], 1e-300), 1)
        return Table(
            "The best models of each size" if self._each_size else "The best models",
            [
                Column("model", "Model", range(1, len(listed) + 1), "integer"),
                Column("size", "Size", [len(model) for model in terms], "integer"),
                Column("chosen", "Chosen", [at == found.choice for at in listed], "flag"),
                *(c._replace(detail=c.key in hidden or all(np.isnan(c.values))) for c in figures),
                Column("gap", "Gap", gap * (not self.proved), "percent", detail=self.proved),
                Column("df", "df", found.rank[listed] - summary.intercept, "integer", detail=True),
                Column("terms", "Terms", [self.term_names(model) for model in terms], "text"),
            ],
            note=""
            if self.proved
            else f"Gap: how much lower the {self._losses.name} of an unseen model may be.",
        )

    def listed(self, model: int) -> Fit:
        """The fit of the model that has this number in `models`. Its figures ignore selection.

        Example:
            >>> list(rs.best_subsets("examples/stores.csv", "Sales").listed(1).coef)
            ['Intercept', 'Size']
        """
        require_whole(1, len(self._listed), model=model)
        if (at := self._listed[model - 1]) == self._found.choice:
            return self.fit
        terms = np.flatnonzero(self._found.members[at]).tolist()
        return fit_terms(self.sample, terms, self.fit.options._replace(allowance=None))

    @table
    def model_coefficients(self) -> Table:
        """The coefficients of every listed model, with their usual p-values."""
        numbers = range(1, len(self._listed) + 1)
        tables = [self.listed(number).tabulate("coefficients") for number in numbers]
        title = self.fit.heading("Coefficients of each model")
        return stacked(title, Column("model", "Model", numbers, "integer"), tables)

    def _predicted(self, models: list[list[int]]) -> Floats:
        columns, design = self.sample.columns, self.sample.design
        widths = np.array([len(design.columns_of(model)) for model in models])
        if columns is None or len(columns) * np.sum((widths + 10.0) ** 2) > _PRESS_WORK:
            return np.full(len(models), np.nan)
        fits = (fit_terms(self.sample, model) for model in models)
        return np.array([fit.pred_r2 if isinstance(fit, LinearFit) else np.nan for fit in fits])

    def search_findings(self) -> list[Finding]:
        return [*self._time_findings(), *self._stepwise_findings()]

    def _time_findings(self) -> list[Finding]:
        if self.proved:
            return []
        found, label = self._found, self._label
        remedy = f"Raise {option('time_limit')}, or set {option('max_size')} to search fewer sizes."
        stopped = f"The search stopped at its time limit of {self.procedure.time_limit:g} s"
        if self.is_final:
            meaning = (
                f"The model with the best {label} is proved all the same. See each size's gap."
            )
            return [Finding("note", f"{stopped}, so some sizes are not proved.", meaning, remedy)]
        gap = 1 - found.choice_bound / found.values.min()
        meaning = (
            f"A model not yet seen may have a better {label}, by as much as a "
            f"{self._losses.name} {gap:.1%} lower would give."
        )
        return [
            Finding("caution", f"{stopped}, so this model is not proved best.", meaning, remedy)
        ]

    def _stepwise_findings(self) -> list[Finding]:
        """What the default stepwise rule would have cost."""
        scope, found, summary = self.procedure.scope, self._found, self.sample.summary
        if summary.is_saturated and scope.max_terms is None:
            return []
        rule = plain_rule(self.procedure)
        scorer = rule.scorer(self._losses.problems)
        terms = np.flatnonzero(rule.run(scorer)).tolist()
        if tuple(terms) == self.chosen or not self.fit.dispersion:
            return []
        loss = np.append(scorer.loss, found.loss[found.choice])
        both = self._losses.goodness_of(loss, np.append(scorer.rank, found.rank[found.choice]))
        (theirs, ours), r2 = getattr(both, self.criterion), both.r2[0]
        changes = [
            f"{verb} {listing(self.term_names(sorted(differing)))}"
            for verb, differing in [
                ("adds", {*terms} - {*self.chosen}),
                ("lacks", {*self.chosen} - {*terms}),
            ]
            if differing
        ]
        meaning = f"Its {self._label} is {number(theirs, 5)}, against {number(ours, 5)}."
        peers = found.members.sum(axis=1) == len(terms)
        best = self._losses.goodness_of(found.loss[peers], found.rank[peers]).r2.max(initial=0)
        if best > r2 + 5e-4:
            meaning += f" Its R² is {r2:.3f}, where the best of that size has {best:.3f}."
        seen = f"Stepwise, by its default rule, ends on another model: it {listing(changes)}."
        return [Finding("note", seen, meaning)]

    def search_blocks(self) -> list[Block]:
        models = self.tabulate("models")
        caption = "The dot marks the chosen model."
        return [
            self._marked(models),
            Figure("criterion", f"{self._label} by size", self._by_size, caption),
            Figure("terms", "The terms in each model", self._grid),
        ]

    def _marked(self, models: Table) -> Table:
        """As Minitab shows it, with a column for each term."""
        members = self._found.members[self._listed]
        if members.shape[1] > _MOST_MARKED:
            return models
        names, note = self.sample.design.term_names, models.note
        labels = names
        if len(names) > _MOST_NAMED:
            labels = [str(at) for at in range(1, len(names) + 1)]
            note = ", ".join(f"{at}={name}" for at, name in enumerate(names, 1)) + f". {note}"
        marks = [
            Column(f"in_{at}", label, members[:, at], "flag") for at, label in enumerate(labels)
        ]
        columns = [*models.columns[:-1], models.columns[-1]._replace(detail=True), *marks]
        return Table(models.title, columns, note.strip())

    def _by_size(self) -> list[Panel]:
        models = self.tabulate("models")
        size, value = np.array(models["size"]), models[self.criterion]
        first, chosen = np.unique(size, return_index=True)[1], np.array(models["chosen"])
        marks: list[Mark] = [Points(size, value, "muted"), Line(size[first], value[first])]
        marks.append(Points(size[chosen], value[chosen], "alert"))
        return [Panel(marks, "Terms", self._label, x_scale="integer")]

    def _grid(self) -> list[Panel]:
        members = self._found.members[self._listed][:_MOST_PLOTTED]
        used = np.sort(np.argsort(-members.sum(axis=0), kind="stable")[:_MOST_PLOTTED])
        if not members.any():
            return []
        grid = Grid(members[:, used].T.astype(float), signed=False, annotated=False)
        sizes = [str(size) for size in members.sum(axis=1)]
        return [Panel([grid], "Size", rows=self.term_names(used.tolist()), columns=sizes)]
