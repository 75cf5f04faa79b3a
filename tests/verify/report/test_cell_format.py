"""Formatted numbers preserve the order and the bounds of the stored ones."""

import json
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verify.report.cell_format import format_cell, format_interval, with_distinguishing_digits

numbers = st.floats(-1e30, 1e30, allow_subnormal=False)
deterministic = settings(derandomize=True, deadline=None, max_examples=100, database=None)


@pytest.mark.slow
@deterministic
@given(st.lists(numbers, min_size=1, max_size=4))
def test_counterexample_variables_round_trip_exactly(vector):
    text = format_cell(with_distinguishing_digits({"z": vector}, (), "")["z"])
    assert json.loads(text) == vector


@pytest.mark.slow
@deterministic
@given(st.floats(1e-9, 1e9), st.integers(1, 15))
def test_counterexample_sides_keep_their_order(smaller, gap_exponent):
    larger = smaller * (1 + 10.0**-gap_exponent)
    row = with_distinguishing_digits({"a": {"value": larger}, "b": smaller}, "ab", "a ≤ b")
    assert float(format_cell(row["a"])) > float(format_cell(row["b"]))
    row = with_distinguishing_digits({"a": 1 + 10.0**-gap_exponent}, "a", "a ≤ 1")
    assert float(format_cell(row["a"])) > 1


@deterministic
@given(numbers, numbers)
def test_formatted_interval_encloses_the_stored_one(a, b):
    lower, upper = sorted([a, b])
    if interval := format_interval({"value": a, "lower": lower, "upper": upper})[1]:
        low, high = map(Fraction, interval.strip("[]").split(", "))
        assert low <= Fraction(repr(lower)) <= Fraction(repr(upper)) <= high
