"""WWY's Lemma 15 for any exchangeable law, as their Corollaries 7, 13 and 14 need it."""

from theory.symbolic import K
from verify import Claim, Derivation, Mutant
from verify.claims.proofs import constant_matrices, instances

claim = Claim(
    "extra.constant-matrix",
    "Lemma 15 for any exchangeable law",
    source="Beyond the papers",
    statement=r"""If every entry of $X$ off its diagonal is $x$, then
        $$|||X|||_\alpha^* = \frac{|x|\,K(K-1)}{|||11^T|||_\alpha}.$$""",
    hypotheses=[
        "Assumption I.",
        r"$\mathbb{E}\,\alpha_j\,\mathrm{sign}(\sum_l \alpha_l)\,\mathbf{1}(\alpha_k = 0)$ is the same for "
        r"all $j \ne k$, as it is if the coefficients are exchangeable.",
    ],
    notes=["The authors use this in Appendix C, where they argue as for Lemma 15."],
    terms={"pairs": K * (K - 1)},
    checks=[
        Derivation("The proof", constant_matrices.prove_constant_matrix_lemma, draw=instances.EXCHANGEABLE)
    ],
    mutants=[Mutant("K² in place of K(K − 1)", pairs=K**2)],
)
