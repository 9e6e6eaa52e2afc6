"""The search loop against one that refits every model from the rows."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import regsift as rs
from regsift._linalg.problems import Problems
from regsift._sample.units import Units
from regsift._search import dense_scorer
from regsift._stats.tails import log_f_tail

FORMULA = "y ~ a + b + total + region + city + u + near + a:region + I(u^2)"


def tangled(seed, near):
    """An exact sum, a factor nested in another, and a column within `near` of a copy."""
    random = np.random.default_rng(seed)
    a, b, u, v, noise = random.normal(size=(5, 70))
    city = random.integers(6, size=70)
    y = 0.4 * a + 0.3 * b + 0.3 * u + 0.4 * v + 0.5 * (city // 2) + 0.6 * (city == 3) + noise
    data = {"a": a, "b": b, "total": a + b, "u": u, "near": u + near * v, "y": y}
    return {**data, "region": [f"r{c // 2}" for c in city], "city": [f"c{c}" for c in city]}


class Refits:
    def __init__(self, sample):
        self.design, self.n = sample.design, sample.n
        rows = sample.rows("")
        self.block = rows.block(np.arange(len(self.design.recipes) + 1)).weighted()

    def __call__(self, terms):
        x = self.block[:, [0, *(self.design.columns_of(sorted(terms)) + 1)]]
        vectors, values, _ = np.linalg.svd(x, full_matrices=False)
        basis, y = vectors[:, values > 1e-11 * values[0]], self.block[:, -1]
        return np.sum((y - basis @ (y @ basis)) ** 2), basis.shape[1]

    def log_p(self, small, large):
        (rss0, rank0), (rss1, rank1) = self(small), self(large)
        if rank1 == rank0:
            return None
        f = max(rss0 - rss1, 0) / (rank1 - rank0) / (rss1 / (self.n - rank1))
        return round(stats.f.logsf(f, rank1 - rank0, self.n - rank1), 6)

    def search(self, direction):
        terms, needs = range(len(self.design.terms)), self.design.needs.tolist()
        model, path = set(terms if direction == "backward" else ()), []
        while True:
            free = [t for t in sorted(model) if not any(c in model and p == t for c, p in needs)]
            leaving = {t: self.log_p(model - {t}, model) for t in free}
            ready = [
                t for t in terms if t not in model and all(p in model for c, p in needs if c == t)
            ]
            entering = {t: p for t in ready if (p := self.log_p(model, model | {t})) is not None}
            if idle := [t for t, p in leaving.items() if p is None]:
                move = idle[-1]
            elif leaving and max(leaving.values()) > np.log(0.15):
                move = max(leaving, key=leaving.get)
            elif direction == "both" and entering and min(entering.values()) < np.log(0.15):
                move = min(entering, key=entering.get)
            else:
                return path, self(model)[0]
            model ^= {move}
            path.append([move])


@pytest.fixture(params=["plain", "nearly dependent", "compiled"])
def near(request, monkeypatch):
    """Each of the three sweeps, and the distance between two columns that calls for it."""
    if request.param == "compiled":
        monkeypatch.setattr(dense_scorer, "is_worth_compiling", lambda *_: True)
    return 1e-6 if request.param == "nearly dependent" else 0.5


@pytest.mark.parametrize("direction", ["both", "backward"])
@pytest.mark.parametrize("seed", range(8))
def test_the_path_is_that_of_refitting(seed, direction, near):
    result = rs.stepwise(tangled(seed, near), FORMULA, direction=direction)
    path, rss = Refits(result.sample).search(direction)
    assert result.sample.summary.is_ill_conditioned == (near < 0.5)
    assert result.trace.moved == path
    assert result.fit.rss == approx(rss)


@pytest.mark.parametrize(
    "options",
    [{}, {"direction": "backward"}, {"criterion": "cp"}, {"criterion": "bic", "lookahead": True}],
    ids=str,
)
def test_a_batch_gives_what_each_problem_gives_alone(options, near):
    data = tangled(0, near)
    data["city"][:2] = ["rare", "rare"]
    result = rs.stepwise(data, FORMULA, **options)
    units = Units(result.sample)
    counts = next(units.bootstrap(12, np.random.default_rng(0)))
    together = result.procedure.select(units.resamples.draw(counts).problems)
    for member, frequencies in zip(together, counts, strict=True):
        alone = rs.stepwise(data, FORMULA, frequencies=frequencies, **options)
        assert result.term_names(np.flatnonzero(member)) == alone.selected


@pytest.mark.parametrize("seed", range(12))
def test_a_factor_has_only_the_df_that_the_one_it_is_nested_in_leaves(seed, near):
    result = rs.stepwise(tangled(seed, near), FORMULA, keep=["region"], p_enter=1e-30)
    left_out = dict(zip(result.excluded["term"], result.excluded["df"], strict=True))
    assert left_out["city"] == 3


def nested_factors(seed):
    """Rare levels, and factors that share some of them, so that resamples alias many columns."""
    random = np.random.default_rng(seed)
    levels = np.minimum(random.geometric(0.3, (8, 300)), 12)
    levels[1], levels[2:5, :25] = levels[0] // 3, 0
    numbers = random.lognormal(size=(4, 300))
    y = np.sin(levels[[0, 2, 5]]).sum(axis=0) + numbers[0] + random.normal(size=300)
    data = {f"f{at}": [f"level {v}" for v in row] for at, row in enumerate(levels)}
    return {**data, **{f"x{at}": row for at, row in enumerate(numbers)}, "y": y}


@pytest.mark.parametrize(
    "options",
    [{}, {"direction": "backward"}, {"lookahead": True, "keep": ["f2"]}, {"preset": "spss"}],
    ids=str,
)
@pytest.mark.parametrize("seed", range(3))
def test_the_compiled_scorer_chooses_as_the_plain_one(seed, options, monkeypatch):
    result, random = rs.stepwise(nested_factors(seed), "y", **options), np.random.default_rng(0)
    summary, units, procedure = result.sample.summary, Units(result.sample), result.procedure
    noise = summary.root[:, -1] + random.normal(size=(30, len(summary.root))) / 10
    resampled = units.resamples.draw(next(units.bootstrap(30, random))).problems
    for problems in (resampled, Problems.with_responses(summary, noise)):
        assert dense_scorer.is_worth_compiling(problems, procedure.scope.starts)
        compiled = procedure.fit(problems)
        with monkeypatch.context() as patch:
            patch.setattr(dense_scorer, "is_worth_compiling", lambda *_: False)
            plain = procedure.fit(problems)
        assert len(np.unique(plain.members, axis=0)) > 1
        assert (compiled.members == plain.members).all()
        assert compiled.loss == approx(plain.loss, rel=1e-10)
        assert compiled.coef == approx(plain.coef, abs=1e-9)


def test_a_long_search_keeps_its_digits():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 150))
    y = x[:, 0] + random.normal(size=400)
    ordering = rs.ordering(x, y)
    for size in (1, 70, 149):
        columns = [int(name[1:]) - 1 for name in ordering.order[:size]]
        assert ordering.path["rss"][size - 1] == approx(rs.fit(x[:, columns], y).rss, rel=1e-10)


@pytest.mark.parametrize(
    ("f", "df1", "df2"), [(2e3, 1, 1e4), (900, 5, 1e7), (1e40, 3, 30), (60, 40, 1e5)]
)
def test_log_p_where_p_underflows(f, df1, df2):
    mpmath = pytest.importorskip("mpmath")
    with mpmath.workdps(30):
        a, b, x = mpmath.mpf(df2) / 2, mpmath.mpf(df1) / 2, df2 / (df2 + df1 * mpmath.mpf(f))
        # With t = x·exp(-u/a), the beta integral is x^a/a times a mean over an exponential u.
        mean = mpmath.quad(
            lambda u: mpmath.exp(-u) * (1 - x * mpmath.exp(-u / a)) ** (b - 1), [0, 5, 50, 200]
        )
        exact = a * mpmath.log(x) + mpmath.log(mean / a / mpmath.beta(a, b))
    assert log_f_tail(np.array([f]), df1, df2)[0] == approx(float(exact), rel=1e-9)
