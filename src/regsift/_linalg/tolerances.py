"""Every tolerance of the algebra. Columns are taken to have unit length.

A column is aliased when what the others leave of it is no more than rounding. From the rows, or a
root that stands in for them, that is judged by the column's own noise, which starts from the first
two figures here. From cross-products it is judged by `ALIASED`.
"""

VALUE_NOISE = 1e-14
"""Values saved to 15 digits, as spreadsheets do, differ from their formula by about this much."""
ARITHMETIC_NOISE = 2e-13
"""What a QR of millions of rows can add to a column."""
ROOT_NOISE = 1e-11
"""The noise of a column whose own is not known, such as one that was resampled or recoded."""
ENTRY_LENGTH = 100 * ROOT_NOISE
"""The length that a column must have left to add to the rank of a subset, which is found by QR."""

ALIASED = 1e-11
"""The share of a column's sum of squares that cross-products cannot tell from zero.

As a ridge, it keeps singular cross-products invertible and moves no slope.
"""
PIVOT_NOISE = 1e-13
"""The share that the rounding of one small factorisation can leave of an aliased column."""
ENTRY_TOLERANCE = 100 * ALIASED
"""The share of its sum of squares that a column must have left to be tried in a model.

What is left is then found from a matrix that was swept already, whose rounding has built up.
"""
EXACT_FIT = 1e-12
"""A share of the response's sum of squares that, from cross-products, is as good as none."""

SMALL_RISK, LARGE_RISK = 1e3, 1e5
"""How far cross-products may magnify rounding in a fit, before it goes back to the rows.

Small data hold out for more digits, as a second pass over them is all but free.
"""
SEARCH_RISK = 1e6
"""Beyond this, a search cannot rank its moves from cross-products either."""
ORDERING_RISK = 1e8
"""Beyond this, cross-products are not factorised even for a mean over many orders of entry."""
