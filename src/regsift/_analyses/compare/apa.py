"""Numbers and tests as APA style writes them, and one model's cells of the table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

from regsift._analyses.compare.change import Change
from regsift._analyses.compare.result import is_chi2, overall
from regsift._covariance.estimates import WaldTest
from regsift._model.fit import Fit
from regsift._report.cells import decimals
from regsift._report.journal import STARS

_MOST_SHARED, _MOST_PLACES = 4, 8
CoefficientRow = Mapping[str, float]


def fixed(value: float, places: int = 2) -> str:
    """With a true minus sign, and a dash for a figure that cannot be had."""
    if not math.isfinite(value):
        return "—" if math.isnan(value) else "∞" if value > 0 else "−∞"
    is_extreme = value and (places > _MOST_PLACES or abs(value) >= 1e10)
    return (f"{value:.2e}" if is_extreme else f"{value:z,.{places}f}").replace("-", "−")


def bounded(value: float, places: int = 2) -> str:
    """What seldom or never passes 1 has no zero before its point."""
    text = fixed(value, places)
    return text.replace("0.", ".", 1) if text.lstrip("−").startswith("0.") else text


def p_text(p: float) -> str:
    return "< .001" if p < 0.001 else bounded(p, 3)


def stars(p: float) -> str:
    return next((mark for mark, limit in STARS.items() if p < limit), "")


def test_text(test: WaldTest) -> str:
    """As in "F(2, 97) = 12.34***"."""
    if not test.df or math.isnan(test.p):
        return "—"
    if is_chi2(test):
        return f"χ²({test.df}) = {fixed(test.f * test.df)}{stars(test.p)}"
    df_resid = f"{test.df_resid:.1f}".removesuffix(".0")
    return f"F({test.df}, {df_resid}) = {fixed(test.f)}{stars(test.p)}"


def _needed(se: float) -> int:
    """The places that show two figures of a standard error."""
    return 1 - math.floor(math.log10(se)) if 0 < se < math.inf else 0


def shared_places(errors: Iterable[float]) -> int:
    """Two, as is usual; more if some error needs them, and none if all are in the tens."""
    needs = [_needed(se) for se in errors if se > 0] or [2]
    return max(min(max(needs), max(min(needs), _MOST_SHARED)), 2) if max(needs) > 0 else 0


def effect_size(fit: Fit) -> tuple[str, str]:
    """The key and symbol of what stands beside B: β, or an odds or rate ratio."""
    if fit.sample.family.is_linear:
        return "beta", "β"
    key, label = fit.sample.family.ratio
    return key, "".join(word[0] for word in label.upper().split())


def p_of(row: CoefficientRow) -> float:
    """Corrected for the number of slopes, if the fit was asked to."""
    return row["p"] if math.isnan(row.get("p_adjusted", math.nan)) else row["p_adjusted"]


def coefficient(row: CoefficientRow, key: str, shared: int) -> tuple[list[str], str]:
    """The cells of B, SE and the effect size; and the interval, which is the ratio's if any."""
    own = _needed(row["se"])
    places = own if own > shared + 1 else shared
    se = fixed(row["se"], places)
    b = fixed(row["estimate"], places) + stars(p_of(row))
    is_slope = not math.isnan(row[key])
    if key == "beta":
        size, limits = bounded(row[key]), [fixed(row[end], places) for end in ("low", "high")]
    else:
        ratios = [row[key], row["ratio_low"], row["ratio_high"]]
        # Near 1 a ratio moves as its B does, and one figure of that error is enough.
        places = max(places - 1, 2)
        size, *limits = (fixed(r, places) if 0.1**places < r < 1e6 else f"{r:.2g}" for r in ratios)
    has_interval = (
        math.isfinite(row["se"]) and not math.isnan(row["low"]) and (is_slope or key == "beta")
    )
    return [b, se, size * is_slope], f"[{', '.join(limits)}]" * has_interval


def statistics(fit: Fit, change: Change, r2s: Sequence[float]) -> dict[str, str]:
    """What stands below a model's coefficients, by the name of its row."""
    is_linear, places = fit.sample.family.is_linear, decimals(r2s, "fraction")
    found = {
        "N": f"{round(fit.n, 2):,}",
        fit.sample.family.r2_label: bounded(float(fit.r2), places),
    }
    if is_linear:
        found["Adjusted R²"] = bounded(float(getattr(fit, "adj_r2", math.nan)), places)
    found |= {"AIC": fixed(float(fit.aic), 1), "Test of model": test_text(overall(fit))}
    if change.kind or change.reason:
        found["ΔR²"] = bounded(change.r2, places)
        found["Test of change"] = test_text(change.test)
        found["p of change"] = p_text(change.test.p) if change.kind else "—"
    return found
