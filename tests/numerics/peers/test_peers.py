import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import linprog
from scipy.stats import norm

from numerics.peers import PEERS, Peer
from numerics.peers.big_amp import Prior, compute_sparse_posterior
from numerics.peers.er_spud import minimize_l1_norms
from numerics.peers.k_svd import run_matching_pursuit
from theory import InputError


def make_easy_problem(K=6, s=2, n=300):
    rng = np.random.default_rng(0)
    D = np.eye(K) + 0.25 * rng.standard_normal((K, K))
    D /= np.linalg.norm(D, axis=0)
    A = rng.standard_normal((n, K)) * (rng.random((n, K)).argsort(axis=1) < s)
    return D, A @ D.T + 1e-6 * rng.standard_normal((n, K))


@pytest.mark.slow
@pytest.mark.parametrize("name", PEERS)
def test_peer_recovers_easy_problem(name):
    if not PEERS[name].installed:
        pytest.skip(f"{name} is not installed")
    D, X = make_easy_problem()
    X.flags.writeable = False
    learned = PEERS[name](X, s=2, rng=1)
    assert np.linalg.norm(learned, axis=0) == pytest.approx(1)
    assert np.abs(learned.T @ D).max(axis=0).min() > 0.99


def test_missing_package_is_reported():
    peer = Peer("Absent", PEERS["picard"].method, module="no_such_package")
    assert not peer.installed
    with pytest.raises(InputError, match="Absent is not installed"):
        peer(np.eye(3))


def test_own_implementations_are_labelled():
    labelled = {name for name, peer in PEERS.items() if "our implementation" in peer.label}
    assert labelled == {"k-svd", "er-spud", "em-big-amp"}


def test_k_svd_requires_sparsity():
    with pytest.raises(InputError, match="s must be an integer from 1 to 6"):
        PEERS["k-svd"](make_easy_problem()[1])


@pytest.mark.parametrize("s", [1, 3, 6])
def test_matching_pursuit_agrees_with_scikit_learn(s):
    linear_model = pytest.importorskip("sklearn.linear_model")
    D, X = make_easy_problem(s=6, n=50)
    expected = linear_model.orthogonal_mp(D, X.T, n_nonzero_coefs=s).T
    assert run_matching_pursuit(D, X, s) == pytest.approx(expected, abs=1e-9)


def test_er_spud_solves_its_linear_programs():
    V = np.linalg.qr(make_easy_problem(s=3, n=150)[1]).Q
    R = V[:8].T
    for r, w in zip(R.T, minimize_l1_norms(V, R).T, strict=True):
        # The dual program: the largest t with Vᵀy = t r and |y| <= 1.
        bounds = [(-1, 1)] * len(V) + [(None, None)]
        optimum = -linprog(-np.eye(len(bounds))[-1], A_eq=np.c_[V.T, -r], b_eq=0 * r, bounds=bounds).fun
        assert r @ w == pytest.approx(1, rel=1e-5)
        assert np.abs(V @ w).sum() == pytest.approx(optimum, rel=1e-4)


@pytest.mark.parametrize("observed", [0.1, -1.0, 9.0])
def test_sparse_posterior_agrees_with_quadrature(observed):
    prior, error = Prior(rate=0.3, variance=2.0, noise=1.0), 0.25

    def compute_likelihood(a):
        return norm.pdf(observed, a, np.sqrt(error))

    def integrate_posterior(f):
        def evaluate_slab(a):
            return f(a) * compute_likelihood(a) * norm.pdf(a, 0, np.sqrt(prior.variance))

        spike = (1 - prior.rate) * f(0) * compute_likelihood(0)
        return spike + prior.rate * quad(evaluate_slab, observed - 6, observed + 6, epsabs=0)[0]

    total = integrate_posterior(lambda a: 1)
    mean = integrate_posterior(lambda a: a) / total
    belief = compute_sparse_posterior(np.array([observed]), np.array([error]), prior)
    assert belief.mean[0] == pytest.approx(mean)
    assert belief.variance[0] == pytest.approx(integrate_posterior(lambda a: (a - mean) ** 2) / total)
    divergence = integrate_posterior(lambda a: np.log(compute_likelihood(a) / total)) / total
    assert belief.divergence == pytest.approx(divergence)
