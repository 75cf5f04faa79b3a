"""The variables of WWY."""

from verify.proving.calculus import array, identity, index, matrix, operator_norm, random, scalar, size
from verify.proving.calculus.language.constructors import with_latex

K = size("K")
i, j, k, l = (index(name, K) for name in "ijkl")
I, ones = identity(K), with_latex(r"\mathbf{1}", array(1, j))
D, D_star, D_prime = matrix("D", K), matrix("D_star", K, latex="{D^*}"), matrix("D_prime", K, latex="{D'}")
A, alpha = matrix("A", K), random("alpha", K, moments=1)
J = with_latex(r"\mathbf{1}\mathbf{1}^T", array(1, j, k))
c, epsilon, mu, p, t, tau = map(scalar, ("c", "epsilon", "mu", "p", "t", "tau"))
s = scalar("s", integer=True)
S = operator_norm(D_star)
