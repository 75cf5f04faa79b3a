"""The verdict, the bracket, the descent and the reason, against HiGHS and closed forms."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from numerics import certify, objective, sample
from numerics.data.linalg import normalize_columns
from numerics.sharpness import row_programs
from numerics.sharpness.interior_point import iter_central_path
from theory import (
    BernoulliGaussian,
    InputError,
    NonNegativeSparseGaussian,
    SparseGaussian,
    WideBracketWarning,
    constant_collinearity,
    identifiability,
)

cases = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "certify_cases.py")))

D = normalize_columns(np.eye(5) + 0.1 * np.random.default_rng(0).standard_normal((5, 5)))
A = sample(SparseGaussian(5, 2), 500, rng=1)
X = A @ D.T
B = cases.solve_with_highs(A, D.T @ D)


def contains_value(bracket, b):
    """Allow for the error of HiGHS, which is about 1e-9."""
    return bracket.lower <= b * (1 + 1e-8) and b * (1 - 1e-8) <= bracket.upper


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(50))
def test_verdict_and_bracket_agree_with_highs(seed):
    D, A = cases.make_agreement_case(seed)
    X, b = A @ D.T, cases.solve_with_highs(A, D.T @ D)
    result = certify(D, X)
    assert result.verdict == ("sharp" if b < 1 else "not_sharp")
    assert contains_value(result.dual_norm, b)
    if b < 1:
        assert result.descent is None
    elif b > 1 + 1e-5:
        assert objective(result.descent, X) < objective(D, X)
        assert np.allclose(np.linalg.norm(result.descent, axis=0), 1)
    narrow = certify(D, X, rtol=1e-6).dual_norm
    assert contains_value(narrow, b)
    assert narrow.relative_width <= 1e-6


@pytest.mark.parametrize("rtol", [0.1, 1e-3, 1e-8])
@pytest.mark.parametrize("mu", [-0.7, 0.05, 0.3, 0.9])
def test_one_sparse_samples_match_closed_form(mu, rtol):
    # Then z_kj = -mu c_j and ||Z_k w||_1 = Σ_j |w_j| c_j, whatever the amplitudes.
    D = constant_collinearity(2, mu)
    result = certify(D, sample(SparseGaussian(2, 1), 30, rng=0) @ D.T, rtol=rtol).dual_norm
    assert abs(mu) in result
    assert result.relative_width <= rtol


def test_two_atoms_match_closed_form():
    A, D = sample(BernoulliGaussian(2, 0.6), 40, rng=3), constant_collinearity(2, 0.4)
    norms = [abs(np.sign(a) @ b - 0.4 * abs(b).sum()) / abs(b[a == 0]).sum() for a, b in (A.T, A.T[::-1])]
    result = certify(D, A @ D.T, rtol=1e-9)
    assert result.dual_norm.value == pytest.approx(max(norms), rel=1e-9)
    assert result.worst_atom == np.argmax(norms)


def test_large_sample_approaches_population_norm():
    model = SparseGaussian(5, 2)
    result = certify(D, sample(model, 40_000, rng=0) @ D.T, rtol=0.01)
    assert result.dual_norm.value == pytest.approx(identifiability(model, D).dual_norm.value, abs=0.03)


def test_atom_batching_does_not_change_result(monkeypatch):
    monkeypatch.setattr(row_programs, "_MAX_GRAM_ENTRIES", 50)
    assert certify(D, X, rtol=1e-7).dual_norm.value == pytest.approx(B, rel=1e-7)


@pytest.mark.parametrize(("count", "verdict"), [(2, "sharp"), (3, "undecided"), (4, "not_sharp")])
def test_exact_boundary_is_undecided(count, verdict):
    result = certify(np.eye(2), [[1, 0]] * 3 + [[0, 1]] * 3 + [[1, 1]] * count, rtol=1e-9)
    assert result.verdict == verdict
    assert count / 3 in result.dual_norm
    assert ("Too close to call" in result.reason) == (verdict == "undecided")


def test_always_cooccurring_atoms_are_degenerate():
    coupled = A.copy()
    coupled[:, 1] = np.where(A[:, 0], 1 + A[:, 0] ** 2, 0)
    result = certify(D, coupled @ D.T)
    assert (result.verdict, result.identified, result.dual_norm.lower) == ("not_sharp", False, np.inf)
    assert result.worst_atom in (0, 1)
    assert f"Too few samples lack atom {result.worst_atom + 1} " in result.reason
    assert objective(result.descent, coupled @ D.T) < objective(D, coupled @ D.T)


SIGNS = np.random.default_rng(2).choice([-1, 1], (len(X), 1))
EQUIVALENT_PROBLEMS = {
    "1e100": (D, X * 1e100),
    "1e-100": (D, X * 1e-100),
    "atoms of 1e100 and 1e-100": (D * [1e100, 1e-100, -1, 3, 1], X),
    "atoms reversed": (D[:, ::-1], X),
    "signs flipped": (D, X * SIGNS),
    "repeated": (D, np.vstack([X, X * SIGNS, 0.3 * X, 0 * X])),
}


@pytest.mark.parametrize("name", EQUIVALENT_PROBLEMS)
def test_dual_norm_is_invariant_under_symmetries(name):
    result = certify(*EQUIVALENT_PROBLEMS[name], rtol=1e-7)
    assert (result.verdict, result.identified) == ("sharp", True)
    assert result.dual_norm.value == pytest.approx(B, rel=1e-7)


def test_duplicates_count_in_dual_norm():
    weighted = np.vstack([A, *[A[:20]] * 10])
    b = cases.solve_with_highs(weighted, D.T @ D)
    assert abs(b - B) > 0.01
    assert certify(D, weighted @ D.T, rtol=1e-7).dual_norm.value == pytest.approx(b, rel=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("format_name", cases.FORMATS)
def test_rounding_gives_same_or_undecided_verdict(format_name):
    quantize = cases.FORMATS[format_name]
    result = certify(quantize(D), quantize(X))
    assert (result.verdict, result.identified) == ("sharp", True)
    assert contains_value(result.dual_norm, B)
    for seed in range(1, 10):
        atoms, A = cases.make_agreement_case(seed)
        verdict = certify(quantize(atoms), quantize(A @ atoms.T)).verdict
        assert verdict in (certify(atoms, A @ atoms.T).verdict, "undecided")


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1, 100, 1e5])
@pytest.mark.parametrize("style", ["%.6f", "%.8f", "%.13f", "%.15f", "%.7g", "%.15g"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_text_round_trip_preserves_verdict(dtype, style, scale):
    result = certify(D, cases.make_text_rounder(style)((scale * X).astype(dtype)))
    assert (result.verdict, result.identified) == ("sharp", True)


@pytest.mark.parametrize("format_name", ["float32", "6 digits"])
def test_small_rounded_sample_far_from_boundary_is_decided(format_name):
    D, quantize = constant_collinearity(2, 0.3), cases.FORMATS[format_name]
    for seed in range(10):
        X = sample(BernoulliGaussian(2, 0.4), 20, rng=seed) @ D.T
        assert certify(quantize(D), quantize(X)).verdict == certify(D, X).verdict


def test_six_digits_are_undecided_near_boundary():
    quantize = cases.FORMATS["6 digits"]
    D, A = cases.make_agreement_case(40)
    assert certify(quantize(D), quantize(A @ D.T)).verdict == "undecided"
    with pytest.warns(WideBracketWarning, match="6 significant digits"):
        certify(quantize(D), quantize(A @ D.T), rtol=1e-9)


@pytest.mark.parametrize("D_rounded", [D.round(4), D.astype(np.float32), np.rint(2000 * D)])
def test_low_precision_atoms_are_exact_if_they_generated_data(D_rounded):
    exact, atoms = certify(D_rounded, A @ D_rounded.T, rtol=1e-8), normalize_columns(D_rounded.astype(float))
    b = cases.solve_with_highs(A * np.linalg.norm(D_rounded.astype(float), axis=0), atoms.T @ atoms)
    assert exact.precision < 1e-15
    assert exact.dual_norm.value == pytest.approx(b, rel=1e-7)
    rounded = certify(D_rounded, X)
    assert rounded.precision > 1e-8
    assert contains_value(rounded.dual_norm, B)


def test_undetected_rounding_is_reported_and_can_be_specified():
    rescaled = X.astype(np.float32) / np.float64(3.3)
    result = certify(D, rescaled)
    assert (result.verdict, result.identified) == ("not_sharp", False)
    assert 1e-9 < float(result.reason.split("by up to ")[1].split()[0]) < 1e-7
    stated = certify(D, rescaled, precision=1e-7)
    assert (stated.verdict, stated.identified, stated.precision) == ("sharp", True, 1e-7)
    assert certify(D, X.astype(np.float32), precision=0).verdict == "not_sharp"


@pytest.mark.parametrize("noise", [1e-10, 1e-5, 1e-2])
def test_noise_or_approximate_dictionary_gives_no_exact_zeros(noise):
    rng = np.random.default_rng(0)
    for atoms, data in (D, rng.normal(X, noise)), (rng.normal(D, noise), X):
        result = certify(atoms, data)
        assert (result.verdict, result.identified) == ("not_sharp", False)
        assert result.reason.startswith("No exact zeros")
        assert objective(result.descent, data) < objective(atoms, data)


def test_two_decimal_dictionary_is_reported_as_approximate():
    assert "approximate" in certify(D.round(2), (30 * X).round(2)).reason


@pytest.mark.parametrize(
    ("model", "mu", "n", "expected"),
    [
        (SparseGaussian(6, 2), 0.1, 2000, "A sharp local minimum: the dual norm is at most 0."),
        (SparseGaussian(6, 4), 0.5, 2000, "is too coherent with the others"),
        (NonNegativeSparseGaussian(6, 4), 0, 2000, "too one-sided"),
        (SparseGaussian(10, 5), 0, 60, "Probably too few samples"),
        (SparseGaussian(10, 5), 0, 14, "Too few samples lack atom"),
        (SparseGaussian(6, 6), 0, 200, "noisy or not sparse"),
    ],
)
def test_reason_states_cause(model, mu, n, expected):
    D = constant_collinearity(model.K, mu)
    result = certify(D, sample(model, n, rng=0) @ D.T)
    assert expected in result.reason
    assert ("so this is the true dictionary" in result.reason) == result.identified


def test_worst_atom_belongs_to_coherent_pair():
    D = np.eye(6)
    D[:, 4] = [0, 0, 0.95, 0, np.sqrt(1 - 0.95**2), 0]
    result = certify(D, sample(SparseGaussian(6, 3), 3000, rng=0) @ D.T, trust_zeros=True)
    assert (result.verdict, result.identified) == ("not_sharp", True)
    assert result.worst_atom in (2, 4)
    assert f"atom {result.worst_atom + 1} (counting from 1) is too coherent" in result.reason


@pytest.mark.parametrize("option", [{"rtol": 0}, {"rtol": 2}, {"precision": -1e-6}, {"precision": "fine"}])
def test_invalid_options_are_rejected(option):
    with pytest.raises(InputError, match=next(iter(option))):
        certify(D, X, **option)


def test_amplitudes_concentrated_at_zero_are_undecided_in_float32():
    # Few samples truly lack an atom, but in many more it is too small for float32, which alone looks sharp.
    rng, reversed_by_rounding = np.random.default_rng(0), 0
    for _ in range(40):
        A = rng.gamma(0.1, size=(200, 4)) * rng.choice([-1, 1], (200, 4)) * (rng.random((200, 4)) < 0.6)
        atoms = normalize_columns(np.eye(4) + 0.1 * rng.standard_normal((4, 4)))
        resolved = A * (np.abs(A) > 1e-7 * np.linalg.norm(A, axis=1, keepdims=True))
        true, apparent = (cases.bound_true_dual_norm(values, atoms.T @ atoms) for values in (A, resolved))
        if apparent.upper < 1 <= true.lower:
            reversed_by_rounding += 1
            result = certify(atoms, (A @ atoms.T).astype(np.float32))
            assert result.verdict == "undecided"
            assert "may be nonzeros too small" in result.reason
    assert reversed_by_rounding


@pytest.mark.slow
@pytest.mark.parametrize("law", cases.AMPLITUDES)
def test_rounding_reverses_no_verdict(law):
    for seed, quantize in enumerate([*cases.FORMATS.values(), *cases.COARSE_FORMATS.values()][1:-1]):
        atoms, A = cases.make_varied_case(seed, law)
        truth = cases.bound_true_dual_norm(A, atoms.T @ atoms)
        verdict = certify(quantize(atoms), quantize(A @ atoms.T), descent=False).verdict
        assert verdict in ("sharp" if truth.upper < 1 else "not_sharp", "undecided")


@pytest.mark.parametrize(
    ("seed", "law", "format_name"),
    [
        (409153, "log-normal, σ = 4", "3 decimals"),  # short samples have zeros whether or not D is exact
        (407273, "Gamma(0.1) for one atom", "3 decimals"),  # every entry of D has at most two digits
        (404411, "Gamma(0.03)", "8-bit integers"),  # few rows survive the rounding
        (406985, "Gamma(0.03)", "8-bit integers"),
    ],
)
def test_rounded_values_are_not_treated_as_exact(seed, law, format_name):
    (atoms, A), quantize = cases.make_varied_case(seed, law), cases.COARSE_FORMATS[format_name]
    truth = "sharp" if cases.bound_true_dual_norm(A, atoms.T @ atoms).upper < 1 else "not_sharp"
    assert certify(quantize(atoms), quantize(A @ atoms.T)).verdict in (truth, "undecided")


@pytest.mark.parametrize("seed", [22, 55])
def test_interior_point_iterates_are_finite_if_rank_deficient(seed):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(6, 3)) * (rng.random((6, 3)) < 0.3)
    assert np.linalg.matrix_rank(Z) == 2
    assert all(np.isfinite(w).all() for w, _ in iter_central_path(Z, np.array([1, 0.5, 0.2]), np.ones(3)))
