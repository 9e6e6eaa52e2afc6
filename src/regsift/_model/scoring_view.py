"""What came of predicting more rows than can be shown."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from regsift._formula.syntax import spell
from regsift._io.dataset import Dataset
from regsift._model.prediction import Prediction, unpredicted
from regsift._model.predictor import Predictor
from regsift._report.document import Document, Finding
from regsift._result import Result
from regsift._wording import count, some_of

_NAMED = 3
_OUTSIDE = ""


class Scored(NamedTuple):
    """Some rows' account. `marked` has, for each note, its count of rows and the first of them."""

    n: int
    confirmation: Any
    marked: Mapping[str, tuple[int, list[str]]]

    @classmethod
    def of(cls, prediction: Prediction) -> Scored:
        linear, place = prediction.linear, prediction.dataset.place
        marked = {
            note: (len(rows), [*map(place, rows[:_NAMED].tolist())])
            for note, where in {**linear.notes, _OUTSIDE: linear.outside}.items()
            if len(rows := np.flatnonzero(where))
        }
        return cls(prediction.n, prediction.confirmation, marked)

    def merged(self, other: Scored) -> Scored:
        marked = dict(self.marked)
        for note, (rows, places) in other.marked.items():
            before, first = marked.get(note, (0, []))
            marked[note] = before + rows, [*first, *places][:_NAMED]
        mine, theirs = self.confirmation, other.confirmation
        confirmation = mine.merged(theirs) if mine and theirs else mine or theirs
        return Scored(self.n + other.n, confirmation, marked)


class Scoring(Result):
    """The account of a file's predictions. The rows themselves are in the file that was written."""

    kind = "prediction"
    fields = ("response", "n", "level", "confirmation")

    def __init__(
        self, predictor: Predictor, level: float, scored: Scored, outline: Dataset
    ) -> None:
        self.predictor, self.level, self.marked = predictor, level, scored.marked
        self.n, self.confirmation = scored.n, scored.confirmation
        self.name, self.notes = outline.name, outline.notes
        self.response = spell(predictor.design.response)

    def _field(self, name: str) -> Any:
        if name == "confirmation" and self.confirmation:
            return self.confirmation.to_dict()
        return super()._field(name)

    def _places(self, note: str) -> str:
        rows, first = self.marked[note]
        return some_of(first, rows)

    def _find(self) -> list[Finding]:
        notes = sorted(self.marked.keys() - {_OUTSIDE}, key=lambda n: (-self.marked[n][0], n))
        found = [unpredicted(self._places(note), note) for note in notes[:20]]
        if _OUTSIDE in self.marked:
            seen = f"Outside the region of the data: {self._places(_OUTSIDE)}."
            remedy = "Treat these as extrapolations. The column 'outside' marks them."
            found.append(Finding("caution", seen, remedy=remedy))
        if self.confirmation:
            found.append(self.confirmation.finding(self.level))
        return found

    def document(self) -> Document:
        facts = [self.confirmation.facts()] if self.confirmation else []
        subtitle = f"{self.name}, {count(self.n, 'row')}"
        return Document(
            f"Predictions of {self.response}", subtitle, [*self.findings, *facts], self.notes
        )
