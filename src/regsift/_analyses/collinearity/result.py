"""The figures and tables of `collinearity`, which need only the cross-products."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from regsift._analyses.collinearity import belsley
from regsift._analyses.collinearity.inflation import HIGH, SEVERE, FactorisedModel, Inflation
from regsift._analyses.collinearity.pruning import PruningStep, prune
from regsift._analyses.net_columns import NetColumns
from regsift._arrays import Floats
from regsift._formula.design import INTERCEPT
from regsift._linalg.triangular import TriangularFactor
from regsift._model.coding import Coding, coding_of, is_worth_coding
from regsift._model.comparable import require_comparable
from regsift._model.equations import dependencies
from regsift._model.fitting import fit_terms
from regsift._report.document import Column, Table
from regsift._result import Result, table
from regsift._sample.sample import Sample
from regsift._wording import count, distinct
from regsift.errors import ModelError

_MOST_REFITTED = 2e8


class Collinearity(Result):
    """How far each term of a sample can be told apart from the others."""

    kind = "collinearity"
    fields = (
        "response", "n", "vif", "coded_vif", "inflation", "aliased", "groups", "condition_indices",
        "centred_indices", "max_vif", "pruning", "kept", "pruned_formula",
    )  # fmt: skip

    def __init__(self, sample: Sample, max_vif: float | None = None) -> None:
        self.sample, self.design, self.max_vif = sample, sample.design, max_vif or HIGH
        self.response, self.n, self.pruning_asked = sample.response, sample.n, max_vif is not None
        self.flavour, self.notes = sample.flavour, sample.notes
        require_comparable(sample.design)
        _require_rows(sample)
        # A logistic or count coefficient's variance follows the weights of the last step.
        self._fit = None if sample.family.is_linear else fit_terms(sample)
        self.summary = sample.summary
        if self._fit is not None and self._fit.unbounded.any():
            self.notes = [*self.notes, "The outcome is separated, so these VIFs are unweighted."]
        elif self._fit is not None:
            self.summary = self._fit.summary
        self._everything = range(len(self.design.terms))
        self._model = FactorisedModel.of(
            self.design, self.summary, self._everything, self.summary.full
        )
        self.gross: Inflation = self._model.inflation()

    @cached_property
    def vif(self) -> dict[str, float]:
        """Each term's VIF, or its GVIF if it has several columns."""
        return dict(zip(self.design.term_names, self.gross.gvif.tolist(), strict=True))

    @cached_property
    def coding(self) -> Coding | None:
        """For a quadratic or an experiment, whose VIFs in natural units say only where zero is."""
        columns = np.arange(self.summary.width)
        is_coded = not self.aliased and is_worth_coding(self.sample, columns)
        return coding_of(self.sample, columns) if is_coded else None

    @cached_property
    def shown(self) -> Inflation:
        """In coded units if there is a `coding`, and otherwise as the columns stand."""
        if self.coding is None:
            return self.gross
        root = self.coding.matrix[1:, 1:] @ (self._model.inverse / self.summary.scale[:-1, None])
        return self._model.recoded(root).inflation()

    @property
    def coded_vif(self) -> dict[str, float] | None:
        """As `vif`, with each number coded from -1 to 1."""
        found = dict(zip(self.design.term_names, self.shown.gvif.tolist(), strict=True))
        return found if self.coding else None

    @property
    def has_products(self) -> bool:
        """Whether some power or interaction stands beside its lower-order terms."""
        return bool(len(self.design.needs))

    @cached_property
    def _net_columns(self) -> NetColumns:
        return NetColumns.of(self.design, self.summary)

    @cached_property
    def _net_triangle(self) -> TriangularFactor:
        if not self.has_products:
            return self.summary.full
        return self._net_columns.factorise(np.arange(self.summary.width))

    def _net_model(self, terms: Sequence[int]) -> FactorisedModel:
        source = self._net_columns if self.has_products else self.summary
        whole = len(terms) == len(self._everything)
        triangle = self._net_triangle if whole else source.factorise(self.design.columns_of(terms))
        return FactorisedModel.of(self.design, self.summary, terms, triangle)

    @cached_property
    def net(self) -> Floats:
        """GVIF^(1/df), leaving aside the overlap of powers and interactions with their parts."""
        return self.net_among(self._everything)

    def net_among(self, terms: Sequence[int]) -> Floats:
        """As `net`, in the model of these terms alone. The others have NaN."""
        return self._net_model(terms).inflation().adjusted

    @table
    def inflation(self) -> Table:
        """Each term's tolerance, VIF or GVIF, and band."""
        (gvif, df), adjusted, is_coded = self.gross, self.shown.adjusted, self.coding is not None
        name = "VIF" if (df <= 1).all() else "GVIF"
        coded = [Column("coded_gvif", f"Coded {name}", self.shown.gvif, "statistic")] * is_coded
        single, bands = bool((df <= 1).all()), [_band(value) for value in adjusted]
        notes = [
            "" if single else "Bands follow GVIF^(1/df), which compares with a VIF.",
            "Net VIF leaves aside the overlap of powers and interactions with their own parts."
            if self.has_products
            else "",
            self.coding.describe() if self.coding else "",
        ]
        return Table(
            "Variance inflation",
            [
                Column("term", "Term", self.design.term_names, "text"),
                Column("tolerance", "Tolerance", 1 / adjusted, "fraction"),
                Column("gvif", name, gvif, "statistic", is_coded),
                *coded,
                Column("df", "df", df, "integer", single),
                Column("adjusted_vif", "GVIF^(1/df)", adjusted, "statistic", single),
                Column(
                    "se_factor",
                    "SE multiplied by" if single else "GVIF^(1/(2·df))",
                    np.sqrt(adjusted),
                    "statistic",
                ),
                Column("band", "Band", bands, "text"),
                Column("net_vif", "Net VIF", self.net, "statistic", not self.has_products),
            ],
            note=" ".join(filter(None, notes)),
        )

    @cached_property
    def aliased(self) -> dict[str, str]:
        """Each column that follows exactly from others, with its equation."""
        summary, names = self.summary, self.design.column_names
        found = dependencies(summary, np.arange(summary.width), summary.full)
        return {names[each.column]: each.equation(names) for each in found}

    @cached_property
    def near_dependencies(self) -> list[belsley.NearDependency]:
        high, triangle = self.net >= HIGH, self._net_triangle
        if not (high.any() and len(triangle.kept)):
            return []
        found = belsley.groups(triangle, self.design.owners[triangle.kept])
        return [group for group in found if high[group.terms].any()]

    def names_of(self, terms: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.design.term_names[term] for term in terms)

    @table
    def groups(self) -> Table:
        """The terms that move together, the tightest group first."""
        found = self.near_dependencies
        indices = [group.condition_index for group in found]
        return Table(
            "Terms that move together",
            [
                Column("terms", "Terms", [self.names_of(group.terms) for group in found], "text"),
                Column("condition_index", "Condition index", indices, "statistic"),
                Column("vif", "Largest VIF", [self.net[g.terms].max() for g in found], "statistic"),
            ],
            limit=10,
        )

    @property
    def _column_names(self) -> list[str]:
        return [self.design.column_names[column] for column in self.summary.full.kept]

    @table
    def condition_indices(self) -> Table:
        """Belsley's table for the columns as they stand, as in SPSS. It needs their means."""
        names = [INTERCEPT, *self._column_names] if self.summary.intercept else self._column_names
        columns = belsley.uncentred(self.summary, self.summary.full)
        return _belsley_table("Condition indices", columns, names if self.sample.has_means else [])

    @table
    def centred_indices(self) -> Table:
        """Belsley's table for the centred columns. It needs a model with an intercept."""
        names = self._column_names if self.summary.intercept else []
        columns = belsley.centred(self.summary.full)
        return _belsley_table("Condition indices, centred", columns, names)

    @cached_property
    def drops(self) -> list[PruningStep]:
        start = self._net_model(self._everything)
        return list(prune(self.design, start, self.max_vif, self._net_model))

    @cached_property
    def r2_path(self) -> Floats:
        """R², or a pseudo-R², before any drop and after each."""
        path = 1 - np.append(self._model.unexplained, [d.unexplained for d in self.drops])
        if self._fit is None:
            return path
        if len(self.drops) * self.n * self.summary.width**2 <= _MOST_REFITTED:
            fits = [self._fit, *(fit_terms(self.sample, drop.remaining) for drop in self.drops)]
            return np.array([fit.r2 for fit in fits])
        # The ends are exact, and least squares shares out what is lost between them.
        last = fit_terms(self.sample, self.drops[-1].remaining).r2
        return np.interp(-path, -path[[0, -1]], [self._fit.r2, last])

    @property
    def r2_label(self) -> str:
        return "R²" if self._fit is None else "pseudo-R²"

    @table
    def pruning(self) -> Table:
        """Each drop on the way down to `max_vif`, and what it costs."""
        drops, r2 = self.drops, self.r2_path
        also = [self.names_of(drop.terms[1:]) for drop in drops]
        return Table(
            f"Pruning to a VIF of {self.max_vif:g}",
            [
                Column("step", "Step", range(1, len(drops) + 1), "integer"),
                Column("term", "Dropped", self.names_of([d.terms[0] for d in drops]), "text"),
                Column("also", "With it", also, "text", not any(also)),
                Column("vif", "Its VIF", [drop.vif for drop in drops], "statistic"),
                Column("worst_left", "Worst left", [d.worst_left for d in drops], "statistic"),
                Column("r2", f"{self.r2_label} after", np.maximum(r2[1:], 0), "fraction"),
                Column("r2_lost", "Cost", np.maximum(-np.diff(r2), 0), "fraction"),
            ],
            note="Pruning follows the net VIF." if self.has_products else "",
        )

    @property
    def _remaining(self) -> Sequence[int]:
        return self.drops[-1].remaining if self.drops else self._everything

    @property
    def kept(self) -> tuple[str, ...]:
        """The terms that pruning leaves."""
        return self.names_of(self._remaining)

    @property
    def pruned_formula(self) -> str:
        return self.design.formula(self._remaining)


def _require_rows(sample: Sample) -> None:
    summary = sample.summary
    room = summary.n - summary.intercept
    if summary.is_wide or (summary.width > room and len(summary.full.kept) >= room):
        raise ModelError(
            f"With {count(summary.n, 'row')} and {count(summary.width, 'column')}, the columns "
            "follow exactly from one another, so VIFs are infinite whatever the data. Use fewer "
            "terms, or let stepwise choose some first."
        )


def _band(vif: float) -> str:
    if vif >= HIGH:
        return "aliased" if vif == np.inf else "severe" if vif > SEVERE else "high"
    return "moderate" if vif > 1.005 else "none"


def _belsley_table(title: str, columns: Floats, names: Sequence[str]) -> Table:
    """Without `names`, the table is empty."""
    found = belsley.dimensions(columns) if names else belsley.Dimensions(np.empty(0), np.eye(0))
    figures = [
        Column("eigenvalue", "Eigenvalue", found.eigenvalues),
        Column("condition_index", "Index", found.indices, "statistic"),
    ]
    keys = distinct(names, [column.key for column in figures])
    shares = [
        Column(key, name, share, "fraction", len(names) > 12)
        for key, name, share in zip(keys, names, found.proportions.T, strict=True)
    ]
    note = "Under each column's name is the share of its coefficient's variance in each dimension."
    return Table(title, [*figures, *shares], note=note if len(names) <= 12 else "")
