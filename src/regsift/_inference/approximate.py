"""A search by likelihood, rerun on the least-squares problem that approximates it.

About a model that the search has chosen, an entry is then judged by its score test and a removal
by its Wald test, and no move needs a refit.
"""

from __future__ import annotations

import numpy as np

from regsift._arrays import Bools, Floats
from regsift._glm.batch import fit_columns
from regsift._glm.problems import GlmProblems
from regsift._glm.working import finite_predictors, linearised, null_predictors
from regsift._search.procedure import Procedure


def pilots(procedure: Procedure, problems: GlmProblems) -> Floats:
    """A linear predictor for each problem, from its own rows: that of a search about its null."""
    members = select_about(null_predictors(problems), procedure.stand_in(), problems)
    columns = members.repeat(np.diff(procedure.scope.starts), axis=1)
    return finite_predictors(problems, fit_columns(problems, columns))


def select_about(etas: Floats, procedure: Procedure, problems: GlmProblems) -> Bools:
    return procedure.select(linearised(problems, etas))
