"""Newton's method with step halving: the one loop behind every generalised fit.

It runs a batch of models, and drops each from the batch once it has converged. How a step is found
is the caller's affair: by `irls`, for a `batch` in memory, or with some coefficients `constrained`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regsift._arrays import Bools, Floats, Ints

TOLERANCE = 1e-12
"""The Newton decrement at which a fit has converged, relative to its scale of deviance."""

# Enough to make an aliased column harmless. It shortens steps, and does not move the maximum.
_DAMPING = 1e-14


class NewtonStep(NamedTuple):
    """For each model of a batch, a point and the way on from it. The first two are model × axis.

    Attributes:
        deviance: At the `origin`.
        decrement: The drop in deviance that the step predicts, g'H⁻¹g: the Newton decrement,
            squared. NaN gives the model up.
        tolerance: A decrement below this makes the step the last.
        ceiling: The step is halved for as long as it leads to a higher deviance than this.
    """

    origin: Floats
    change: Floats
    deviance: Floats
    decrement: Floats
    tolerance: Floats
    ceiling: Floats

    @classmethod
    def first(cls, origin: Floats, change: Floats = 0.0, ceiling: float = np.inf) -> NewtonStep:
        """The way to the starting point, for one model or for a row of `origin` each."""
        origin = np.atleast_2d(origin)
        figures = np.full((len(origin), 4), [np.inf, np.inf, 0.0, ceiling]).T
        return cls(origin, np.broadcast_to(change, origin.shape), *figures)

    @classmethod
    def single(
        cls,
        origin: Floats,
        change: Floats,
        deviance: float,
        decrement: float,
        tolerance: float,
        ceiling: float,
    ) -> NewtonStep:
        """A batch of one."""
        figures = np.array([[deviance], [decrement], [tolerance], [ceiling]])
        return cls(origin[None], change[None], *figures)

    @property
    def end(self) -> Floats:
        return self.origin + self.change

    @property
    def has_converged(self) -> Bools:
        return self.decrement < self.tolerance

    def overshoots(self, deviance: Floats | float) -> Bools:
        """Whether the step was too long, given the deviance at its end."""
        return ~(deviance <= self.ceiling)

    def take(self, models: Ints | Bools) -> NewtonStep:
        return NewtonStep(*(field[models] for field in self))

    def halved(self) -> NewtonStep:
        return self._replace(change=self.change / 2)

    def updated(self, models: Ints, steps: NewtonStep) -> NewtonStep:
        """With other steps for these models, which are in order."""
        if len(models) == len(self.origin):
            return steps
        updated = NewtonStep(*map(np.array, self))
        for field, values in zip(updated, steps, strict=True):
            field[models] = values
        return updated


def minimise(
    propose: Callable[[Ints, NewtonStep], NewtonStep | None],
    first: NewtonStep,
    most_iterations: int = 200,
) -> NewtonStep:
    """Each model's last step.

    `propose` is given the models that are still running and the step that each has just taken. It
    returns the next steps, from the ends of those. If all of them overshoot, it may return None.
    """
    running, step, last = np.arange(len(first.origin)), first, first
    for _ in range(most_iterations if len(running) else 0):
        step = _next(step, propose(running, step))
        is_done = step.has_converged | np.isnan(step.decrement)
        if is_done.all():
            break
        if is_done.any():
            last = last.updated(running, step)
            running, step = running[~is_done], step.take(~is_done)
    return last.updated(running, step)


def _next(taken: NewtonStep, proposed: NewtonStep | None) -> NewtonStep:
    """The proposed steps, but half of the one taken wherever that overshot."""
    if proposed is None:
        return taken.halved()
    if not (back := taken.overshoots(proposed.deviance).nonzero()[0]).size:
        return proposed
    return proposed.updated(back, taken.take(back).halved())


def damped(hessian: Floats, least: float = 1e-200) -> Floats:
    """The same matrices, made just positive definite in place."""
    diagonal = np.einsum("...ii->...i", hessian)
    diagonal += _DAMPING * diagonal.sum(axis=-1, keepdims=True) + least
    return hessian
