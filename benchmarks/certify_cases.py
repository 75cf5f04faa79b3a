"""Seeded problems for the certificate, and an independent solver. Tests run the first few of each kind."""

import itertools

import numpy as np
import scipy

import theory
from numerics import sample
from numerics.data.linalg import normalize_columns
from numerics.problems import random_problem, two_dimensional_model
from numerics.sharpness.row_programs import bound_sample_dual_norm
from numerics.sharpness.slopes import Slopes


def solve_with_highs(A, M, included=True):
    """Compute the dual norm from the true coefficients, by HiGHS. The objective sums those `included`."""
    K, norms = len(M), []
    B = (np.sign(A) * included).T @ A - M * (np.abs(A) * included).sum(axis=0)
    for k in range(K):
        Z, z = np.delete(A[A[:, k] == 0], k, axis=1), np.delete(B[k], k)
        if len(Z) < K - 1 or np.linalg.matrix_rank(Z) < K - 1:
            return np.inf
        # max t subject to Zᵀu = t z and |u| <= 1: K - 1 equations and simple bounds, HiGHS's best form.
        cost = np.append(np.zeros(len(Z)), -1)
        bounds = np.array([(-1, 1)] * len(Z) + [(0, 1e9)])
        equations = scipy.sparse.csc_array(np.column_stack([Z.T, -z]))
        result = scipy.optimize.linprog(
            cost, A_eq=equations, b_eq=np.zeros(K - 1), bounds=bounds, options={"presolve": False}
        )
        norms.append(1 / result.x[-1])
    return max(norms)


def draw_model(rng, K):
    """Draw a signed, non-negative, Laplace or Bernoulli model, with up to two thirds nonzeros."""
    s = int(rng.integers(1, 2 * K // 3 + 1))
    models = theory.SparseGaussian, theory.NonNegativeSparseGaussian, theory.SparseLaplace
    kind = rng.integers(4)
    return theory.BernoulliGaussian(K, s / K) if kind == 3 else models[kind](K, s)


def make_agreement_case(seed):
    """Return (D, A): every tenth within 1e-4 of the boundary, every fifth with very few samples."""
    rng = np.random.default_rng([1, seed])
    while True:
        K = int(rng.integers(2, 9))
        A = sample(draw_model(rng, K), K * int(rng.integers(2, 5) if seed % 5 == 1 else 30), rng=rng)
        if seed % 5 == 2:
            A *= 10 ** rng.uniform(-2, 2, (len(A), 1))
        perturbation = 0.3 * rng.standard_normal((K, K))
        D = normalize_columns(np.eye(K) + perturbation)
        if np.linalg.matrix_rank(A) < K:
            continue
        if seed % 10 or (D := find_near_boundary(A, perturbation, rng)) is not None:
            return D, A


def find_near_boundary(A, perturbation, rng):
    """Find a dictionary between I and nearly parallel atoms whose dual norm is 1e-7 to 1e-4 from 1."""
    target = 1 + rng.choice([-1, 1]) * 10 ** rng.uniform(-7, -4)

    def make_dictionary(t):
        return normalize_columns(np.eye(len(perturbation)) + t * (1 + perturbation))

    def compute_error(t):
        return solve_with_highs(A, make_dictionary(t).T @ make_dictionary(t)) - target

    if compute_error(0) < 0 < compute_error(2):
        return make_dictionary(scipy.optimize.brentq(compute_error, 0, 2, xtol=1e-9))
    return None


def make_text_rounder(format_name):
    return lambda values: np.reshape([float(format_name % v) for v in values.ravel().tolist()], values.shape)


FORMATS = {
    "float64": lambda values: values,
    "float32": lambda values: values.astype(np.float32),
    "6 digits": make_text_rounder("%.6g"),
    "4 digits": make_text_rounder("%.4g"),
    "5 decimals": lambda values: values.round(5),
    "16-bit integers": lambda values: np.rint(values * 32_767 / np.abs(values).max()),
}


def repeat_samples(X, rng):
    """Repeat each sample 2 to 6 times, with random signs, and in half of the cases with random gains."""
    X = np.repeat(X, rng.integers(2, 7), axis=0)
    gains = rng.uniform(0.5, 2, (len(X), 1)) if rng.random() < 0.5 else 1
    return rng.permutation(X * gains * rng.choice([-1, 1], (len(X), 1)))


def repeat_with_noise(X, rng):
    """Repeat each sample, with relative errors from 1e-8 to 1e-4."""
    X = np.repeat(X, rng.integers(2, 7), axis=0)
    return X * rng.normal(1, 10 ** rng.uniform(-8, -4), X.shape)


def interpolate_samples(X, rng):
    times = np.arange(0, len(X) - 1, 1 / rng.integers(2, 6))
    return np.column_stack([np.interp(times, np.arange(len(X)), column) for column in X.T])


def append_blends(X, rng):
    """Append three times as many convex combinations of two samples, as in data augmentation."""
    (i, j), weights = rng.integers(len(X), size=(2, 3 * len(X))), rng.random((3 * len(X), 1))
    return np.vstack([X, weights * X[i] + (1 - weights) * X[j]])


TRANSFORMS = {
    "none": lambda X, rng: X,
    "noise, 1e-8 to 1e-2": lambda X, rng: X + rng.normal(0, 10 ** rng.uniform(-8, -2), X.shape),
    "repeats": repeat_samples,
    "repeats of noisy samples": lambda X, rng: repeat_samples(X + rng.normal(0, 1e-6, X.shape), rng),
    "noisy repeats": repeat_with_noise,
    "upsampling": interpolate_samples,
    "blends": append_blends,
    "lengths over six decades": lambda X, rng: X * 10 ** rng.uniform(-4, 2, (len(X), 1)),
}


def mix_two_atoms(problem, rng):
    """Replace one true hyperplane by a mixture of two atoms that passes through the densest samples."""
    both = problem.coefficients[problem.coefficients[:, :2].all(axis=1)]
    ratios = np.sort(both[:, 0] / both[:, 1])
    ratios = ratios[(np.abs(ratios) > 0.3) & (np.abs(ratios) < 3)]
    slope = ratios[(ratios[2:] - ratios[:-2]).argmin() + 1] if len(ratios) > 2 else rng.uniform(0.3, 3)
    D = problem.dictionary.copy()
    D[:, 1] += slope * D[:, 0]
    return normalize_columns(D)


def fit_l1_vertex(problem, rng):
    """Fit each hyperplane through its own K - 1 samples, as an l1 learner does on noisy data."""
    X, K = problem.X, problem.model.K
    dense = np.argsort(-np.count_nonzero(problem.coefficients, axis=1), kind="stable")[: 2 * K * K]
    groups = rng.permutation(dense)[: K * (K - 1)].reshape(K, K - 1)
    return normalize_columns(np.linalg.pinv([np.linalg.svd(X[group])[2][-1] for group in groups]))


def choose_sample_atoms(problem, rng):
    """Use K of the samples as atoms, so that those are 1-sparse."""
    return normalize_columns(rng.permutation(problem.X[problem.X.any(axis=1)])[: problem.model.K].T)


def make_identification_case(seed, format_name, transform):
    """Return (X, the true dictionary, a wrong one), with X transformed and then all three rounded."""
    rng, quantize = np.random.default_rng([2, seed]), FORMATS[format_name]
    while True:
        problem = random_problem(draw_model(rng, int(rng.choice([2, 3, 5, 10, 20]))), snr=np.inf, rng=rng)
        wrong = (mix_two_atoms, mix_two_atoms, fit_l1_vertex, choose_sample_atoms)[rng.integers(4)](
            problem, rng
        )
        error = 1 - np.abs(wrong.T @ problem.dictionary).max(axis=1).min()
        if max(np.linalg.cond(wrong), np.linalg.cond(problem.dictionary)) < 300 and error > 1e-3:
            X = TRANSFORMS[transform](problem.X, rng)
            return quantize(X), quantize(problem.dictionary), quantize(wrong)


GRID_TRANSFORMS = {
    "as they are": lambda X, rng: X,
    "over 255, with 6 digits": lambda X, rng: FORMATS["6 digits"](X / 255),
    "columns standardised": lambda X, rng: X / X.std(axis=0),
    "compressed by arcsinh": lambda X, rng: np.arcsinh(X),
    "rows rescaled": lambda X, rng: X * rng.uniform(0.5, 2, (len(X), 1)),
}


def make_coarse_grid_case(seed, transform):
    """Return (X, the true dictionary, I). Noisy data rounded to small integers look sparse under I."""
    rng = np.random.default_rng([3, seed])
    K = int(rng.choice([2, 3, 5, 10]))
    D = normalize_columns(np.eye(K) + 0.15 * rng.standard_normal((K, K)))
    X = sample(draw_model(rng, K), 300 * K, rng=rng) @ D.T + 0.02 * rng.standard_normal((300 * K, K))
    return GRID_TRANSFORMS[transform](np.rint(X * 10 ** rng.uniform(0, 2.5)), rng), D, np.eye(K)


def make_discrete_case(seed):
    """Return (X, the true dictionary, a wrong one). Integer amplitudes often cancel in a mixed hyperplane."""
    rng = np.random.default_rng([4, seed])
    K, levels = int(rng.choice([2, 3, 5, 10])), int(rng.choice([1, 2, 5, 20, 100]))
    A = rng.integers(-levels, levels + 1, (200 * K, K)) * (rng.random((200 * K, K)) < rng.uniform(0.2, 1))
    D = normalize_columns(rng.standard_normal((K, K)))
    wrong = D.copy()
    wrong[:, 1] += rng.choice([1, 2, 0.5]) * D[:, 0]
    return A @ D.T, D, normalize_columns(wrong)


def make_two_dimensional_case(seed):
    """Return (X, D) for WWY section 3.2, where I is true. D is the best two samples near the diagonals."""
    X = sample(two_dimensional_model(), 2000, rng=[5, seed])
    angles = np.arctan2(X[:, 1], X[:, 0]) % np.pi
    first, second = (angles[np.abs(angles - diagonal) < 0.1] for diagonal in (np.pi / 4, 3 * np.pi / 4))
    costs = [np.abs(X @ [np.sin(t), -np.cos(t)]).sum(axis=0) for t in (first, second)]
    objectives = (costs[0][:, None] + costs[1]) / np.sin(second - first[:, None])
    i, j = np.unravel_index(objectives.argmin(), objectives.shape)
    return X, np.array([np.cos([first[i], second[j]]), np.sin([first[i], second[j]])])


AMPLITUDES = {
    "Gaussian": lambda rng, size: rng.standard_normal(size),
    "Laplace": lambda rng, size: rng.laplace(size=size),
    "uniform": lambda rng, size: rng.random(size),
    "Cauchy": lambda rng, size: rng.standard_cauchy(size),
    "Gamma(0.5)": lambda rng, size: rng.gamma(0.5, size=size),
    "Gamma(0.2)": lambda rng, size: rng.gamma(0.2, size=size),
    "Gamma(0.1)": lambda rng, size: rng.gamma(0.1, size=size),
    "Gamma(0.03)": lambda rng, size: rng.gamma(0.03, size=size),
    "log-normal, σ = 4": lambda rng, size: rng.lognormal(0, 4, size),
    "Gamma(0.1) for one atom": lambda rng, size: rng.gamma([0.1] + [1] * (size[1] - 1), size=size),
    "Gamma(0.1) for a fifth": lambda rng, size: rng.gamma(np.where(rng.random(size) < 0.2, 0.1, 1)),
}
COARSE_FORMATS = {
    "float16": lambda values: (values / np.abs(values).max()).astype(np.float16),
    "3 decimals": lambda values: values.round(3),
    "8-bit integers": lambda values: np.rint(values * 127 / np.abs(values).max()),
}


def make_varied_case(seed, amplitudes):
    """Return (D, A) with 2 to 8 atoms, 10 to 300 samples per atom, any sparsity, and either verdict."""
    rng = np.random.default_rng([6, seed])
    while True:
        K = int(rng.integers(2, 9))
        size = K * int(rng.choice([10, 25, 50, 100, 300])), K
        signs = rng.choice([-1, 1], size) if rng.random() < 0.7 else 1
        support = sample(draw_model(rng, K), size[0], rng=rng) != 0
        A = AMPLITUDES[amplitudes](rng, size) * signs * (support | (rng.random(size) < rng.choice([0, 0.5])))
        D = normalize_columns(np.eye(K) + rng.choice([0, 0.03, 0.1, 0.3]) * rng.standard_normal((K, K)))
        D = np.linalg.qr(rng.standard_normal((K, K)))[0] @ D if rng.random() < 0.7 else D
        if np.linalg.matrix_rank(A) == K and np.linalg.cond(D) < 100:
            return D, A


def bound_true_dual_norm(A, M):
    """Bracket the dual norm from the true coefficients, in which no nonzero is hidden."""
    return bound_sample_dual_norm(Slopes.from_exact(A, M)).dual_norm


def _draw_gaps(X, rng):
    return rng.random(X.shape) < rng.uniform(0.15, 0.5)


def _fill_means(X, rng, axis):
    gaps = _draw_gaps(X, rng)
    means = np.where(gaps, 0, X).sum(axis, keepdims=True) / np.maximum((~gaps).sum(axis, keepdims=True), 1)
    return np.where(gaps, means, X)


def _center_along(X, axis):
    return X - X.mean(axis, keepdims=True)


def _fill_forward(X, rng):
    times = np.where(_draw_gaps(X, rng), 0, np.arange(len(X))[:, None])
    return np.take_along_axis(X, np.maximum.accumulate(times), axis=0)


PREPROCESSING = {
    "each row's median removed": lambda X, rng: X - np.median(X, axis=1, keepdims=True),
    "each row's minimum removed": lambda X, rng: X - X.min(axis=1, keepdims=True),
    "a dead band": lambda X, rng: X * (np.abs(X) > rng.uniform(0.2, 1)),
    "soft thresholding": lambda X, rng: X - X.clip(-0.5, 0.5),
    "dropouts": lambda X, rng: X * ~_draw_gaps(X, rng),
    "clipped at zero": lambda X, rng: X.clip(0),
    "clipped, then log(1 + x)": lambda X, rng: np.log1p(X.clip(0)),
    "clipped, then rows rescaled": lambda X, rng: X.clip(0) * rng.uniform(0.5, 2, (len(X), 1)),
    "saturated, then rows rescaled": lambda X, rng: X.clip(-0.7, 0.7) * rng.uniform(0.5, 2, (len(X), 1)),
    "saturated, then standardised": lambda X, rng: scipy.stats.zscore(X.clip(-0.7, 0.5)),
    "clipped, then one column subtracted": lambda X, rng: X.clip(0)[:, 1:] - X.clip(0)[:, :1],
    "clipped, then each row's mean removed": lambda X, rng: _center_along(X.clip(0), 1),
    "column means imputed, then centred": lambda X, rng: _center_along(_fill_means(X + 3, rng, 0), 0),
    "row means imputed, then removed": lambda X, rng: _center_along(_fill_means(X, rng, 1), 1),
    "gaps filled forwards, then differenced": lambda X, rng: np.diff(_fill_forward(X, rng), axis=0),
    "a running maximum along each row": lambda X, rng: np.maximum.accumulate(X, axis=1),
}


def fit_cell_dictionary(X):
    """Fit the dictionary that gives X the most zeros, if each coefficient may use one or two cells."""
    N = X.shape[1]
    normals, identity = list(np.eye(N)), np.eye(N)
    for i, j in itertools.combinations(range(N), 2):
        both = X[(X[:, i] != 0) & (X[:, j] != 0)]
        ratios = both[:, i] / both[:, j]
        _, first, counts = np.unique(ratios.round(9), return_index=True, return_counts=True)
        normals += [identity[i] - ratio * identity[j] for ratio in ratios[first[counts > 4]]]
    K = np.linalg.matrix_rank(X)
    span, chosen = np.linalg.svd(X, full_matrices=False).Vh[:K], []
    for normal in sorted(normals, key=lambda normal: -np.count_nonzero(np.abs(X @ normal) < 1e-9)):
        if np.linalg.matrix_rank([*chosen, span @ normal], tol=1e-6) > len(chosen):
            chosen.append(span @ normal)
    return normalize_columns(span.T @ np.linalg.inv(chosen))


def make_preprocessed_case(seed, step):
    """Return (X, D): correlated noise after a preprocessing `step`, and the dictionary of its zeros."""
    rng = np.random.default_rng([7, seed])
    N = int(rng.integers(3, 9))
    noise = rng.standard_normal((100 * N, N))
    X = PREPROCESSING[step](noise @ normalize_columns(np.eye(N) + 0.2 * rng.standard_normal((N, N))), rng)
    return X, fit_cell_dictionary(X)
