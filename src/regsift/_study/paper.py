"""A study's methods paragraph, ready for a paper."""

from __future__ import annotations

from regsift._search.shapes.procedure import ShapeSearch
from regsift._study.study import Study
from regsift._version import __version__
from regsift._wording import count, listing


def methods(study: Study) -> str:
    """What was done, in the past tense."""
    sentences = [
        _model(study),
        _imputation(study),
        _search(study),
        _verdicts(study),
        _validation(study),
        f"The analysis used regsift {__version__}, with seed {study.seed}.",
    ]
    return " ".join(filter(None, sentences))


def _model(study: Study) -> str:
    sample, audit = study.sample, study.sample.audit
    kind = sample.family.adjective
    cases = count(study.n, "row" if "trials" in sample.roles else "case")
    text = f"{study.response} was modelled by {kind} regression on {cases}"
    if sample.spec.firth:
        text += ", by Firth's penalised likelihood"
    if roles := sample.spec.described():
        text += f", with {listing(roles)}"
    if dropped := audit.incomplete + audit.zero_weight:
        cause = "a missing value or zero weight" if audit.zero_weight else "a missing value"
        text += f", after {count(dropped, 'row was', 'rows were')} dropped for {cause}"
    return f"{text}.{omissions(study)}"


def omissions(study: Study) -> str:
    """A sentence to follow another, if any rows were left out by name."""
    if not (audit := study.sample.audit).omitted:
        return ""
    left = count(len(audit.omitted), "row was", "rows were")
    return f" At the analyst's request, {left} left out ({audit.omissions(most=30)})."


def _imputation(study: Study) -> str:
    if (imputed := study.sample.imputed) is None:
        return ""
    source, relation = imputed.source, study.sample.spec.relation
    aware = {None: "", "groups": " and with group means", "time": " and with neighbours in time"}
    return (
        f"In {count(int(source.is_incomplete.sum()), 'case')}, values of "
        f"{listing(source.lacking, most=20)} were missing. Taken as missing at random, they were "
        f"imputed {len(imputed.completed):,} times by chained equations, with predictive mean "
        "matching for numbers and logistic models for categories, compatibly with the model that "
        f"has every candidate term (Bartlett et al. 2015){aware[relation]}. Terms were selected "
        "once, on the stacked imputations (Wood, White and Royston 2008). Estimates were pooled by "
        "Rubin's rules, with Barnard and Rubin's degrees of freedom, and terms were tested by "
        f"{'D2' if getattr(study.fit, 'lacks_wald', False) else 'D1'}."
    )


def _search(study: Study) -> str:
    procedure, names = study.selection.procedure, study.sample.design.term_names
    scope = procedure.scope
    how = procedure.phrase + ", within a time limit" * (not study.selection.is_final)
    limits = (
        f" The model always held {listing(names[t] for t in scope.keep)}." if scope.keep else ""
    )
    if scope.max_terms is not None:
        limits += f" It could have at most {count(scope.max_terms, 'term')}."
    if isinstance(procedure, ShapeSearch) and procedure.lookahead:
        limits += " Where it stalled, pairs were tested jointly, with a Bonferroni correction."
    limits += procedure.dispersion_note
    chosen = count(len(study.selected), "was", "were")
    return f"Of {count(len(scope), 'candidate term')}, {chosen} chosen by {how}.{limits}"


def _verdicts(study: Study) -> str:
    selection, honest = study.selection, study.selection.honest
    if honest.method != "reruns":
        return ""
    rerun = selection.rerun_procedure
    what = "the selection" if rerun is selection.procedure else f"{rerun.phrase}, in its place,"
    text = (
        "P-values and intervals were adjusted for selection by a step-down max-t method (Westfall "
        f"and Young 1993; Romano and Wolf 2005): {what} was rerun {honest.reruns:,} times in all, "
        f"with the terms already found significant kept in, on null responses from "
        f"{honest.reason}."
    )
    if not study.sample.family.is_linear:
        text += " These reruns used the weighted least-squares approximation to the model."
    if honest.related is not None:
        how = f"grouped by {honest.related.column}" if honest.related.column else "as a time series"
        text += (
            f" As the residuals were correlated, each term was also judged with the rows {how}, "
            "and the more cautious figures are given."
        )
    return text


def _validation(study: Study) -> str:
    if (checked := study.validation) is None:
        return ""
    done = []
    if "folds" not in checked.unavailable:
        rounds = len(checked.cv_rounds)
        repeated = f" (repeated {rounds} times)" if rounds > 1 else ""
        done.append(f"in each fold of a {checked.folds}-fold cross-validation{repeated}")
        if study.sample.imputed:
            done[0] += " that imputed afresh without the held-out responses"
    if "bootstrap" not in checked.unavailable:
        done.append(f"in {checked.repeats:,} bootstrap resamples")
    if "noise" not in checked.unavailable:
        done.append(f"in {checked.repeats:,} runs with {checked.noise.method}")
    text = f"The whole selection was repeated {listing(done)}."
    if checked.reruns.is_approximate(study.selection.procedure):
        text += " In folds and resamples, its moves were judged by score and Wald tests."
    return text if done else ""
