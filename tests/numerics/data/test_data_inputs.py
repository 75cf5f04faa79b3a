import numpy as np
import pandas as pd
import pytest

from numerics.data.precision import infer_precision
from numerics.data.validation import validate_data
from theory import InputError

X = np.random.default_rng(0).normal(size=(600, 4))


def round_as_text(values, form):
    return np.char.mod(form, values).astype(float)


FORMATS = {
    "float64": lambda x: x,
    "float32": lambda x: x.astype("f4"),
    "6 significant digits": lambda x: round_as_text(x, "%.6g"),
    "steps of 1e-06": lambda x: round_as_text(x, "%.6f"),
    "12 significant digits": lambda x: round_as_text(x, "%.11e"),
}


@pytest.mark.parametrize(
    ("store", "name"),
    [
        *((store, name) for name, store in FORMATS.items()),
        (lambda x: x.astype("f2"), "float16"),
        (lambda x: x.astype("f4").astype(str), "float32"),
        (lambda x: round_as_text(x.astype("f4"), "%.10g"), "float32"),
        (lambda x: round_as_text(x, "%.6g").astype("f4"), "6 significant digits"),
        (lambda x: round_as_text(x, "%.4f").astype("f4"), "steps of 0.0001"),
        (lambda x: round_as_text(x, "%.13f"), "steps of 1e-13"),
        (lambda x: round_as_text(x.astype("f4"), "%.8f"), "float32"),
        (lambda x: round_as_text(x.astype("f4"), "%.6f"), "steps of 1e-06"),
        (lambda x: round_as_text(x, "%.8g"), "8 significant digits"),
        (lambda x: np.rint(x * 30) / 255, "steps of 0.00392157"),
    ],
)
@pytest.mark.parametrize("n", [5, 600])
def test_precision_is_named_and_bounds_the_rounding(store, name, n):
    stored = store(X[:n]).astype(float)
    precision = infer_precision(stored)
    if n > 5:
        assert precision.name == name
    if "392157" not in name:
        assert (np.abs(stored - X[:n]) <= precision.bound_errors(stored)).all()


@pytest.mark.parametrize("scale", [1e-100, 1.0, 1e100])
def test_precision_is_scale_invariant(scale):
    assert infer_precision(round_as_text(X, "%.6g") * scale).name == "6 significant digits"
    assert infer_precision(np.rint(X * 1e4) * scale).absolute == pytest.approx(scale / 2, abs=0)
    assert infer_precision(X * scale).name == "float64"


@pytest.mark.parametrize("store", FORMATS.values(), ids=FORMATS)
def test_row_centering_lowers_rank(store):
    with pytest.raises(InputError, match="rank 3 of 4"):
        validate_data(store(X - X.mean(axis=1, keepdims=True)))


@pytest.mark.parametrize(
    "samples",
    [
        np.eye(4, dtype=int),
        (X > 2).astype(int),
        X * [1, 1e-20, 1, 1e20],
        X * np.r_[1e30, np.ones(599)][:, None],
        X @ (np.ones((4, 4)) + 1e-9 * np.eye(4)),
        np.vstack([X, X, 0 * X]),
    ],
)
def test_ill_scaled_full_rank_data_are_accepted(samples):
    data = validate_data(samples)
    assert np.array_equal(data.values * data.scale, samples)


@pytest.mark.parametrize(
    ("samples", "K", "message"),
    [
        (np.where(X[2, 1] == X, np.nan, X), None, "nan at row 3, column 2"),
        (X + 1j, None, "complex"),
        (X[:0], None, "empty"),
        (X[:60].T, None, r"X\.T, or use --transpose"),
        (X[:60].T, 4, r"X\.T, or use --transpose"),
        (X, 5, "600×4, but the dictionary is 5×5"),
        (X * [1, 1, 0, 1], None, "column 3 of X is all zero"),
        (pd.DataFrame(X * [1, 1, 0, 1], columns=list("abcd")), None, r"column 3 \('c'\)"),
        (np.broadcast_to(np.float32(1), (10**9, 4)), None, "limit"),
        (np.broadcast_to(1.0, (10**5, 5000)), None, "4,096 columns"),
    ],
)
def test_invalid_data_are_rejected(samples, K, message):
    with pytest.raises(InputError, match=message):
        validate_data(samples, K)


def test_array_likes_convert_to_contiguous_array(tmp_path):
    np.save(tmp_path / "X.npy", X)
    for form in np.load(tmp_path / "X.npy", mmap_mode="r"), np.asfortranarray(X), pd.DataFrame(X), X.tolist():
        data = validate_data(form)
        assert data.values.flags.c_contiguous
        assert np.array_equal(data.values * data.scale, X)
