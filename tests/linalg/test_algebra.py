"""The shared algebra, against NumPy's least squares."""

import numpy as np
import pytest

from regsift._linalg.cholesky import forward_solve, solve_batch
from regsift._linalg.projection import Projection
from regsift._linalg.sweep import sweep
from regsift._linalg.triangular import from_columns, invert_upper, is_far_from_singular


def rows(*shape):
    return np.random.default_rng(0).standard_normal(shape)


@pytest.mark.parametrize("size", [0, 5, 300])
def test_a_triangle_of_any_size_is_inverted(size):
    upper = np.linalg.qr(rows(2 * size, size), mode="r")
    np.testing.assert_allclose(invert_upper(upper) @ upper, np.eye(size), atol=1e-12)


@pytest.mark.parametrize("width", [4, 12, 31])
@pytest.mark.parametrize("batch", [3, 40])
@pytest.mark.parametrize("is_aliased", [False, True])
def test_every_route_gives_the_same_fit_and_the_same_aliased_column(width, batch, is_aliased):
    data = rows(batch, 40, width + 1)
    if is_aliased:
        data[1, :, 2] = data[1, :, 0] - data[1, :, 1]
    grams = data.mT @ data
    effects, is_kept = forward_solve(grams[:, :-1, :-1], grams[:, :-1, -1:])
    solution = solve_batch(grams.T, True)
    for at, each in enumerate(data):
        kept = [j for j in range(width) if not (is_aliased and (at, j) == (1, 2))]
        coef, [rss], *_ = np.linalg.lstsq(each[:, kept], each[:, -1])
        assert from_columns(each, np.full(width + 1, 1e-11)).kept.tolist() == kept
        assert np.flatnonzero(is_kept[at]).tolist() == kept
        assert np.flatnonzero(solution.is_kept[:, at]).tolist() == kept
        assert grams[at, -1, -1] - np.sum(effects[at] ** 2) == pytest.approx(rss)
        assert solution.rss[at] == pytest.approx(rss)
        np.testing.assert_allclose(solution.coef[kept, at], coef)
        np.testing.assert_allclose(Projection(each[:, kept]).slopes(each[:, -1]), coef)


def test_a_projection_gives_the_swept_matrix():
    data = rows(30, 6)
    swept = Projection(data[:, :4]).swept(data[:, 4:])
    np.testing.assert_allclose(swept, sweep(data.T @ data, slice(4)))
    np.testing.assert_allclose(swept[:4, 4:], np.linalg.lstsq(data[:, :4], data[:, 4:])[0])


@pytest.mark.parametrize(("gap", "is_far"), [(1.0, True), (1e-3, False), (0.0, False)])
def test_single_precision_vouches_only_for_columns_far_from_dependent(gap, is_far):
    x = rows(900, 300) + rows(900, 1)
    x[:, 200] = x[:, :200].mean(axis=1) + gap * x[:, 200]
    assert is_far_from_singular(np.corrcoef(x.T)) is is_far
