"""Logistic and Poisson searches, against fitting every model on its own."""

from itertools import combinations

import mpmath
import numpy as np
import pytest
from pytest import approx

import regsift as rs
from regsift._glm.batch import fit_columns
from regsift._glm.bounds import OneStepApproximation
from regsift._model.fitting import fit_terms
from regsift._search.batches import problems_of
from regsift._search.likelihood_scorer import GlmScorer
from regsift._search.options import make_scope, make_stepwise
from regsift._search.subsets import likelihood as glm_subsets
from regsift._stats.tails import log_chi2_tail
from regsift.errors import ModelError, OptionError
from tests.support import correlated, run_r

families = pytest.mark.parametrize("family", ["binomial", "poisson"])


def study(seed, family, n=120, strength=1.0):
    random = np.random.default_rng(seed + 1000)
    x = correlated(seed, n, 4, rho=0.6)[0]
    group = random.choice(list("ABC"), n, p=[0.5, 0.42, 0.08])
    eta = strength * (x[:, 0] - 0.7 * x[:, 1] + 0.6 * (group == "B"))
    y = random.poisson(np.exp(eta / 2)) if family == "poisson" else eta > random.logistic(size=n)
    return {**dict(zip("abcd", x.T, strict=True)), "g": group, "y": y.astype(float)}


def sample_for(data, family, formula="y ~ a*b + c + d + g", **options):
    return rs.stepwise(data, formula, family=family, max_terms=0, **options).sample


def legal_models(scope):
    for size in range(len(scope) + 1 if scope.max_terms is None else scope.max_terms + 1):
        for model in map(set, combinations(range(len(scope)), size)):
            if model >= {*scope.keep} and all(p in model for t, p in scope.needs if t in model):
                yield tuple(sorted(model))


@families
@pytest.mark.parametrize("strength", [0.3, 1, 3])
def test_no_move_beats_its_bound(family, strength):
    random, finite = np.random.default_rng(0), 0
    problems = problems_of(sample_for(study(1, family, 300, strength), family))
    for columns in random.random((12, 1, problems.width)) < 0.5:
        here = fit_columns(problems, columns)
        moved = fit_columns(problems, columns ^ np.eye(problems.width, dtype=bool))
        near = OneStepApproximation(problems, columns, here.coef)
        most = near.drops(
            np.arange(problems.width)[:, None], np.ones((1, problems.width, 1), bool)
        ).bound
        assert np.all(here.deviance - moved.deviance <= most[0])
        finite += np.isfinite(most).sum()
    assert finite > 40


@families
@pytest.mark.parametrize(
    "options",
    [{}, {"criterion": "bic", "direction": "backward"}, {"lookahead": True, "p_enter": 0.05}],
)
def test_sparing_refits_changes_no_choice(family, options, monkeypatch):
    sample = sample_for(study(2, family, 50), family)
    counts = np.random.default_rng(0).multinomial(50, np.full(50, 1 / 50), 60)
    procedure = make_stepwise(sample, make_scope(sample), **options)
    batch = problems_of(sample).reweighted(counts)
    spared = procedure.select(batch)
    moves, joint = GlmScorer.moves, GlmScorer.joint
    monkeypatch.setattr(GlmScorer, "moves", lambda self, legal: moves(self))
    monkeypatch.setattr(GlmScorer, "joint", lambda self, *given: joint(self, *given[:2]))
    assert np.array_equal(spared, procedure.select(batch))
    assert len(np.unique(spared, axis=0)) > 3


def test_sparing_refits_changes_no_choice_under_separation(monkeypatch):
    data = study(12, "binomial", 30)
    data["b"] = (data["b"] > 1.2) * 1.0
    sample = sample_for(data, "binomial")
    batch = problems_of(sample).reweighted(np.random.default_rng(0).poisson(1.5, (60, 30)))
    procedure = make_stepwise(sample, make_scope(sample), direction="backward", p_remove=0.3)
    assert procedure.scorer(batch).fits.separated.sum() > 30
    spared, moves = procedure.select(batch), GlmScorer.moves
    monkeypatch.setattr(GlmScorer, "moves", lambda self, legal: moves(self))
    assert np.array_equal(spared, procedure.select(batch))


@families
def test_a_batch_is_the_same_as_its_problems_one_by_one(family):
    data, random = study(3, family, 60), np.random.default_rng(0)
    counts = random.multinomial(60, np.full(60, 1 / 60), 10)
    counts[0, data["g"] == "A"] = 0
    responses = np.array([random.permutation(data["y"]) for _ in range(5)])
    sample = sample_for(data, family, offset="c/5")
    procedure, problems = make_stepwise(sample, make_scope(sample)), problems_of(sample)
    batches = [problems.reweighted(counts), problems.with_responses(responses)]
    changes = [{"f": f} for f in counts] + [{"y": y, "f": np.ones(60)} for y in responses]
    for member, change in zip(
        np.vstack([procedure.select(b) for b in batches]), changes, strict=True
    ):
        # A batch shares one dispersion, where a problem alone would measure its own.
        options = {"family": family, "frequencies": "f", "offset": "c/5", "robust": "none"}
        alone = rs.stepwise(data | change, "y ~ a*b + c + d + g", **options)
        assert alone.chosen == tuple(np.flatnonzero(member))


@families
def test_batched_coefficients_predict_rows_left_out(family):
    data = study(4, family)
    used = np.arange(120) % 3 > 0
    problems = problems_of(sample_for(data, family, "y ~ a + b + g")).reweighted(used[None] * 1)
    fits = fit_columns(problems, np.array([[True, False, True, True]]))
    alone = rs.fit(data, "y ~ a + g", family=family, frequencies=used * 1.0)
    assert problems.linear(fits.coef)[0] == approx(alone.predict(data)["link"].to_numpy(), abs=1e-5)
    assert problems.deviances(problems.linear(fits.coef))[0, used].sum() == approx(alone.deviance)


@families
def test_terms_left_out_are_exact(family):
    data = study(5, family)
    data["twice"] = 2 * data["a"]
    result = rs.stepwise(data, "y", family=family, p_enter=0.01, keep="a")
    rows = {row["term"]: row for row in result.excluded.to_dicts()}
    assert rows.pop("twice")["note"] == "aliased: twice = 2 × a"
    assert len(rows) > 1
    for term, row in rows.items():
        larger = rs.fit(data, f"{result.fit.formula} + {term}", family=family)
        assert row["chi2"] == approx(result.fit.deviance - larger.deviance, abs=1e-8)
        assert row["estimate"] == approx(larger.coef.get(term), abs=1e-5)


def test_blocks_are_tested_by_likelihood_ratio():
    data = study(6, "binomial")
    blocks = rs.stepwise(data, "y", blocks=["c + d", "a + g"]).blocks
    first, second = rs.fit(data, "y ~ c + d"), rs.fit(data, "y ~ c + d + a + g")
    assert blocks["chi2"].to_list() == approx([first.chi2, first.deviance - second.deviance])
    assert blocks["df"].to_list() == [2, 3]
    assert blocks["r2"].to_list() == approx([first.r2, second.r2])


def test_look_ahead_finds_a_hidden_pair():
    random = np.random.default_rng(2)
    shared, own, other = random.standard_normal((3, 400))
    data = {"a": shared + own / 50, "b": shared - own / 50, "c": other}
    data["y"] = 2 * own > random.logistic(size=400)
    plain = rs.stepwise(data, "y", p_enter=0.05)
    assert plain.selected == ()
    assert any("as a pair" in finding.seen for finding in plain.findings)
    assert rs.stepwise(data, "y", p_enter=0.05, lookahead=True).selected == ("a", "b")


@pytest.mark.parametrize("direction", ["both", "backward"])
def test_stepwise_works_through_separation(direction):
    data = study(7, "binomial")
    data["y"][data["g"] == "C"] = 0
    result = rs.stepwise(data, "y", direction=direction)
    assert {"a", "g"} <= {*result.selected}
    assert result.steps["deviance"][-1] == approx(result.fit.deviance, rel=1e-9)
    assert result.fit.separating == ("g",)
    data["y"] = data["c"] > 0.2
    result = rs.stepwise(data, "y", direction=direction)
    assert result.selected == result.fit.separating == ("c",)
    assert "Complete separation" in repr(result)
    left_out = rs.stepwise(data, "y", max_terms=0).excluded.row(0, named=True)
    assert (left_out["term"], left_out["estimate"]) == ("c", None)


def test_more_columns_than_rows():
    x, score = correlated(0, 70, 600, effects=[4, 0, 0, 0, 0, -4])
    result = rs.stepwise(x, score > 0, max_terms=2)
    assert result.selected == ("x1", "x6")
    assert result.fit.summary.is_wide
    assert len(result.excluded) == 598


def test_nearly_dependent_columns_give_the_same_deviances():
    data = study(8, "binomial", 200)
    data["t"] = data["a"] + 2000
    raw = rs.ordering(data, "y ~ t + I(t^2) + I(t^3) + b").path
    centred = rs.ordering(data, "y ~ a + I(a^2) + I(a^3) + b").path
    assert raw["deviance"].to_list() == approx(centred["deviance"].to_list(), rel=1e-6)
    fit = rs.fit(data, "y ~ t + I(t^2) + I(t^3) + b")
    assert fit.deviance == approx(centred["deviance"][-1], rel=1e-6)


@pytest.mark.parametrize("criterion", ["cp", "adj_r2"])
def test_least_squares_criteria_are_refused(criterion):
    with pytest.raises(OptionError, match="for least squares"):
        rs.stepwise(study(0, "binomial"), "y", criterion=criterion)


def test_tails_far_beyond_underflow():
    chi2, df = np.array([3.0, 1500, 1500, 1e6]), np.array([1, 1, 40, 3])
    exact = [mpmath.gammainc(d / 2, c / 2, regularized=True) for c, d in zip(chi2, df, strict=True)]
    assert log_chi2_tail(chi2, df) == approx([float(mpmath.log(p)) for p in exact], rel=1e-12)


@families
@pytest.mark.parametrize("limits", [{}, {"keep": [2], "max_terms": 4}])
def test_best_subsets_are_those_of_brute_force(family, limits):
    data = study(9, family)
    data["sum"] = data["a"] + data["c"]
    sample = sample_for(data, family, "y ~ a*b + c + d + g + sum")
    scope, problems = make_scope(sample, **limits), problems_of(sample)
    fits = {model: fit_terms(sample, model) for model in legal_models(scope)}
    found = glm_subsets.best_models(problems, scope, 3, "aic")
    assert found.proved
    for size in {len(model) for model in fits}:
        of_size = [fit for model, fit in fits.items() if len(model) == size]
        deviances = [fit.deviance for fit in sorted(of_size, key=lambda fit: fit.aic)]
        assert found.deviance[found.members.sum(axis=1) == size] == approx(deviances[:3])
    assert found.rank.tolist() == [fits[tuple(np.flatnonzero(m))].rank for m in found.members]
    for criterion in ("aic", "bic"):
        best = tuple(np.flatnonzero(glm_subsets.best_for_each(problems, scope, criterion)))
        least = min(getattr(fit, criterion) for fit in fits.values())
        assert getattr(fits[best], criterion) == approx(least)


@families
@pytest.mark.parametrize("nbest", [1, 3])
def test_best_subsets_as_a_result(family, nbest):
    data = study(11, family)
    sizes = rs.best_subsets(data, "y", family=family, nbest=nbest)
    overall = rs.best_subsets(data, "y", family=family, nbest=nbest, each_size=False)
    assert (overall.selected, overall.proved) == (sizes.selected, True)
    assert overall.models["bic"].to_list() == approx(sorted(sizes.models["bic"])[:nbest])
    assert sizes.models.filter("chosen").select("deviance", "bic").row(0) == approx(
        (sizes.fit.deviance, sizes.fit.bic)
    )
    assert "McFadden" in repr(sizes)


def test_best_subset_of_each_resample():
    sample = sample_for(study(10, "binomial", 60), "binomial", "y ~ a + b + c + d")
    counts = np.random.default_rng(0).multinomial(60, np.full(60, 1 / 60), 25)
    batch, scope = problems_of(sample).reweighted(counts), make_scope(sample)
    members = np.array([np.isin(range(4), model) for model in legal_models(scope)])
    aic = [fit_columns(batch, member[None]).deviance + 2 * member.sum() for member in members]
    assert np.array_equal(
        glm_subsets.best_for_each(batch, scope, "aic"), members[np.argmin(aic, 0)]
    )


def test_best_subsets_states_its_limits():
    x, score = correlated(0, 100, 104, effects=[2, 0, 0, -2])
    sample = rs.stepwise(x, score > 0, max_terms=0).sample
    with pytest.raises(ModelError, match="up to 100 candidate terms"):
        glm_subsets.best_models(problems_of(sample), make_scope(sample), 1, "aic")
    scope = make_scope(sample, max_terms=2)
    found = glm_subsets.best_models(problems_of(sample), scope, 1, "aic")
    assert np.flatnonzero(found.members[-1]).tolist() == [0, 3]
    hurried = glm_subsets.best_models(problems_of(sample), scope, 1, "aic", time_limit=0)
    assert not hurried.proved
    assert np.all(hurried.bounds[:3] <= found.values + 1e-9)


def overdispersed(seed, n, p):
    x, random = correlated(seed, n, p, rho=0.0)[0], np.random.default_rng([seed, 1])
    y = random.poisson(np.exp(2 + 0.4 * x[:, 0]) * random.gamma(2, 0.5, n))
    return {**{f"x{j}": column for j, column in enumerate(x.T)}, "y": y}


def test_overdispersed_counts_are_searched_by_quasi_likelihood(tmp_path):
    data = overdispersed(3, 150, 8)
    np.savetxt(path := tmp_path / "d.txt", np.array([*data.values()]).T)
    r = run_r(f"""
        d <- setNames(read.table("{path}"), c(paste0("x", 0:7), "y"))
        full <- glm(y ~ ., poisson, d); quasi <- update(full, family = quasipoisson)
        phi <- summary(quasi)$dispersion
        kept <- function(k) paste0("x", 0:7) %in% names(coef(step(full, k = k, trace = 0)))
        show("aic", kept(2)); show("qaic", kept(2 * phi)); show("qbic", kept(log(150) * phi))
        show("p", max(drop1(quasi, test = "Chisq")[-1, 4]))""")

    def kept(function=rs.stepwise, **options):
        selected = function(data, "y", family="poisson", **options).selected
        return [f"x{j}" in selected for j in range(8)]

    assert r["aic"].sum() > r["qaic"].sum()
    assert kept(criterion="aic", direction="backward") == r["qaic"].tolist()
    assert kept(rs.best_subsets) == r["qbic"].tolist()
    assert kept(preset="r") == r["aic"].tolist()
    assert kept(criterion="aic", direction="backward", robust="none") == r["aic"].tolist()
    backward = rs.stepwise(data, "y", family="poisson", direction="backward")
    assert backward.steps["p"][0] == approx(r["p"][0], rel=1e-4)
    best = rs.best_subsets(data, "y", family="poisson")
    assert best.models["chosen"][int(best.models["bic"].arg_min())]
    assert "QBIC" in best.method


@pytest.mark.parametrize(("n", "p", "p_enter"), [(200, 20, 0.15), (60, 80, 0.01)])
def test_overdispersion_does_not_let_noise_in(n, p, p_enter):
    each = (overdispersed(seed, n, p) for seed in range(10))
    sizes = [len(rs.stepwise(d, "y", family="poisson", p_enter=p_enter).selected) for d in each]
    assert np.mean(sizes) - 1 < 2.5 * p_enter * (p - 1)
