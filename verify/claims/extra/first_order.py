"""The objective along a curve of dictionaries, which the converse of WWY's Theorem 4 needs."""

from verify import Claim, Derivation, Mutant
from verify.claims.proofs import curves, instances
from verify.claims.wwy import lemma_16_4, lemma_19

claim = Claim(
    "extra.first-order",
    "The objective along a curve",
    source="Beyond the papers",
    statement=r"""For each $\epsilon > 0$ there is an $a_0 > 0$ such that the following holds. Let
        $M^*[j,]\,A_j = 0$ for all $j$ and $\|A\|_F \le a_0$, and let $D$ be $D^*(I - A)$ with its columns
        scaled to length 1. Then $D$ is a dictionary, $d = \|D - D^*\|_F$ lies between two multiples of
        $\|A\|_F$, and $$L(D) - L(D^*) \le |||A|||_\alpha + \mathrm{tr}(B(\alpha, M^*)^T A) +
        \epsilon\,d.$$""",
    hypotheses=[r"$\mathbb{E}\|\alpha\|_1 < \infty$."],
    notes=["This is the authors' equation (40), derived from the corrected Lemmas 16 and 19."],
    terms={"sign_of_trace": 1},
    checks=[
        Derivation(
            "The proof",
            curves.prove_curve_bound,
            cites=[lemma_16_4.corrected, lemma_19.corrected],
            draw=instances.SMALL_TANGENTS,
        )
    ],
    mutants=[Mutant("the printed sign", sign_of_trace=-1)],
)
