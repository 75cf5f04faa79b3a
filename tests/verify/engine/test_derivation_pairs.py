"""False lines whose counterexamples are hard to find, each with a true variant and shared hypotheses."""

import pytest

from verify import Claim, Derivation, run_claim
from verify.proving.calculus import (
    E,
    Max,
    Sum,
    bernoulli_support,
    binomial,
    by_hand,
    delta,
    exp,
    identity,
    index,
    inner,
    inverse,
    invertible,
    log,
    matrix,
    maximum,
    norm,
    operator_norm,
    random,
    scalar,
    sin,
    size,
    sqrt,
    vector,
)

K, n = size("K"), size("n")
j, k = index("j", K), index("k", K)
x, y, p, q = (vector(name, K) for name in "xypq")
A, B, R, I = matrix("A", K), matrix("B", K), matrix("R", n, K), identity(K)
a, b, c, m = scalar("a"), scalar("b"), scalar("c"), scalar("m", integer=True)
X, Y, V = random("X", bounded=True), random("Y", bounded=True), random("V", K)
N, xi = binomial("N", n, "1/2"), bernoulli_support("xi", K, "1/2")
trace, max_abs = Sum(A[j, j], j), maximum(abs(x))
SIMPLEX = [p >= 0, Sum(p) == 1]

LARGE_SIZES = [
    (norm(x, 1) <= 7 * norm(x), norm(x, 1) ** 2 <= K * norm(x) ** 2, []),
    (norm(x) <= 10 * max_abs, norm(x) <= sqrt(K) * max_abs, []),
    (norm(A) <= 3 * operator_norm(A), norm(A) <= sqrt(K) * operator_norm(A), []),
    (operator_norm(R) <= 20 * maximum(abs(R)), operator_norm(R) <= sqrt(n * K) * maximum(abs(R)), []),
    (trace**2 <= 12 * norm(A) ** 2, trace**2 <= K * norm(A) ** 2, []),
    (log(Sum(exp(x))) <= maximum(x) + 4, log(Sum(exp(x))) <= maximum(x) + log(K), []),
    (Sum(x**2) ** 2 <= 30 * Sum(x**4), Sum(x**2) ** 2 <= K * Sum(x**4), []),
    (x @ y <= 25 * max_abs * maximum(abs(y)), x @ y <= max_abs * norm(y, 1), []),
    (E(maximum(abs(V))) <= 5 * maximum(E(abs(V))), E(maximum(abs(V))) <= K * maximum(E(abs(V))), []),
    (E(abs(N - n / 2)) <= 3, E(abs(N - n / 2)) <= sqrt(n) / 2, []),
    (E(Sum(xi) == 0) >= 0.01, E(Sum(xi) == 0) <= 0.5, []),
    (norm(x, 1) * max_abs <= 3 * norm(x) ** 2, norm(x, 1) * max_abs <= (1 + sqrt(K)) / 2 * norm(x) ** 2, []),
]
EQUATIONS = [
    (Sum(sqrt(p)) <= 3, Sum(sqrt(p)) <= sqrt(K), SIMPLEX),
    (norm(p - q, 1) <= 1.9, norm(p - q, 1) <= 2, [*SIMPLEX, q >= 0, Sum(q) == 1]),
    (
        Sum(p * log(p / q)) >= norm(p - q, 1) ** 2,
        Sum(p * log(p / q)) >= norm(p - q, 1) ** 2 / 2,
        [p > 0, q > 0, Sum(p) == 1, Sum(q) == 1],
    ),
    (max_abs <= 0.9, max_abs <= sqrt(1 - 1 / K), [Sum(x) == 0, norm(x) == 1]),
    (E(exp(X)) <= 1.5, E(exp(X)) <= exp(0.5), [E(X) == 0, abs(X) <= 1]),
    (E(X >= 2) <= 0.15, E(X >= 2) <= 0.2, [E(X) == 0, E(X**2) == 1]),
    (E(X**2 * Y**2) <= 2, E((X + Y) ** 2) == 2, [E(X**2) == 1, E(Y**2) == 1, E(X * Y) == 0]),
    (norm(x + y, 1) ** 2 >= norm(x, 1) ** 2 + norm(y, 1) ** 2, norm(x + y) >= norm(x), [x @ y == 0]),
    (A @ B == B @ A, (A @ B).T == B @ A, [A == A.T, B == B.T]),
    (trace >= 2 - K, abs(trace) <= K, [A.T @ A == I, K >= 2]),
    (norm(x) <= norm(y), norm(x) <= operator_norm(inverse(A)) * norm(y), [invertible(A), A @ x == y]),
    (a + b + c >= 3.1, a + b + c >= 3, [a > 0, b > 0, c > 0, a * b * c == 1]),
]
NARROW_HYPOTHESES = [
    (x @ y >= 0.99999, x @ y >= 0.99, [norm(x - y) <= 0.001, abs(norm(x) - 1) <= 0.001]),
    (a**2 <= 1523.9, a**2 <= 1524.2, [a > 39.03, a < 39.04]),
    (
        operator_norm(inverse(A)) <= 1.01,
        operator_norm(inverse(A)) <= 1.02,
        [norm(A - I) <= 0.01, invertible(A)],
    ),
    (norm(x) ** 2 <= 25 * K, norm(x) ** 2 <= 26 * K, [x >= 4.999, x <= 5.001]),
    (E(X**2) - E(X) ** 2 <= 2e-5, E(X**2) - E(X) ** 2 <= 2.6e-5, [X >= 7, X <= 7.01]),
    (sin(a) <= 0.9999 * b, sin(a) <= b, [a > 100, a < 103, b > 1, b < 1.00001]),
    (m**2 >= 2000 * m, m**2 >= 1990 * m, [m >= 1995, m <= 2005]),
    (norm(x, 1) <= 5 * norm(x), norm(x, 1) <= 6 * norm(x), [K >= 30, K <= 36]),
    (norm(x, 1) <= 1.0005 * max_abs, norm(x) <= 1.001 * max_abs, [norm(x, 1) <= 1.001 * max_abs]),
    (inner(A, A) <= K, inner(A, A) <= K + 1e-4 * K**2, [A[j, j] == 1, abs(A[j, k] - delta(j, k)) <= 0.01]),
    (norm(x - y) <= 0.01, norm(x - y) <= 0.02, [norm(x) <= 1, norm(y) <= 1, x @ y >= 0.9999]),
    (Max(a, b) <= 1e-6, Max(a, b) <= 2e-6, [a > 0, b > 0, a + b < 2e-6, a * b > 9e-13]),
]
PAIRS = [
    pytest.param(*pair, id=f"{kind}-{position}")
    for kind, pairs in (("size", LARGE_SIZES), ("equation", EQUATIONS), ("narrow", NARROW_HYPOTHESES))
    for position, pair in enumerate(pairs)
]


@pytest.mark.slow
@pytest.mark.parametrize(("false_line", "true_line", "hypotheses"), PAIRS)
def test_false_line_fails_and_true_variant_passes(false_line, true_line, hypotheses):
    def write(proof, line):
        for hypothesis in hypotheses:
            proof.assume(hypothesis)
        proof.step(line, by=by_hand)

    def get_verdict(line, **options):
        check = Derivation("Proof", write, **options)
        return run_claim(Claim("mine.pair", "A line", terms={"line": line}, checks=[check])).verdict

    assert get_verdict(false_line) == "fail"
    assert get_verdict(true_line, budget=100) == "pass"
