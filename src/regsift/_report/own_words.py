"""The words of regsift's own sentences, so that a variable called `model` or `R` is told from them.

A test names any word of the wording that is missing here.
"""

from __future__ import annotations

import re

_PHRASES = (
    "1 time", "a count", "a group", "a plot", "a time", "a total", "a weight", "another's weight",
    "Brier score", "by size", "case weight", "changes in weight", "condition index", "contour plot",
    "Cook's D", "Cook's distance", "delta method", "each group", "each size", "each weight",
    "first time", "group means", "its time", "logit P", "model size", "neighbours in time",
    "normal score", "one outcome", "order of time", "over time", "P-values", "place and height",
    "place or group", "polynomial's degree", "Q-Q plot", "rate ratio", "relative weight",
    "response, weight", "rows in time", "sample size", "score and Wald", "score tests",
    "standardised weight", "subject knowledge", "that size", "the outcome", "the region",
    "the subject", "the time", "the weight", "this size", "time or group", "Time ran out",
    "time series", "weight or group", "zero weight",
)  # fmt: skip
"""Words that often name a column are ours only in these, and take their labels elsewhere."""

_LISTED = """
A a about above absent absolute account Action acts Add add Added added Adding adding Adj Adjusted
adjusted advance affects afresh After after again Against against agree ahead AIC aic AICc aicc al
Aliased aliased Aliases alike All all allow allowed Allowing allowing almost Alone alone along
already also Always always Among among amount An an Analysing Analysis analysis analyst and Another
another anova answer Any any Apart apart approximation are Around aside asks associations assume
Assumption assumption At at AUC average averaged away axial Axis axis B back Backward backward badly
Band band Barnard Bartlett batch batches be because been Before before below Belsley bend Benjamini
Bera Beside beside Best best Beta beta better between beyond bias BIC bic binomial bins Bivariate
bivariate blank Block block Bonferroni bonferroni Bootstrap bootstrap Both both Boundary Box
Brackets Breusch buckets but By by Calibration calibration came can candidate cannot Canonical
carries carry Case case categories cause caution cautious center central centre centred certainty
chained chance Change change changed changing chart Check check checked Checking choices Choose
choose Choosing choosing chose Chosen chosen CI classical clear clearly clipped close closely
coarser code Coded coded Coding Coefficient coefficient Collect collect Collinearity collinearity
Column column combination combine come Commonality commonality Compare compared compares Comparing
compatibly Compiling Complete complete composite computed Condition Conditional conditional
confidence Confirm confirm Confirmation confirmation Confirmed confirmed consider constant
continuing Contrast contrasts convenience copies corners correcting correction correlate correlated
Correlation correlation Cost cost Could could counted Counting counts covariable Covariance
covariance Cox Cp cp CR1 CR2 credited criterion Cross cross csv Curvature curvature curve curved
Curves cut CV D1 D2 data decides declares default degrees depend derived describe design designed
Detail Deviance deviance deviation df DFBETAS DFFITS diagnose Diagnostics diagnostics Did did differ
Different different dimension direction Dispersion dispersion disproved divide divided Do do does
Dominance dominance Dominates done dot down drawn draws drifted Drop drop Dropped dropped dropping
Durbin e Each each earlier early easily Effect effect Eigenvalue eigenvalue Either either Elastic
else Elsewhere empty end enlarges enough enter entered Entries entry Equal equation Error error
Estimate estimate estimated estimator et even event Events Ever ever Every every everywhere evidence
Exact exact Exactly exactly examine examined exclusion exist expect expected experiment explain
explained extra extrapolation extreme F factor Factorial factorial fail falls False families family
far farther fault fell few fewer figure Figures file final find Finding findings fine finite first
Firth Fit fit Fitted fitted Fitting fix Fixed fixed Flag flat flattens flatter FMI fold follow For
for Formula formula Forward forward found fraction fractional freedom frequency From from full
funnel further gain gained Gap gap gaussian GCV General general generalised get Give give given
giving go goes good gross grouped grouping groups grow GVIF HAC had half happen hard Hardly harmed
harms has have HC0 HC1 HC2 HC3 heart heavier Held held here hide Hierarchical High high higher
Highest highest hit Hochberg hochberg hold Holm holm How how Hypotheses Hypothesis I If if ignore
Ignoring ignoring Importance importance improved improves imputation Imputed imputed Imputing In in
included includes inclusion Independent independent Index indices infinite inflation Influence
influence influential information Inside inside interact interaction Interactions Intercept
intercept Interval interval into is It it Jarque Johnson joins jointly json judge judged just k Keep
keep keeping Kept kept Key Kind kind knots know Koenker L Lack lack Lacking lag large largely larger
Largest largest Lasso lasso lean Learning learns least Leave leave Leaving Left left lenient Lenth
less let Level level Leverage leverage lie lighter like Likelihood likelihood limit Line line Linear
link list little LMG lmg Log log logarithm logistic lone long Look look looked Looking looking lose
loss lost Low low lower Lowest lowest luckiest made Main Make make many mark marked matching matrix
matter max may McFadden Mean mean Measure measured measures median meets merely Merge merge Merging
met Method method middle might mislead miss misses Missing missing mix Model model modelled moderate
moderator More more Most most Move move moved much multiple multiplied multiplies must N n
Nagelkerke Name name named Naming naming narrow natural near Nearest nearest Nearly need needed
negative Neighbouring neighbouring neighbours Neither neither nested Net net never New new Newey
next Neyman No no Noise noise non None none nor Normal normal Not not Note note nothing Null null
number Observed observed Odds odds Of of off offset often On on once One one Only only opposite
optimisation optimize optimum Or or Order order ordering original orthogonal Other other otherwise
out outcomes outlier Outside outside over Overdispersion overdispersion overlap overlapping own p
Pagan pair Pairs panel parabola parallel parametric Pareto Part part Partial partial partly pass
passes path pattern peak Pearson pearson Penalised penalised Penalty penalty Per per perfectly
periods picks pit place plain plane play plots point Points Poisson poisson Pooled pooled poorly
positive possible Power power precisely Pred predict Predicted predicted Predicting predicting
Prediction prediction predictive predictor PRESS probabilities Probability probability problem
process Profile profile proportions prove proved Pruning pseudo Pure pure purpose put Python Q
quadratic questions Quote R r Raise raises random range ranking ranks rare ratio raw reach reached
reaches Read read Reading real reciprocal recorded records redone Reference refit Regression
regression regsift Related related relation relative remaining removals remove Repeat repeat
repeated replace replaced Replicate Report report reproduce request rerun Rerunning resample
resampled Resamples Resampling Residual residual Response response rest result returns reverse Ridge
ridge right rises rising rival Rivals RMSE Robust robust Romano room root rough round route Row row
Royston Rubin rule Run run R² s saddle safe same sample sampled Sampling sandwich Satterthwaite Save
Saved saved saw Say say scale scatter Scheffé screen Screening screening SD sd SE se Search search
searched Searching second See see Seed seed seeing seemed seen Select select Selected selected
Selecting selection Semipartial semipartial sense Separate separate separated separately Separation
separation Seq Set set setting settle several Severe severe shape Shapiro Shapley shapley Share
share Shared should show Showing Shown shown shrink Shrinking Shrinks shrunk Shrunken side sign
significant similar simple simplest since single Size sizes skewed slight Slope slope SLSQP small
smaller smooth Snell So so Solid solid Some some sooner sort sorted sought sound Source source spans
Spearman spearman spline Square square SS Stability stable stacked stalled stalls stand Standard
standard Standardised standardised stars starts Stationary stationary Statistic stay steady Step
step Stepdown Stepwise stepwise still stood Stop stop stopped story Straight straight stray stricter
strong stronger strongest Structure Studentised studentised subset subtract Such such sum Summary
support supported suppress Suppressed suppressed suppresses Suppression suppression Suppressor
suppressor sure surface suspect t table tails take Taken taken Takes Tell tell tend Term term Test
test Tested tested Testing testing text than That that The the Their their them then There there
These these They they things third This this Those those though three through tie times To to
together Tolerance tolerance Too too Took took Total towards transform Transformed transformed Treat
trend trial tried tries True true Try try turns two Typical typical typically uncertain uncertainty
unclear undefined Under under unequal uneven unimportant Unique unique unit Unlike unordered
unproven unrelated unseen unstable until unusual unweighted up upright Use use Used used useful
Usual usual validate validated validating Validation validation valley Value value Variable variable
Variance variance variation vary vector Verdict verdict VIF w wait Wald want was Watson waves way
weak weighted Weights weights well went were West Westfall What what whatever when Where where
whether Which which whichever while White whole whose why Widen widen wild Wilk will winner With
with Within within Without without Wolf Wood worse Worst worst would Write written xlsx Yekutieli
yet you Young z zero β ΔR² θ χ²
"""
"""A final s may be left off."""
_WORDS = frozenset(_LISTED.split())
_ANY_PHRASE = "|".join(f"{phrase}|{phrase[0].upper()}{phrase[1:]}" for phrase in _PHRASES)
_WORDS_ANYWHERE = _WORDS.union(re.findall(r"\w+", _ANY_PHRASE))


def may_be_ours(name: str) -> bool:
    """Whether any sentence might have this word, or these words, of its own."""
    parts = re.split("[ '-]", name)
    known = _WORDS_ANYWHERE if parts[1:] else _WORDS
    words = (part for part in parts if any(map(str.isalpha, part)))
    return all(word in known or word.removesuffix("s") in known for word in words)


def is_ours(text: str, start: int, name: str) -> bool:
    """Whether the word that starts here is a function, or is in one of our phrases."""
    if text.startswith("(", start + len(name)):
        return True
    if name.removesuffix("s") not in _ANY_PHRASE:
        return False
    found = re.finditer(rf"\b(?=((?:{_ANY_PHRASE})s?)\b)", text)
    return any(phrase.start(1) <= start < phrase.end(1) for phrase in found)
