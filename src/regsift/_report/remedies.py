"""Options and commands in plain words, for a reader who has no prompt to type them at."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from regsift._report.spelling import settings_in
from regsift._wording import Setting, listing

# The option alone or switched on, and with a value. Each is a singular noun phrase.
_PHRASES = {
    "adjust": ("the correction for multiple tests", "the {Value} correction"),
    "at": ("the list of values", "the value {value}"),
    "by": ("the moderator", "a plot by {value}"),
    "criterion": ("the criterion", "the criterion {VALUE}"),
    "event": ("the event", "{value} as the event"),
    "exclude": ("an exclusion", "the exclusion of line {value}"),
    "experiment": ("the analysis of a designed experiment", ""),
    "family": ("the kind of model", "a {value} model"),
    "firth": ("Firth's correction", ""),
    "frequencies": ("the frequency variable", "{value} as the frequency"),
    "groups": ("the grouping variable", "{value} as the grouping variable"),
    "impute": ("multiple imputation", "a run with {value} imputations"),
    "keep": ("the list of terms kept in", "{value} kept in"),
    "limits": ("limits", "the limits {value}"),
    "lookahead": ("a search that also tries pairs of terms", ""),
    "max_size": ("a largest model size", "a limit of {value} terms"),
    "max_terms": ("a limit on the number of terms", "a limit of {value} terms"),
    "max_vif": ("the limit on VIF", "the limit of {value} on VIF"),
    "method": ("the method", "the {value} method"),
    "n": ("the sample size", "a sample size of {value}"),
    "new": ("new data", "{value} as new data"),
    "offset": ("the offset", "{value} as the offset"),
    "omit_rows": ("the list of rows left out", "a rerun without {rows}"),
    "p_enter": ("p to enter", "a p to enter of {value}"),
    "p_remove": ("p to remove", "a p to remove of {value}"),
    "penalty": ("the penalty", "a penalty of {value}"),
    "repeats": ("the number of resamples", "a bootstrap of {value} resamples"),
    "robust": ("the variance estimator", "the robust ({value}) variance estimator"),
    "shapes": ("a search for curves and interactions", ""),
    "time": ("the time variable", "{value} as the time variable"),
    "time_limit": ("the time limit", "a time limit of {value} s"),
    "trials": ("the number of trials", "{value} as the number of trials"),
    "weights": ("the weight variable", "{value} as the weight"),
}
_SPECIAL: dict[tuple[str, object], str] = {
    ("experiment", False): "the usual search for terms",
    ("robust", "none"): "the classical variance estimator",
    ("family", "gaussian"): "least squares",
    ("family", "binomial"): "logistic regression",
    ("family", "negative_binomial"): "negative binomial regression",
    ("family", "poisson"): "Poisson regression",
}
_ANALYSES = {
    "collinearity": "a check of collinearity",
    "diagnose": "a check of the residuals",
    "effects": "an analysis of effects",
    "fit": "a plain fit",
    "importance": "an analysis of relative importance",
    "lasso": "the lasso",
    "ridge": "ridge regression",
    "optimize": "an optimisation",
    "suppressors": "a check for suppressors",
    "surface": "a response-surface analysis",
    "validate": "a validation",
}
_SYNTAX = {
    r"put center\(\) round": "centre",
    r", as in '~ [^']*'": "",
    r"The table '(\w+)'": r"The full table of \1, not shown here,",
}
"""What only a formula or a program would take, with what a document says in its place."""
_RUN = re.compile(rf"\b([Rr]un) ({'|'.join(_ANALYSES)})\b")


def phrase(setting: Setting) -> str:
    """What the option does. One that has no phrase of its own goes by its name."""
    name, value = setting
    if isinstance(value, str | bool) and (name, value) in _SPECIAL:
        return _SPECIAL[name, value]
    words = name.replace("_", " ")
    alone, valued = _PHRASES.get(name, (f"the {words} setting", f"{words} set to {{value}}"))
    if value is False:
        return f"no {_bare(alone)}"
    if value is ... or value is True:
        return alone
    text = listing(value) if isinstance(value, list | tuple) else str(value)
    text = text.replace("_", " ") if name in ("family", "method") else text
    rows = "those rows" if isinstance(value, list | tuple) and value[1:] else "that row"
    return valued.format(rows=rows, value=text, Value=text.capitalize(), VALUE=text.upper())


def _bare(words: str) -> str:
    return re.sub("^(the|an?) ", "", words)


def in_words(text: str, controls: Collection[str] | None = None, names: Iterable[str] = ()) -> str:
    """The text for a document; or for a page with these `controls`, and Python for the rest.

    The user's `names` stay as they are, even one such as "Placebo n=12".
    """
    for start, end, setting in reversed(settings_in(text, names)):
        words = phrase(setting)
        before = text[:start]
        if re.search(r"\b(the|an?|another) $", before, re.IGNORECASE):
            words = _bare(words)
        elif (not start or before.endswith(". ")) and not words.startswith(str(setting.value)):
            words = words[0].upper() + words[1:]
        if controls is not None and setting.name not in controls:
            words += f" (in Python, {setting.in_python()})"
        text = re.sub(r"\bgive $", "use ", re.sub(r"\bGive $", "Use ", before)) + words + text[end:]
    if controls is None:
        for syntax, words in _SYNTAX.items():
            text = re.sub(syntax, words, text)
    return _RUN.sub(lambda found: f"{found[1]} {_ANALYSES[found[2]]}", text)


def analyses_in(text: str) -> dict[str, str]:
    """Each function that the text says to run, with its phrase."""
    return {name: _ANALYSES[name] for _, name in _RUN.findall(text)}


def without_advice(note: str, names: Collection[str] = ()) -> str:
    """A note on how a file was read, less the sentences on how else it could be."""
    while (found := settings_in(note, names)) and (start := note.rfind(". ", 0, found[-1][0])) >= 0:
        end = note.find(". ", found[-1][1])
        note = note[: start + 1] + (note[end + 1 :] if end >= 0 else "")
    return in_words(note, names=names)
